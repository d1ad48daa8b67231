package seglog

import (
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Sync makes all that was appended before the call survive a power cut. After a
// failure, it may be tried again.
func (l *Log) Sync() (err error) {
	l.syncing.Lock()
	defer l.syncing.Unlock()

	l.mu.Lock()
	sealed, newDir, end, again, from := len(l.sealed), l.newDir, l.end, l.failed, max(l.synced, l.loaded)
	parts := slices.Clone(l.sealed)
	if end > l.synced {
		parts = append(parts, part{l.active, Segment{l.last(), end}})
	}
	l.newDir = false
	l.mu.Unlock()

	for i := 0; i < len(parts) && err == nil; i++ {
		err = parts[i].sync(again, from)
	}
	if newDir && err == nil {
		var dir *os.File
		dir, err = l.dir.Open(".")
		if err == nil {
			err = syncAndClose(dir)
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.failed = err != nil
	if l.failed {
		l.newDir = l.newDir || newDir
		return err
	}
	for _, p := range l.sealed[:sealed] {
		_ = p.Close() // it is on the disk
	}
	l.sealed, l.synced = l.sealed[sealed:], end
	return nil
}

// sync puts a file on the disk. Linux takes a page that it has failed to write for
// clean, so trying again means writing again, from position from on.
func (p part) sync(again bool, from int64) error {
	if offset := max(from-p.Start, 0); again && from < p.End {
		if _, err := io.Copy(io.NewOffsetWriter(p, offset), io.NewSectionReader(p, offset, p.End-p.Start-offset)); err != nil {
			return err
		}
	}
	return unix.Fdatasync(int(p.Fd()))
}

func syncAndClose(file *os.File) error { return errors.Join(file.Sync(), file.Close()) }
