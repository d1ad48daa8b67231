package gc

import (
	"errors"
	"fmt"
	"slices"

	"parallax/cow/internal/history"
	"parallax/cow/internal/index"
	"parallax/cow/internal/inventory"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/reserve"
	"parallax/internal/fspath"
)

// ErrNothingSaved reports a path or a snapshot of which there is nothing to drop.
var ErrNothingSaved = errors.New("history has no saved contents of it")

// A Drop names saved contents by the paths that they had, or the snapshots that saved them.
type Drop struct {
	Paths     []string
	Snapshots []uint64
	DryRun    bool
}

// Drop takes just those contents out of history, however young. Unlike Forget, it follows
// no file to its other names, and a rollback that needs one of them fails for its path.
func (g *Collector) Drop(d Drop) (Collected, error) {
	if err := history.CheckPaths(d.Paths...); err != nil {
		return Collected{}, err
	}
	if slices.Contains(d.Paths, ".") {
		return Collected{}, fmt.Errorf("%q: %w", ".", history.ErrBadPath)
	}
	if err := g.rec.EndAll(nil); err != nil {
		return Collected{}, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	c := &collection{Collector: g, goals: goals{Request: Request{DryRun: d.DryRun}}, policy: g.current.Load()}
	return c.run(g.checkpoints.Checkpoint, c.takeSurvey, func() error {
		items, err := d.among(c.survey)
		if err != nil {
			return err
		}
		return c.drop(Requested, items)
	})
}

// among fails unless each path and each snapshot has some of the items.
func (d Drop) among(k *Survey) ([]*inventory.Item, error) {
	wanted := map[*inventory.Item]bool{}
	want := func(matches func(*inventory.Item) bool) (found bool) {
		for _, item := range k.Items {
			if matches(item) {
				wanted[item], found = true, true
			}
		}
		return found
	}
	for _, path := range d.Paths {
		if !want(func(item *inventory.Item) bool { return fspath.Within(item.Path, path) }) {
			return nil, fmt.Errorf("%q: %w", path, ErrNothingSaved)
		}
	}
	for _, id := range d.Snapshots {
		if id == 0 || id > k.lastID {
			return nil, fmt.Errorf("%w: %d", index.ErrUnknownSnapshot, id)
		}
		if !want(func(item *inventory.Item) bool { return item.Snapshot == id }) {
			return nil, fmt.Errorf("snapshot %d: %w", id, ErrNothingSaved)
		}
	}
	return slices.DeleteFunc(slices.Clone(k.Items), func(item *inventory.Item) bool { return !wanted[item] }), nil
}

// without takes items off the survey.
func (k *Survey) without(items []*inventory.Item) {
	gone := make(map[*inventory.Item]bool, len(items))
	for _, item := range items {
		gone[item] = true
	}
	k.Remove(func(item *inventory.Item) bool { return gone[item] })
}

// drop records that the items are gone, and then erases them. On a full disk the
// records may not all fit, so those that do make the room for the next.
func (k *Survey) drop(items []*inventory.Item, flags journal.Flags) error {
	for len(items) > 0 {
		done, failure := k.recordDropped(items, flags)
		released := reserve.IsFull(failure) && k.Reserve.ReleaseForGC()
		k.without(items[:done])
		if err := k.sweep(items[:done]); err != nil {
			return errors.Join(failure, err)
		}
		if failure != nil && (!reserve.IsFull(failure) || done == 0 && !released) {
			return failure
		}
		items = items[done:]
	}
	return nil
}

// recordDropped returns how many of the items it got through.
func (k *Survey) recordDropped(items []*inventory.Item, flags journal.Flags) (done int, err error) {
	for batch := range slices.Chunk(items, batchSize) {
		err = k.rec.Exclusive(func() error {
			for _, item := range batch {
				if err := k.recordOneDropped(item, flags); err != nil {
					return err
				}
				done++
			}
			return nil
		})
		if err != nil {
			break
		}
	}
	return done, err
}

func (k *Survey) recordOneDropped(item *inventory.Item, flags journal.Flags) error {
	if item.Held != "" && !item.Packed {
		if st, err := k.Held.Stat(item.Held); err != nil || st == nil { // a rollback has fetched it
			return err
		}
	}
	return k.rec.Log.Append(&journal.Record{Kind: journal.Dropped, Flags: flags, Path: item.Held, Offset: item.Record})
}
