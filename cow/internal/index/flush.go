package index

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"parallax/cow/internal/journal"
)

// A Pace says when Flush writes, and how much at once.
type Pace struct {
	snapshots int       // that wait in memory
	backlog   int64     // of the journal, which a start or a search would have to read
	step      int64     // of the journal, which one update lists
	loose     looseness // above which the tables are merged
	hurried   bool      // what has been pruned can wait
}

const busyBacklog = 4 << 20

// The paces.
var (
	Busy    = Pace{snapshots: 256, backlog: busyBacklog, step: busyBacklog, loose: looseness{16, 32 << 20}}
	Idle    = Pace{snapshots: 256, backlog: 128 << 10, step: busyBacklog, loose: looseness{8, 1 << 20}}
	Closing = Pace{snapshots: 1, step: 1 << 20, loose: looseness{32, math.MaxInt}, hurried: true}
	// checking leaves nothing for later.
	checking = Pace{snapshots: 1, step: busyBacklog}
)

// Flush makes one update of the index, if one is due, from what has been reported.
// It says whether another may be due.
func (x *Index) Flush(pace Pace) (more bool, _ error) {
	x.writing.Lock()
	defer x.writing.Unlock()
	if x.db.suspect.Load() && x.db.hasRoom() {
		closed, err := x.readAll()
		if err == nil {
			err = x.replace(closed)
		}
		if err != nil {
			return false, err
		}
	}
	return x.flush(pace)
}

func (x *Index) flush(pace Pace) (more bool, _ error) {
	before := x.db.covered()
	batch, anchor, floor, durable := x.unindexed()
	u := &update{FirstID: floor.First, After: before}
	u.After.Anchor = anchor
	// A sweep looks at every key, so it waits until it can delete a good share of them.
	if 8*(floor.Pos-before.Swept) > durable-before.Swept && !pace.hurried {
		u.After.Swept = floor.Pos
	}
	unlisted := max(before.Listed.end(), floor.Pos)
	backlog := max(anchor.Pos-before.Anchor.Pos, durable-unlisted)
	due := len(batch) >= pace.snapshots || backlog > pace.backlog || u.After.Swept != before.Swept || before.Loose.exceeds(pace.loose)
	if !due || !x.db.hasRoom() {
		return false, nil
	}
	l := x.newLister(before.Listed)
	more, err := l.scan(unlisted, durable, pace.step)
	if err != nil {
		return false, err
	}
	u.After.Listed, u.Put = l.dated, append(l.pairs(), snapshotPairs(batch)...)
	if len(batch) == 0 && u.After == before && !before.Loose.exceeds(pace.loose) {
		return false, nil
	}
	u.After.Loose = looseness{before.Loose.Updates + 1, before.Loose.Bytes + u.Put.size()}
	if !more && (u.After.Loose.exceeds(pace.loose) || u.After.Swept != before.Swept) {
		u.Merge, u.After.Loose = true, looseness{}
	}
	if err := x.db.apply(u); err != nil {
		return false, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.closed = slices.Clone(x.closed[len(batch):])
	return more, nil
}

func (l looseness) exceeds(limit looseness) bool {
	return l.Updates > limit.Updates || l.Bytes > limit.Bytes
}

// unindexed returns the snapshots that can move to the index, and the anchor that it then has.
func (x *Index) unindexed() (batch []Snapshot, _ anchor, _ journal.Floor, durable int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	oldest := x.anchor
	for _, e := range slices.AppendSeq(slices.Clone(x.closed), maps.Values(x.open)) {
		if e.End != 0 && e.End <= x.reported {
			batch = append(batch, e.Snapshot)
		} else if e.anchor.Pos < oldest.Pos {
			oldest = e.anchor
		}
	}
	return batch, oldest, x.floor, x.durable
}

// scan stops at the first dated record after a step. No record before a dated one waits for its Void.
func (l *lister) scan(from, to, step int64) (more bool, _ error) {
	if from >= to {
		return false, nil
	}
	enough := errors.New("enough")
	err := l.journal.Scan(from, to, func(r *journal.Record) error {
		if l.dated.Pos >= from+step {
			return enough
		}
		return l.add(r)
	})
	if errors.Is(err, enough) {
		return true, nil
	}
	return false, err
}

func snapshotPairs(batch []Snapshot) (all pairs) {
	for i := range batch {
		all = append(all, pair{snapshotKey(batch[i].ID), encode(&batch[i])})
	}
	return all
}

// replace starts an index that has these snapshots, and no lists yet.
func (x *Index) replace(closed []Snapshot) error {
	if !x.db.hasRoom() {
		return nil
	}
	put := snapshotPairs(closed)
	after := cursor{Anchor: x.db.covered().Anchor, Swept: x.Floor().Pos, Loose: looseness{1, put.size()}}
	return x.db.apply(&update{Anew: true, After: after, Put: put})
}

// Rebuild replaces the index by what Read has returned, and says what was wrong with the old one.
func (x *Index) Rebuild(closed []Snapshot) (wrong, err error) {
	x.writing.Lock()
	defer x.writing.Unlock()
	x.db.spare.end() // it has the files as they were
	r := &reading{database: x.db}
	listed, wrong := x.fetch(r, idsDown(x.LastID(), x.FirstID()))
	r.Close()
	had := map[uint64]string{}
	for _, s := range listed {
		had[s.ID] = encode(&s)
	}
	var last int64
	for _, s := range closed {
		last = max(last, s.End)
		if wrong == nil && had[s.ID] != encode(&s) {
			wrong = fmt.Errorf("the index did not match the journal at snapshot %d", s.ID)
		}
	}
	if wrong != nil { // it may also lack those that have ended since
		closed, err = x.readAll()
	} else {
		closed = append(closed, slices.DeleteFunc(listed, func(s Snapshot) bool { return s.End <= last })...)
	}
	if errors.Is(wrong, ErrUnavailable) {
		wrong = ErrDamaged
	}
	if err == nil {
		err = x.replace(closed)
	}
	for more := true; more && err == nil; {
		more, err = x.flush(checking)
	}
	return wrong, err
}
