package repository

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// An object is one whose bytes have the hash that names it. Git does not check that as it walks
// history, and a session can write any bytes under any name. The zero value is a missing or forged one.
type object struct {
	kind string
	data []byte
}

func (o object) hasID(id string) bool {
	sum := sha1.New()
	if len(id) == 2*sha256.Size {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "%s %d\x00", o.kind, len(o.data))
	sum.Write(o.data)
	return hex.EncodeToString(sum.Sum(nil)) == id
}

// headers returns the values that a commit or a tag has for a key.
func (o object) headers(key string) (values []string) {
	if o.kind != "commit" && o.kind != "tag" {
		return nil
	}
	head, _, _ := bytes.Cut(o.data, []byte("\n\n"))
	for line := range strings.SplitSeq(string(head), "\n") {
		if value, found := strings.CutPrefix(line, key+" "); found {
			values = append(values, value)
		}
	}
	return values
}

// links returns the parents of a commit, or what a tag names.
func (o object) links() []string { return append(o.headers("parent"), o.headers("object")...) }

// time is when a commit was made. A tag counts as new, so that a walk looks behind it at once.
func (o object) time() int64 {
	for _, committer := range o.headers("committer") {
		if words := strings.Fields(committer); len(words) > 2 {
			seconds, _ := strconv.ParseInt(words[len(words)-2], 10, 64) // an odd one comes last
			return seconds
		}
	}
	return 1 << 62
}

// entry returns the id that a tree has for a name, or "". An id has size bytes.
func (o object) entry(name string, size int) string {
	for rest := o.data; o.kind == "tree"; rest = rest[size:] {
		var head []byte
		if head, rest, _ = bytes.Cut(rest, []byte{0}); len(rest) < size {
			break
		} else if _, found, _ := bytes.Cut(head, []byte(" ")); string(found) == name {
			return hex.EncodeToString(rest[:size])
		}
	}
	return ""
}

// An objectReader is a running "git cat-file". After its first failure, every object seems to be missing.
type objectReader struct {
	questions *os.File
	answers   *bufio.Reader
	err       error
}

// readObjects returns the reader's failure, which makes all that use has learnt void.
func (r *Repository) readObjects(ctx context.Context, use func(*objectReader)) error {
	in, questions, err := os.Pipe()
	if err != nil {
		return err
	}
	answers, out, err := os.Pipe()
	if err != nil {
		return errors.Join(err, in.Close(), questions.Close())
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	command := r.command("", asStored, "cat-file", "--batch")
	command.In, command.Out = in, out
	var git sync.WaitGroup
	git.Go(func() {
		_, _ = r.runner.Run(ctx, command) // if it fails, its answers end early
		_, _ = in.Close(), out.Close()
	})
	defer git.Wait()
	reader := &objectReader{questions, bufio.NewReader(answers), answers.SetDeadline(time.Now().Add(patience))}
	use(reader)
	return errors.Join(reader.err, questions.Close(), answers.Close())
}

// each asks for all the objects at once, which saves a round trip for each.
func (r *objectReader) each(ids []string, use func(id string, o object)) {
	var text []byte
	for _, id := range ids {
		if isID(id) {
			text = append(append(text, id...), '\n')
		}
	}
	go func() { _, _ = r.questions.Write(text) }() // a failure shows in the answers
	for _, id := range ids {
		var o object
		if r.err == nil && isID(id) {
			o, r.err = r.next()
		}
		if !o.hasID(id) {
			o = object{}
		}
		use(id, o)
	}
}

func (r *objectReader) read(id string) (found object) {
	r.each([]string{id}, func(_ string, o object) { found = o })
	return found
}

func (r *objectReader) next() (object, error) {
	const largest = 64 << 20
	line, err := r.answers.ReadString('\n')
	words := strings.Fields(line)
	if err != nil {
		return object{}, fmt.Errorf("read an object of git's: %w", err)
	} else if len(words) != 3 { // it is missing
		return object{}, nil
	}
	size, err := strconv.ParseUint(words[2], 10, 62)
	if err != nil {
		return object{}, err
	} else if size > largest {
		_, err = io.CopyN(io.Discard, r.answers, int64(size)+1)
		return object{}, err
	}
	data := make([]byte, size+1) // a newline follows
	_, err = io.ReadFull(r.answers, data)
	return object{words[1], data[:size]}, err
}
