package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"parallax/internal/atomicfile"
)

const typeMismatch = "audit.mismatch"

// mismatch is the data of an audit.mismatch entry.
type mismatch struct {
	Reason     string `json:"reason"`
	Checkpoint string `json:"checkpoint,omitempty"` // the one that is about to be replaced
}

const maxKeptCheckpoint = 4 << 10

// Open prepares a chain for appending, and creates it if it is new. The caller
// must hold the store's lock. Open reads the ends of the log and the entries
// since the checkpoint, whatever the log's length.
//
// It recovers a torn last line. A log that contradicts its checkpoint is
// opened too, and gets an entry that makes Verify fail from then on.
func Open(p Place) (*Log, error) {
	l, err := open(p)
	if err != nil {
		return nil, fmt.Errorf("cannot open the audit log: %w", err)
	}
	return l, nil
}

func open(p Place) (*Log, error) {
	ev, err := loadEvidence(p)
	if err != nil {
		return nil, err
	}
	const flag = os.O_RDWR | os.O_APPEND
	f, err := openRegular(p.Store, FileName, flag)
	if errors.Is(err, fs.ErrNotExist) {
		if ev.checkpoint != nil {
			ev.fault = reasonRemoved
		}
		f, err = openRegular(p.Store, FileName, flag|os.O_CREATE)
	}
	if err != nil {
		return nil, err
	}
	l := &Log{place: p, file: f, key: ev.key}
	if err := l.resume(ev); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return l, nil
}

// resume finds the head, and deals with whatever happened since the last writer.
func (l *Log) resume(ev evidence) error {
	size, err := sizeOf(l.file)
	if err != nil {
		return err
	}
	if err := checkEnds(l.file, size); err != nil {
		return err
	}
	// No checkpoint may name a log whose directory entry could still be lost.
	if err := atomicfile.SyncDir(l.place.Store); err != nil {
		return err
	}
	if ev.fault != "" {
		return l.recordMismatch(ev.fault, ev.raw, size)
	}
	base, err := ev.base(l.file, size)
	if err != nil {
		return err
	}
	fault, err := l.advance(base, size)
	if err != nil {
		return err
	}
	if fault != "" {
		return l.recordMismatch(fault, ev.raw, size)
	}

	if ev.checkpoint == nil {
		err = l.sign(l.head)
	} else {
		l.signed = base
		err = l.key.install(l.place.State)
	}
	if err != nil {
		return err
	}
	return l.recoverTail(size)
}

// checkEnds refuses a log that a newer program began or continued.
func checkEnds(f *os.File, size int64) error {
	s := newScanner(f, 0, min(size, chunk-1))
	if !s.next() {
		return s.err
	}
	if err := checkVersion(s.span.text); err != nil {
		return err
	}
	var newer error
	err := scanBack(f, size, func(text []byte, _ int64) bool {
		newer = checkVersion(text)
		return false
	})
	return errors.Join(newer, err)
}

// advance moves the head from base to the last whole entry, or says why the
// log does not continue base.
//
// Every link after base is checked. Otherwise the head of a forged chain could
// be put behind the true entries, get signed, and have its own past swapped in.
func (l *Log) advance(base position, size int64) (fault string, err error) {
	if size < base.size {
		return fmt.Sprintf("the log has %d bytes, but %d were signed, up to entry %d", size, base.size, base.seq), nil
	}
	found, err := findHead(l.file, base.size)
	if err != nil {
		return "", err
	}
	if found != base {
		return fmt.Sprintf("entry %d is not as and where it was signed", base.seq), nil
	}
	w := newWalk(l.place.Origin, base.link, base.link)
	if err := w.run(newScanner(l.file, base.size, size)); err != nil {
		return "", err
	}
	if len(w.breaks) > 0 {
		return fmt.Sprintf("after entry %d: %s", base.seq, w.breaks[0].Reason), nil
	}
	l.head = position{w.last, size - w.torn}
	return "", nil
}

// recordMismatch continues the log as it was found, and removes nothing. The
// entry goes before the checkpoint, so that a crash between them keeps the old
// evidence, and every later checkpoint commits to the entry.
func (l *Log) recordMismatch(reason string, checkpoint []byte, size int64) error {
	newline, err := lineBreak(l.file, size)
	if err != nil {
		return err
	}
	if _, err := l.file.Write(newline); err != nil {
		return err
	}
	size += int64(len(newline))
	found, err := findHead(l.file, size)
	if err != nil {
		return err
	}
	l.head = position{found.link, size}
	kept := string(checkpoint[:min(len(checkpoint), maxKeptCheckpoint)])
	if err := l.record(Event{Type: typeMismatch, Data: mismatch{reason, kept}}); err != nil {
		return err
	}
	return l.sign(l.head)
}
