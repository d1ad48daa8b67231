package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// rewriteTree empties each file and writes it again, as a formatter does.
const rewriteTree = `find tree -type f -exec sh -c 'for file; do echo new >"$file"; done' sh {} +`

// readers shows how long a writer has to wait while history is read.
func readers(b *bench) error {
	files := b.size(100_000, 2_000)
	results := table{{"readers, of " + humanize.Comma(int64(files)) + " changed files", "time", "longest write", "writes"}}
	err := b.inFolder(func(dir string) error {
		if err := populate(b, filepath.Join(dir, "tree"), files, "old\n"); err != nil {
			return err
		}
		return b.mounted(dir, func() error {
			id, err := b.inSnapshot(dir, rewriteTree)
			if err == nil {
				err = b.awaitRest(dir)
			}
			if err != nil {
				return err
			}
			return timeReaders(b, dir, id, &results)
		})
	})
	if err != nil {
		return err
	}
	return results.print()
}

// timeReaders gives the longest write of all runs, since a median would hide the very thing
// that is looked for. Each command must print a word that shows it has done its work.
func timeReaders(b *bench, dir, id string, results *table) error {
	for _, reader := range []query{
		{"", ""},
		{"diff ID", "+new"},
		{"show ID", "tree/"},
		{"cat ID tree/0/0", "old"},
		{"log", "tree/"},
		{"log tree/0/0", "tree/"},
		{"undo ID --dry-run", "tree/"},
		{"rollback ID --dry-run", "tree/"},
	} {
		name, argv := reader.command, append([]string{b.parallax}, strings.Fields(strings.Replace(reader.command, "ID", id, 1))...)
		if name == "" {
			name, argv = "no reader", []string{"sleep", "3"}
		}
		var times []time.Duration
		var all waits
		for range b.runs {
			err := all.during(filepath.Join(dir, "writer"), func() error {
				took, err := b.timedPrinting(dir, reader.prints, argv...)
				times = append(times, took)
				return err
			})
			if err != nil {
				return err
			}
		}
		results.add(name, milliseconds(median(times)), milliseconds(all.longest), humanize.Comma(all.count))
	}
	return nil
}

// waits are what a writer has met.
type waits struct {
	longest time.Duration
	count   int64
}

// during makes a small write to a file every few milliseconds, from before work until after it.
func (w *waits) during(path string, work func() error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	failure := make(chan error)
	go func() {
		var err error
		for ; err == nil && ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
			start := time.Now()
			_, err = file.WriteString("a line\n")
			w.longest, w.count = max(w.longest, time.Since(start)), w.count+1
		}
		failure <- err
	}()
	err = work()
	stop()
	return errors.Join(err, <-failure, file.Close())
}
