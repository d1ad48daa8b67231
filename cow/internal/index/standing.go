package index

import (
	"cmp"
	"iter"
	"slices"
)

// A snapshot stands until all of it has been taken back by an undo or a rollback that stands itself.

// Standing yields the standing snapshots with ids up to from, newest first.
func (x *Index) Standing(from uint64) iter.Seq2[Snapshot, error] {
	return standing(x.NewestFirst(from))
}

// standing needs every rollback and undo to be among the snapshots.
func standing(newestFirst iter.Seq2[Snapshot, error]) iter.Seq2[Snapshot, error] {
	return func(yield func(Snapshot, error) bool) {
		l := newLedger()
		for snapshot, err := range newestFirst {
			l.enter(&snapshot)
			if (err != nil || snapshot.Stands()) && !yield(snapshot, err) {
				return
			}
		}
	}
}

// Stands reports whether some of s is in force, as far as UndoneBy has been filled in.
func (s *Snapshot) Stands() bool { return s.UndoneBy == 0 || s.PartlyUndone }

// MarkUndone fills in UndoneBy and PartlyUndone. Of all other snapshots, it reads only the later restorations.
func (x *Index) MarkUndone(snapshots []Snapshot) error {
	_, err := x.markUndone(snapshots, 0, Now)
	return err
}

// markUndone goes by the restorations with ids above one and up to another, and returns those, newest first.
func (x *Index) markUndone(snapshots []Snapshot, above, upTo uint64) (restorations []Snapshot, _ error) {
	if len(snapshots) == 0 {
		return nil, nil
	}
	var order []*Snapshot
	for i := range snapshots {
		order = append(order, &snapshots[i])
	}
	slices.SortFunc(order, func(a, b *Snapshot) int { return descending(a.ID, b.ID) })
	above = max(above, order[len(order)-1].ID)
	l := newLedger()
	for s, err := range x.each(x.mayRestore(above, min(upTo, x.LastID()))) {
		if err != nil {
			return nil, err
		}
		for ; order[0].ID >= s.ID; order = order[1:] {
			l.mark(order[0])
		}
		if s.Kind.Restores() {
			l.enter(&s)
			restorations = append(restorations, s)
		}
	}
	for _, s := range order {
		l.mark(s)
	}
	return restorations, nil
}

// mayRestore returns some ids, descending, among which are those of the restorations above one id and up to another.
func (x *Index) mayRestore(above, upTo uint64) []uint64 {
	const few = 256 // are quicker to read than the journal that the lists lack
	if upTo <= above+few {
		return idsDown(upTo, above+1)
	}
	return slices.DeleteFunc(x.listedUnder(upTo, restores), func(id uint64) bool { return id <= above })
}

// WorkOf returns what an undo of a selection has to take back as of a snapshot, newest first. Of a session,
// that is the standing commands. A stretch of history counts whole, with the undos and rollbacks in it and
// what those took back, less what has been taken back after it.
//
// What an undo of a part has taken back still belongs with the rest, as the changes of the two may cancel.
func (x *Index) WorkOf(s Selection, from uint64) ([]Snapshot, error) {
	work, err := x.Select(s, from)
	work = slices.DeleteFunc(work, func(w Snapshot) bool { return w.Kind == KindMark || s.Session != "" && w.Kind != KindCommand })
	if err != nil || len(work) == 0 {
		return nil, err
	}
	above := work[0].ID
	if s.Session != "" {
		above = 0
	}
	restorations, err := x.markUndone(work, above, from)
	if !slices.ContainsFunc(work, func(w Snapshot) bool { return w.Stands() }) {
		return nil, err
	}
	parted := partedBy(restorations)
	return slices.DeleteFunc(work, func(w Snapshot) bool { return !w.Stands() && !parted[w.UndoneBy] }), err
}

// partedBy returns the ids of the undos that left a rest.
func partedBy(restorations []Snapshot) map[uint64]bool {
	ids := map[uint64]bool{}
	for _, s := range restorations {
		ids[s.ID] = s.Kind == KindUndo && s.Partial
	}
	return ids
}

// A Taking is an undo that has taken back a part of some work, or of another Taking.
type Taking struct {
	Snapshot
	Of []uint64 // which of those
}

// TakenFrom returns the standing undos, up to an id, that have left a rest of some work, newest first.
func (x *Index) TakenFrom(work []Snapshot, from uint64) (takings []Taking, _ error) {
	work = slices.Clone(work)
	restorations, err := x.markUndone(work, 0, from)
	own := map[uint64]bool{}
	for _, w := range work {
		own[w.ID] = true
	}
	parted := partedBy(restorations)
	open := slices.DeleteFunc(work, func(w Snapshot) bool { return !w.PartlyUndone && !parted[w.UndoneBy] })
	for _, undo := range slices.Backward(intactUndos(restorations)) {
		if own[undo.ID] || len(open) == 0 {
			continue
		}
		l, t := newLedger(), Taking{Snapshot: undo}
		l.add(&undo, false)
		for _, w := range open {
			if w.ID < undo.ID && l.fateOf(&w).by != 0 {
				t.Of = append(t.Of, w.ID)
			}
		}
		if len(t.Of) > 0 {
			open, takings = append(open, undo), append(takings, t)
		}
	}
	slices.Reverse(takings)
	return takings, err
}

// intactUndos keeps the standing undos that no rollback of some paths has reached back over.
func intactUndos(newestFirst []Snapshot) (undos []Snapshot) {
	reached := Now
	for _, s := range newestFirst {
		switch {
		case !s.Stands():
		case s.Kind == KindRollback && s.Partial:
			reached = min(reached, s.Target)
		case s.Kind == KindUndo && s.ID < reached:
			undos = append(undos, s)
		}
	}
	return undos
}

// A fate says which restoration has taken a snapshot back. The zero value is for none.
type fate struct {
	by     uint64
	partly bool
}

// or prefers a whole fate to a partial one, and otherwise the newer.
func (f fate) or(other fate) fate {
	switch {
	case f.by == 0 || other.by == 0:
		return cmp.Or(f, other)
	case f.partly && !other.partly, f.partly == other.partly && other.by > f.by:
		return other
	}
	return f
}

// A ledger learns of the restorations, newest first, and knows the fates of what came before them.
type ledger struct {
	ids       map[uint64]fate
	sessions  map[string]fate
	rollbacks []rollback
	revived   map[uint64]revival
	// What was taken back since this snapshot may be in force again, after a rollback that does not say what it reached.
	doubtFrom uint64
}

// A revival is the time from an undo of a snapshot to the redo.
type revival struct{ undo, redo uint64 }

type rollback struct {
	target uint64
	fate
}

func newLedger() *ledger {
	return &ledger{ids: map[uint64]fate{}, sessions: map[string]fate{}, revived: map[uint64]revival{}, doubtFrom: Now}
}

func (l *ledger) fateOf(s *Snapshot) fate {
	f := l.ids[s.ID]
	if s.Kind == KindCommand {
		f = f.or(l.sessions[s.Session])
	}
	if r := l.revived[s.ID]; r.undo < f.by && f.by < r.redo {
		f.partly = true // an undo does not cover what was out at its time, and has come back
	}
	for _, r := range l.rollbacks {
		if s.ID >= r.target {
			f = f.or(r.fate)
		}
	}
	return f
}

func (l *ledger) mark(s *Snapshot) {
	if s.Kind != KindMark {
		f := l.fateOf(s)
		s.UndoneBy, s.PartlyUndone = f.by, f.partly
	}
}

// enter marks s, and notes what it took back.
func (l *ledger) enter(s *Snapshot) {
	l.mark(s)
	if !s.Kind.Restores() {
		return
	}
	if s.Stands() {
		l.add(s, s.PartlyUndone || s.ID >= l.doubtFrom)
	}
	if s.UndoneBy != 0 && s.Kind == KindUndo {
		for _, id := range append(s.Extent.IDs(), s.Target) {
			if s.UndoneBy > l.revived[id].redo {
				l.revived[id] = revival{s.ID, s.UndoneBy}
			}
		}
	}
}

// add takes a standing restoration, which is weakened if a part of it may have been taken back.
func (l *ledger) add(s *Snapshot, weakened bool) {
	f := fate{s.ID, weakened}
	switch {
	case !s.Extent.IsZero():
		for _, id := range s.Extent.Whole {
			l.ids[id] = l.ids[id].or(f)
		}
		for _, id := range s.Extent.Part {
			l.ids[id] = l.ids[id].or(fate{s.ID, true})
		}
	case s.Kind == KindRollback && s.Partial:
		l.doubtFrom = min(l.doubtFrom, s.Target)
	case s.Partial: // it reached no snapshot
	case s.Kind == KindRollback:
		l.rollbacks = append(slices.DeleteFunc(l.rollbacks, func(r rollback) bool { return r.target > s.ID }), rollback{s.Target, f})
	case s.Undoes != "":
		l.sessions[s.Undoes] = l.sessions[s.Undoes].or(f)
	default:
		l.ids[s.Target] = l.ids[s.Target].or(f)
	}
}
