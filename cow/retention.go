package cow

import (
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"parallax/cow/internal/inventory"
	"parallax/cow/internal/journal"
)

const (
	coldAge = time.Hour // after which a pre-image is packed

	// In percent of the size target. What costs nothing is done above the first, down to the second.
	highWater, lowWater = 90, 80
	// What cannot be had again goes only above the target itself, and down to this.
	enough = 99
)

// A Collected says what was done to keep the store small.
type Collected struct {
	Pruned        int    // snapshots
	First         uint64 // the oldest that is kept
	Evicted       int    // pre-images under regenerable folders
	Dropped       int    // other pre-images of snapshots that are kept
	Packed        int
	Before, After int64  // sizes
	Gone          []Loss // the largest first
}

// tender is the state of the work that keeps the store small.
type tender struct {
	tending  sync.Mutex
	pruning  sync.RWMutex // held shared to read the journal without the door
	summon   signal
	heldSize atomic.Int64
	refused  atomic.Pointer[refusal] // the last one
	twins    twinFinder

	// These are guarded by tending.
	pressure Pressure
	tried    attempt
	futile   time.Time // until then, no room is sought for a change
}

func percent(size, part int64) int64 { return size/100*part + size%100*part/100 }

func (p *Policy) pressed(size int64) bool {
	return p.MaxSize > 0 && size > percent(p.MaxSize, highWater)
}

// leastBulk is the size from which a path, or what one command saved of a folder, is bulky.
func (p *Policy) leastBulk() int64 { return min(max(percent(p.MaxSize, 1), 64<<10), p.MaxSize/4) }

// A Request is how the user asks for a collection.
type Request struct {
	Force  bool // meets the limits, however young the snapshots
	DryRun bool // only says what would be done
}

// Collect applies a policy now, and packs all that it can.
func (s *Store) Collect(policy Policy, request Request) (Collected, error) {
	if request.Force {
		policy.MinAge = 0
	}
	if err := s.prepareGC(); err != nil {
		return Collected{}, err
	}
	s.tending.Lock()
	done, err := s.collect(&policy, chore{Request: request, packBefore: math.MaxInt64})
	s.tending.Unlock()
	if err != nil || request.DryRun {
		return done, err
	}
	err = s.sumPending(s.stopping, false)
	done.After = s.Size()
	return done, err
}

func (s *Store) prepareGC() error {
	s.reserve.releaseIfFull()
	return s.exclusively(s.endAll)
}

// A chore is what a round of retention has to do besides meeting its policy.
type chore struct {
	Request
	packBefore int64 // a time; 0 packs only twins
	room       int64 // that the disk lacks for a change
}

// A collection is one round of retention. Its user holds tending.
type collection struct {
	chore
	s      *Store
	policy *Policy
	stock  *stock
	spared int64 // the room that a dry run would have freed
	done   Collected
	lost   losses
}

// collect drops the cheapest first: what is over the limits of age and number, what can
// be made again, and duplicates. Only then the bulky, and last the oldest.
func (s *Store) collect(policy *Policy, todo chore) (Collected, error) {
	c := &collection{chore: todo, s: s, policy: policy}
	if policy.pressed(s.Size()) {
		c.packBefore = math.MaxInt64
	}
	return c.run(s.Settle, c.takeStock, c.expire, c.evict, c.compact, c.shrink)
}

func (c *collection) run(steps ...func() error) (_ Collected, err error) {
	c.done.Before, c.done.First = c.s.Size(), c.s.FirstID()
	for i := 0; i < len(steps) && err == nil; i++ {
		err = steps[i]()
	}
	c.done.First += uint64(c.done.Pruned)
	c.done.After, c.done.Gone = c.size(), c.lost.list()
	return c.done, err
}

func (c *collection) size() int64 { return max(c.s.Size()-c.spared, 0) }

func (c *collection) takeStock() (err error) {
	c.stock, err = c.s.takeStock(!c.DryRun)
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
	if err := c.s.classify(c.stock); err != nil {
		return err
	}
	candidates := slices.DeleteFunc(c.stock.Versions(), func(v *inventory.Version) bool {
		return slices.ContainsFunc(v.Items, func(item *inventory.Item) bool { return item.Regenerable == "" })
	})
	chosen, freed := c.stock.Choose(candidates, max(excess, c.room))
	if freed < c.room { // the change will not fit either way
		chosen, _ = c.stock.Choose(candidates, excess)
	}
	return c.drop(Regenerable, itemsOf(chosen))
}

// compact packs, and erases what nothing needs any more.
func (c *collection) compact() (err error) {
	before := c.stock.Recount()
	c.done.Packed, err = c.s.pack(c.stock, c.packBefore, c.DryRun)
	switch {
	case err != nil && !isFull(err):
		return err
	case c.DryRun:
		c.spared += before - c.stock.Recount()
		return nil
	case c.s.blobs.End() > c.stock.blobsEnd || c.done.Packed > 0 || err != nil:
		if err := c.takeStock(); err != nil {
			return err
		}
	}
	return c.s.sweep(c.stock, nil)
}

// shrink drops what cannot be had again: the bulky, then the oldest. Where the turn falls
// on bulk that min_age still keeps, it waits for that, and takes nothing lighter in its place.
func (c *collection) shrink() error {
	size, target := c.size(), c.policy.MaxSize
	if target == 0 || size <= target {
		return nil
	}
	kept, old, err := c.s.nextFloor(c.stock, c.policy, math.MaxInt64)
	if err != nil {
		return err
	}
	isYoung := func(v *inventory.Version) bool { return !v.Before(kept.Pos) }
	bulky := inventory.Bulky(c.stock.Versions(), c.policy.leastBulk())
	youngBulky := slices.DeleteFunc(slices.Clone(bulky), func(v *inventory.Version) bool { return !isYoung(v) })
	if _, youngBulk := c.stock.Choose(youngBulky, math.MaxInt64); !c.Force && size-youngBulk-old > target {
		// The target is out of reach. So that history still has a bound, its old part has the target to itself.
		size, bulky = old, slices.DeleteFunc(bulky, isYoung)
	}
	if size <= target {
		return nil
	}
	goal := percent(target, enough)
	chosen, freed := c.stock.Choose(bulky, size-goal)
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
	if len(items) == 0 {
		return nil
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
		before := c.stock.Recount()
		c.stock.without(items)
		c.spared += before - c.stock.Recount()
		return nil
	}
	if err := c.s.options.Erasing(erasure); err != nil {
		return err
	}
	return c.s.drop(c.stock, items, flags)
}
