package audit

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// Log appends to a chain. Its methods are safe for concurrent use.
type Log struct {
	place Place
	file  *os.File

	// signing is taken before mu, and is separate so that Append never waits
	// for an fsync.
	signing sync.Mutex
	key     *key
	signed  position

	mu      sync.Mutex
	head    position
	partial bool // a failed write left bytes beyond head.size
	closed  bool
}

// Append records the events in one write: all of them, or on error none.
// They outlive the process at once, and a power cut after the next Checkpoint.
func (l *Log) Append(events ...Event) error {
	for _, e := range events {
		if e.Type == typeMismatch || e.Type == typeRecovered {
			return fmt.Errorf("cannot append to the audit log: entry type %s is reserved", e.Type)
		}
	}
	if err := l.record(events...); err != nil {
		return fmt.Errorf("cannot append to the audit log: %w", err)
	}
	return nil
}

func (l *Log) record(events ...Event) error {
	bodies := make([][]byte, len(events))
	for i, e := range events {
		var err error
		if bodies[i], err = encodeEvent(e); err != nil {
			return err
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return os.ErrClosed
	}
	if err := l.dropPartial(); err != nil {
		return err
	}
	size, err := sizeOf(l.file)
	if err != nil {
		return err
	}
	var buf []byte
	head, now := l.head.link, time.Now()
	if size != l.head.size {
		if buf, err = lineBreak(l.file, size); err != nil {
			return err
		}
		body, err := encodeEvent(Event{Type: typeMismatch, Data: mismatch{
			Reason: fmt.Sprintf("the log went from %d to %d bytes while it was open", l.head.size, size),
		}})
		if err != nil {
			return err
		}
		buf, head = appendLine(buf, head, now, body)
	}
	for i, body := range bodies {
		start := len(buf)
		buf, head = appendLine(buf, head, now, body)
		if len(buf)-start > maxLine {
			return fmt.Errorf("entry %s takes %d bytes, and the limit is %d", events[i].Type, len(buf)-start, maxLine)
		}
	}
	return l.write(buf, size, head)
}

// write adds buf, which ends with the entry head, to a file of the given size.
func (l *Log) write(buf []byte, size int64, head link) error {
	n, err := l.file.Write(buf)
	if err == nil {
		l.head = position{head, size + int64(n)}
		return nil
	}
	if n > 0 {
		// In a file that someone else has resized, nothing is ours to remove.
		l.partial = size == l.head.size
	}
	return errors.Join(err, l.dropPartial())
}

func (l *Log) dropPartial() error {
	if !l.partial {
		return nil
	}
	if err := l.file.Truncate(l.head.size); err != nil {
		return err
	}
	l.partial = false
	return nil
}

// lineBreak returns what must be written for the next entry to begin a line.
func lineBreak(f *os.File, size int64) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	var last [1]byte
	if _, err := f.ReadAt(last[:], size-1); err != nil || last[0] == '\n' {
		return nil, err
	}
	return []byte("\n"), nil
}

// Checkpoint makes the log durable and signs its head, if that has moved.
func (l *Log) Checkpoint() error {
	l.signing.Lock()
	defer l.signing.Unlock()
	head := l.position()
	if head == l.signed {
		return nil
	}
	if err := l.sign(head); err != nil {
		return fmt.Errorf("cannot checkpoint the audit log: %w", err)
	}
	return nil
}

// sign takes head from memory, never from the file, which others can write.
func (l *Log) sign(head position) error {
	if err := l.file.Sync(); err != nil {
		return err
	}
	if l.key == nil {
		k, err := createKey(l.place.State)
		if err != nil {
			return err
		}
		l.key = k
	}
	if err := writeCheckpoint(l.place, l.key, head); err != nil {
		return err
	}
	l.signed = head
	return nil
}

// StateFiles are those that Place.State has for as long as a log is open.
var StateFiles = []string{keyFile, checkpointFile}

// RestoreState records an event that says why, and puts the key and a checkpoint into state,
// which takes the place of Place.State. It signs the head that is in memory, so what was
// done to the log while it had no checkpoint still shows.
func (l *Log) RestoreState(state *os.Root, why Event) error {
	l.signing.Lock()
	defer l.signing.Unlock()
	l.place.State = state
	if err := l.Append(why); err != nil {
		return err
	}
	if err := l.key.save(state); err != nil {
		return err
	}
	return l.sign(l.position())
}

func (l *Log) position() position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.head
}

// Last returns the newest intact entry of exactly this type. Its Line is 0:
// lines cannot be counted from the end.
func (l *Log) Last(typ string) (Entry, bool, error) {
	var e Entry
	found := false
	err := scanBack(l.file, l.position().size, func(text []byte, _ int64) bool {
		var f frame
		if line, _ := trimCR(text); f.parse(line) && string(f.typ) == typ && f.intact() {
			e, found = parseEntry(text)
		}
		return !found
	})
	if err != nil || !found {
		return Entry{}, false, readError(err)
	}
	return e, true, nil
}

// Close checkpoints the log and releases it. A second call does nothing.
func (l *Log) Close() error {
	l.mu.Lock()
	again := l.closed
	l.closed = true
	l.mu.Unlock()
	if again {
		return nil
	}
	return errors.Join(l.Checkpoint(), l.file.Close())
}
