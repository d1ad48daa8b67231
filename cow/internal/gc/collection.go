package gc

import (
	"math"
	"slices"
	"strings"
	"time"

	"parallax/cow/internal/inventory"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/reserve"
)

const (
	coldAge = time.Hour // after which a pre-image is packed

	// In percent of the size target. What costs nothing is done above the first, down to the second.
	highWater, lowWater = 90, 80
	// What cannot be had again goes only above the target itself, and down to this.
	enough = 99
)

// goals are what a round of retention has to do besides meeting its policy.
type goals struct {
	Request
	packBefore int64 // a time; 0 packs only duplicates
	room       int64 // that the disk lacks for a change
}

// A collection is one round of retention. Its user holds the collector's lock.
type collection struct {
	*Collector
	goals
	policy *Policy
	survey *Survey
	spared int64 // the room that a dry run would have freed
	done   Collected
	lost   losses
}

// collect drops the cheapest first: what is over the limits of age and number, what can
// be made again, and duplicates. Only then the bulky, and last the oldest.
func (g *Collector) collect(policy *Policy, extra goals) (Collected, error) {
	c := &collection{Collector: g, goals: extra, policy: policy}
	if policy.pressed(g.Size()) {
		c.packBefore = math.MaxInt64
	}
	return c.run(g.checkpoints.Checkpoint, c.takeSurvey, c.expire, c.evict, c.compact, c.shrinkToFit)
}

func (c *collection) run(steps ...func() error) (_ Collected, err error) {
	c.done.Before, c.done.First = c.Size(), c.Index.FirstID()
	for i := 0; i < len(steps) && err == nil; i++ {
		err = steps[i]()
	}
	c.done.First += uint64(c.done.Pruned)
	c.done.After, c.done.Gone = c.size(), c.lost.list()
	return c.done, err
}

func (c *collection) size() int64 { return max(c.Size()-c.spared, 0) }

func (c *collection) takeSurvey() (err error) {
	c.survey, err = c.TakeSurvey(!c.DryRun)
	return err
}

func (c *collection) expire() error { return c.prune(0) }

// evict drops the oldest of what tools can make again, whatever its age.
func (c *collection) evict() error {
	var excess int64
	if c.policy.pressed(c.size()) {
		excess = c.size() - percent(c.policy.MaxSize, lowWater)
	}
	if excess == 0 && c.room == 0 {
		return nil
	}
	if err := c.survey.classify(c.current.Load().Regenerable); err != nil {
		return err
	}
	candidates := slices.DeleteFunc(c.survey.Versions(), func(v *inventory.Version) bool {
		return slices.ContainsFunc(v.Items, func(item *inventory.Item) bool { return item.Regenerable == "" })
	})
	chosen, freed := c.survey.Choose(candidates, max(excess, c.room))
	if freed < c.room { // the change will not fit either way
		chosen, _ = c.survey.Choose(candidates, excess)
	}
	return c.drop(Regenerable, itemsOf(chosen))
}

// compact packs, and erases what nothing needs any more.
func (c *collection) compact() (err error) {
	before := c.survey.Recount()
	c.done.Packed, err = c.pack()
	switch {
	case err != nil && !reserve.IsFull(err):
		return err
	case c.DryRun:
		unused := max(c.size()-c.Journal.Size()-before, 0) // such as the baseline's old copies
		c.spared += unused + before - c.survey.Recount()
		return nil
	case c.Blobs.End() > c.survey.blobsEnd || c.done.Packed > 0 || err != nil:
		if err := c.takeSurvey(); err != nil {
			return err
		}
	}
	return c.survey.sweep(nil)
}

// shrinkToFit may take several turns, as a blob that goes leaves the blocks that it shares with its neighbours.
func (c *collection) shrinkToFit() error {
	for {
		dropped := c.done.Dropped
		if err := c.shrink(); err != nil || c.DryRun || c.done.Dropped == dropped {
			return err
		}
	}
}

// shrink drops what cannot be had again: the bulky, then the oldest. Where the turn falls
// on bulk that min_age still keeps, it waits for that, and takes nothing lighter in its place.
func (c *collection) shrink() error {
	size, target := c.size(), c.policy.MaxSize
	if target == 0 || size <= target {
		return nil
	}
	kept, old, err := c.survey.nextFloor(c.policy, math.MaxInt64)
	if err != nil {
		return err
	}
	isYoung := func(v *inventory.Version) bool { return !v.Before(kept.Pos) }
	bulky := inventory.Bulky(c.survey.Versions(), c.policy.leastBulk())
	youngBulky := slices.DeleteFunc(slices.Clone(bulky), func(v *inventory.Version) bool { return !isYoung(v) })
	if _, youngBulk := c.survey.Choose(youngBulky, math.MaxInt64); !c.Force && size-youngBulk-old > target {
		// The target is out of reach. So that history still has a bound, its old part has the target to itself.
		size, bulky = old, slices.DeleteFunc(bulky, isYoung)
	}
	if size <= target {
		return nil
	}
	goal := percent(target, enough)
	chosen, freed := c.survey.Choose(bulky, size-goal)
	if err := c.drop(Bulky, itemsOf(slices.DeleteFunc(chosen, isYoung))); err != nil || size-freed <= target {
		return err
	}
	return c.prune(size - freed - goal)
}

func itemsOf(versions []*inventory.Version) (items []*inventory.Item) {
	for _, v := range versions {
		items = append(items, v.Items...)
	}
	return items
}

// drop takes items out of snapshots that stay. So: audit, records, erase.
func (c *collection) drop(why Reason, items []*inventory.Item) error {
	items, stays, err := c.spareBases(c.policy, items)
	if stays != nil && why == Requested {
		return stays
	} else if len(items) == 0 || err != nil {
		return err
	}
	erasure, flags := Erasure{Dropped: len(items), Reason: why}, journal.Bulky
	if why == Regenerable {
		erasure, flags = Erasure{Evicted: len(items)}, 0
	}
	var lost losses
	lost.add(why, items)
	for _, loss := range lost.list() {
		erasure.Paths, erasure.Bytes = append(erasure.Paths, strings.TrimSuffix(loss.Path, "/")), erasure.Bytes+loss.Size
	}
	c.lost.add(why, items)
	c.done.Evicted += erasure.Evicted
	c.done.Dropped += erasure.Dropped
	if c.DryRun {
		before := c.survey.Recount()
		c.survey.without(items)
		c.spared += before - c.survey.Recount()
		return nil
	}
	if err := c.announce(erasure); err != nil {
		return err
	}
	return c.survey.drop(items, flags)
}
