package rpc

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"

	"parallax/cow"
)

// A spool takes a reply while history is pinned, so that gc never waits for the caller
// to read it. A large one goes to the disk.
type spool struct {
	store  *cow.Store
	memory bytes.Buffer
	file   *os.File
}

func (s *spool) Write(p []byte) (n int, err error) {
	const inMemory = 8 << 20
	if s.file == nil && s.memory.Len()+len(p) <= inMemory {
		return s.memory.Write(p)
	}
	if s.file == nil {
		if s.file, err = s.store.Scratch(); err != nil {
			return 0, err
		}
	}
	return s.file.Write(p)
}

// spooled has fill write a reply, and then send read it.
func (s *historyService) spooled(fill func(*cow.Store, io.Writer) error, send func(*bufio.Reader) error) (err error) {
	var reply spool
	err = s.workspace.UseHistory(func(store *cow.Store) error {
		reply.store = store
		return s.mount().Flushed(func() error { return fill(store, &reply) })
	})
	var all io.Reader = &reply.memory
	if reply.file != nil {
		defer func() { err = errors.Join(err, reply.file.Close()) }()
		all = io.MultiReader(all, io.NewSectionReader(reply.file, 0, 1<<62))
	}
	if err != nil {
		return err
	}
	return send(bufio.NewReader(all))
}
