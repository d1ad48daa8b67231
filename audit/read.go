package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
)

// Filter selects entries. Its zero value selects all.
type Filter struct {
	// Types lists alternatives. A type matches itself and its dotted subtypes,
	// in any letter case: "snapshot" matches "snapshot.closed".
	Types   []string
	Session string
}

func (f Filter) matches(e Entry) bool {
	if f.Session != "" && f.Session != e.Session {
		return false
	}
	return len(f.Types) == 0 || slices.ContainsFunc(f.Types, func(t string) bool {
		n := len(t)
		return len(e.Type) >= n && strings.EqualFold(e.Type[:n], t) && (len(e.Type) == n || e.Type[n] == '.')
	})
}

const (
	// Polling, as inotify wants a path and the log has none under a mount.
	pollInterval = 200 * time.Millisecond
	maxSeen      = 4096
)

// Read calls each with the entries that f selects, oldest first, and with
// every line that does not parse. It checks no hashes. A missing log is empty.
//
// With follow it then waits for more, and holds back a last line until it is
// finished. If lines that it has passed on are taken back, it goes on from the
// last one that remains.
//
// Read returns the error of each, or that of ctx once it ends.
func Read(ctx context.Context, p Place, f Filter, follow bool, each func(Entry) error) error {
	r := reader{filter: f, follow: follow, each: each, scan: newScanner(nil, 0, toEOF)}
	for {
		if err := r.pass(ctx, p.Store); err != nil || !follow {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

type reader struct {
	filter Filter
	follow bool
	each   func(Entry) error
	scan   *scanner
	seen   []seenLine // the latest lines that were read
}

// A seenLine recognises a line by its last bytes, which are part of its hash.
type seenLine struct {
	line int
	end  int64
	tail []byte
}

// pass reads what is new. It opens the log afresh, which may have been replaced.
func (r *reader) pass(ctx context.Context, store *os.Root) error {
	f, err := openRegular(store, FileName, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return readError(err)
	}
	defer f.Close()
	s := r.scan
	s.r = f
	if _, err := r.rewind(); err != nil {
		return readError(err)
	}
	s.seek(r.latest().end)

	for prev := ""; s.next(); {
		if err := ctx.Err(); err != nil {
			return err
		}
		e, parsed := parseEntry(s.span.text)
		if s.span.long || s.span.unfinished {
			e, parsed = Entry{Raw: e.Raw}, false
		}
		// A line that does not continue the last may lie in a tail that the
		// writer has replaced since.
		if !parsed || e.Prev != prev {
			moved, err := r.rewind()
			if err != nil {
				return readError(err)
			}
			if moved {
				s.seek(r.latest().end)
				continue
			}
		}
		if s.span.unfinished && r.follow {
			return nil
		}
		prev, e.Line = e.Hash, r.remember(s.span)
		if !parsed || r.filter.matches(e) {
			if err := r.each(e); err != nil {
				return err
			}
		}
		if s.span.unfinished {
			return nil
		}
	}
	return readError(s.err)
}

func readError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read the audit log: %w", err)
}

func (r *reader) latest() seenLine {
	if len(r.seen) == 0 {
		return seenLine{}
	}
	return r.seen[len(r.seen)-1]
}

// remember notes that a line was read, and returns its number.
func (r *reader) remember(line span) int {
	m := seenLine{line: r.latest().line + 1, end: line.end}
	if !line.long {
		m.tail = append(m.tail, line.text[max(0, len(line.text)-hashLen/2):]...)
	}
	m.tail = append(m.tail, '\n')
	if len(r.seen) == maxSeen {
		r.seen = slices.Delete(r.seen, 0, maxSeen/2)
	}
	r.seen = append(r.seen, m)
	return m.line
}

// rewind forgets the lines that the file no longer holds.
func (r *reader) rewind() (moved bool, err error) {
	for ; len(r.seen) > 0; r.seen, moved = r.seen[:len(r.seen)-1], true {
		m := r.latest()
		got := make([]byte, len(m.tail))
		n, err := r.scan.r.ReadAt(got, m.end-int64(len(got)))
		if err != nil && !errors.Is(err, io.EOF) {
			return moved, err
		}
		if bytes.Equal(got[:n], m.tail) {
			break
		}
	}
	return moved, nil
}
