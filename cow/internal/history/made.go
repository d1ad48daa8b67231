package history

import (
	"errors"
	"slices"
	"time"

	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
)

// MadeBy returns the paths of the files that a session made since a time, as they were
// named when a snapshot began. A file that it saved in the place of another is not among them.
func (h *Reader) MadeBy(session string, since time.Time, before uint64) (map[string]bool, error) {
	id, err := h.Index.Since(since)
	if err != nil && !errors.Is(err, index.ErrPruned) || id >= before {
		return nil, err
	}
	first, err := h.Index.Snapshot(id)
	if err != nil {
		return nil, err
	}
	type change struct {
		kind        journal.Kind
		snapshot    uint64
		path, other string
		replaces    bool
	}
	var changes []change
	own := map[uint64]bool{}
	err = h.scanBack(first.Start, func(r *journal.Record) error {
		if r.Kind == journal.Begin {
			own[r.Snapshot] = r.Cause.Session == session && index.Kind(r.Cause.Kind) == index.KindCommand
		} else if r.Kind.ChangesNames() && !r.Voided && r.Snapshot < before {
			changes = append(changes, change{r.Kind, r.Snapshot, r.Path, r.Other, r.Victim != 0})
		}
		return nil
	})
	made := map[string]bool{}
	for _, c := range slices.Backward(changes) {
		switch c.kind {
		case journal.Create, journal.Link:
			made[c.path] = own[c.snapshot]
		case journal.Remove:
			delete(made, c.path)
		case journal.Rename:
			made[c.other] = made[c.path] && (made[c.other] || !c.replaces)
			delete(made, c.path)
		case journal.Exchange:
			made[c.path], made[c.other] = made[c.other], made[c.path]
		}
	}
	return made, err
}
