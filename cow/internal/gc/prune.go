package gc

import (
	"time"

	"parallax/cow/internal/inventory"
	"parallax/cow/internal/journal"
)

// nextFloor finds how much may go of what has expired, or else frees so many bytes.
func (k *Survey) nextFloor(policy *Policy, bytes int64) (next journal.Floor, freed int64, err error) {
	next, items := k.Floor, k.Items
	next.Damaged = false
	raise := func(pos int64) {
		for freed += pos - next.Pos; len(items) > 0 && items[0].Since < pos; items = items[1:] {
			freed += items[0].Size
		}
		next.Pos = pos
	}
	reported, base := k.Index.Reported(), k.lowestBase(policy)
	for snapshot, err := range k.Index.OldestFirst() {
		if err != nil || snapshot.ID > k.lastID {
			raise(k.End)
			return next, freed, err
		}
		if snapshot.ID < k.Floor.First { // a dry run has pruned it
			continue
		}
		raise(snapshot.Start)
		if !policy.mayDrop(snapshot) || snapshot.End > reported || snapshot.End >= base || freed >= bytes && !policy.expires(snapshot, k.lastID) {
			return next, freed, nil
		}
		next.First, next.Time = snapshot.ID+1, max(next.Time, snapshot.Ended.UnixNano())
	}
	raise(k.End)
	return next, freed, nil
}

// prune drops the oldest end of history: what has expired, or else so many bytes.
func (c *collection) prune(bytes int64) error {
	k := c.survey
	next, freed, err := k.nextFloor(c.policy, bytes)
	if err != nil || next.First == k.Floor.First {
		return err
	}
	if !c.DryRun {
		if err := c.pruneTo(next, Erasure{From: k.Floor.First, To: next.First - 1, Bytes: freed}); err != nil {
			return err
		}
	}
	c.done.Pruned += int(next.First - k.Floor.First)
	k.Floor = next
	items := k.Remove(func(item *inventory.Item) bool { return item.Since < next.Pos })
	c.lost.add(Oldest, items)
	if c.DryRun {
		c.spared += freed
		return nil
	}
	return k.sweep(items)
}

// pruneTo keeps this order: audit, floor, erase.
func (c *collection) pruneTo(next journal.Floor, erasure Erasure) error {
	if err := c.announce(erasure); err != nil {
		return err
	}
	c.baseline.BeforePrune()
	// A start learns from an anchor above the floor how the last process stopped.
	began := time.Now()
	if err := c.Sync(); err != nil {
		return err
	}
	if err := c.rec.Exclusive(func() error { return c.rec.Log.Append(c.rec.Log.Anchor(journal.Synced, began)) }); err != nil {
		return err
	}
	if err := c.Sync(); err != nil {
		return err
	}
	if err := c.Folder.WriteFloor(next); err != nil {
		return err
	}
	c.Erasing.Lock()
	defer c.Erasing.Unlock()
	c.Index.Prune(next)
	return c.Journal.DropBefore(next.Pos)
}
