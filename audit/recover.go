package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
)

const (
	typeRecovered = "audit.recovered"
	tornFile      = "audit.torn"
	maxKeptTorn   = 64 << 10
)

// A tornWrite is the data of an audit.recovered entry, and the contents of tornFile.
type tornWrite struct {
	Offset int64  `json:"offset"`
	Length int64  `json:"length"`
	Bytes  []byte `json:"bytes"` // the first maxKeptTorn, less trailing NULs
}

// recoverTail replaces the bytes between the head and size, if any, with an
// entry that keeps them.
//
// The file must keep its inode, and the torn bytes must outlive a crash in the
// middle. So: save them aside, cut, append, checkpoint, drop the saved copy.
func (l *Log) recoverTail(size int64) error {
	state := l.place.State
	saved, err := readState(state, tornFile)
	if err != nil {
		return err
	}
	var t tornWrite
	// A copy that names the head is from a recovery that did not finish. What
	// is torn now is either the same bytes or part of that recovery's entry.
	pending := json.Unmarshal(saved, &t) == nil && t.Offset == l.head.size
	if !pending && size > l.head.size {
		if t, err = l.saveTorn(size); err != nil {
			return fmt.Errorf("saving a torn line: %w", err)
		}
		pending = true
	}
	if !pending && saved == nil {
		return nil
	}
	if pending {
		if err := l.replaceTorn(t); err != nil {
			return fmt.Errorf("replacing a torn line: %w", err)
		}
	}
	if err := l.sign(l.head); err != nil {
		return err
	}
	return state.Remove(tornFile)
}

func (l *Log) saveTorn(size int64) (tornWrite, error) {
	t := tornWrite{Offset: l.head.size, Length: size - l.head.size}
	kept := make([]byte, min(t.Length, maxKeptTorn))
	if _, err := l.file.ReadAt(kept, t.Offset); err != nil {
		return t, err
	}
	t.Bytes = bytes.TrimRight(kept, "\x00")
	text, err := json.Marshal(t)
	if err != nil {
		return t, err
	}
	return t, writeState(l.place.State, tornFile, text)
}

func (l *Log) replaceTorn(t tornWrite) error {
	if err := l.file.Truncate(t.Offset); err != nil {
		return err
	}
	// Without this, a power cut could leave a mix of the old tail and the new.
	if err := l.file.Sync(); err != nil {
		return err
	}
	return l.record(Event{Type: typeRecovered, Data: t})
}
