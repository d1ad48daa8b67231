package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

const reasonRemoved = "the log was removed, although it has a checkpoint"

// Break is evidence that the log or its checkpoint was altered.
type Break struct {
	Line   int // 0 if it concerns the checkpoint or the file as a whole
	Reason string
}

// Report is the outcome of Verify. The chain is whole if Breaks is empty.
type Report struct {
	Entries      int      // lines that have the form of an entry
	Checkpointed uint64   // the last entry that a valid checkpoint covers
	Breaks       []Break  // by line
	Notes        []string // findings that are no breaks, and a count of unlisted breaks
}

// Verify checks every line and the checkpoint. It writes nothing, needs no
// lock and is safe beside a writer. An error says nothing about the chain.
func Verify(p Place) (Report, error) {
	// A writer that takes back a torn or failed write can show a reader a mix
	// of old and new bytes. That passes; a true break is there on every try.
	const tries = 3
	for try := 1; ; try++ {
		r, changed, err := verifyOnce(p)
		if err != nil {
			return Report{}, fmt.Errorf("cannot verify the audit log: %w", err)
		}
		if len(r.Breaks) == 0 || !changed || try == tries {
			return r, nil
		}
	}
}

// verifyOnce also says whether the log changed meanwhile.
func verifyOnce(p Place) (r Report, changed bool, err error) {
	// The checkpoint is read first, as the log is never behind it.
	ev, err := loadEvidence(p)
	if err != nil {
		return r, false, err
	}
	switch {
	case ev.fault != "":
		r.Breaks = append(r.Breaks, Break{Reason: ev.fault})
	case ev.checkpoint != nil:
		r.Checkpointed = ev.checkpoint.seq
	default:
		r.Notes = append(r.Notes, "there is no checkpoint yet, so a cut or rebuilt log would not show")
	}

	f, err := openRegular(p.Store, FileName, os.O_RDONLY)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if ev.checkpoint != nil {
			r.Breaks = append(r.Breaks, Break{Reason: reasonRemoved})
		}
		return r, false, nil
	case errors.Is(err, errIrregular):
		r.Breaks = append(r.Breaks, Break{Reason: err.Error()})
		return r, false, nil
	case err != nil:
		return r, false, err
	}
	defer f.Close()

	before, err := f.Stat()
	if err != nil {
		return r, false, err
	}
	if err := r.addLines(f, before.Size(), ev, p.Origin); err != nil {
		return r, false, err
	}
	after, err := f.Stat()
	if err != nil {
		return r, false, err
	}
	return r, after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()), nil
}

func (r *Report) addLines(f *os.File, size int64, ev evidence, origin string) error {
	base, err := ev.base(f, size)
	if err != nil {
		return err
	}
	w := newWalk(origin, genesis, base.link)
	if err := w.run(newScanner(f, 0, size)); err != nil {
		return err
	}
	r.Entries = w.entries
	r.Breaks = append(r.Breaks, w.breaks...)
	if b, ok := w.shortfall(); ok {
		r.Breaks = append(r.Breaks, b)
	}
	slices.SortStableFunc(r.Breaks, func(a, b Break) int { return cmp.Compare(a.Line, b.Line) })
	if w.lossAccepted {
		r.Notes = append(r.Notes, "an earlier log was removed, which adopting the store has accepted")
	}
	if w.unlisted > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%d more breaks are not listed", w.unlisted))
	}
	if w.torn > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("line %d is torn (%d bytes): a write is under way or was cut off by a crash, and the next writer recovers it", w.line, w.torn))
	}
	return nil
}
