package cow_test

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"parallax/cow"
)

// TestModel makes random changes from interleaved commands, in a workspace and in a plain
// directory, and holds every answer of the store against the manifests that it took on the way.
func TestModel(t *testing.T) {
	eachSeed(t, 4, func(w *world) {
		for range *turnCount {
			w.turnOf(w.rng.IntN(200), w.reopen)
		}
		w.checkAll()
	})
}

func (w *world) checkAll() {
	w.checkStore()
	sharp := slices.DeleteFunc(slices.Clone(w.snapshots[w.store.Index.FirstID()-1:]), func(s snapshot) bool { return s.blurred })
	for _, s := range sharp {
		w.must(checkShow(w.store, w.history, s.id, func(string) {}))
	}
	w.rollback(sharp[0].id)
}

// turnOf takes the turn that has the number n, of 200.
func (w *world) turnOf(n int, reopen func()) {
	switch id := w.someID(w.rng, w.store.Index.FirstID()); {
	case n < 2:
		reopen()
	case n < 3:
		w.checkStore()
	case n < 7:
		w.collect()
	case n < 11:
		w.mark()
	case n < 15:
		w.perhapsTakeBack(w.rollback(id))
	case n < 20:
		w.perhapsTakeBack(w.rollbackPaths(id, []string{w.somePath(w.rng), w.somePath(w.rng)}[w.rng.IntN(2):]))
	case n < 28:
		w.perhapsTakeBack(w.undoSnapshot(id))
	case n < 31:
		w.perhapsTakeBack(w.undoSession(w.snapshots[id-1].session))
	case n < 55:
		w.ask(id)
	default:
		w.change()
	}
}

// ask checks each kind of answer once.
func (w *world) ask(id uint64) {
	at, other := w.somePath(w.rng), pick(w.rng, w.someID(w.rng, w.store.Index.FirstID()), cow.Now)
	w.logf("ask about %d, %d and %s", id, other, at)
	w.must(checkCat(w.store, w.history, id, at, nothing))
	w.must(checkCat(w.store, w.history, id, pick(w.rng, w.began(id).paths()...), nothing))
	w.must(checkDiff(w.store, w.history, cow.Comparison{From: id, To: other}, func(string) {}))
	w.must(checkDiff(w.store, w.history, cow.Comparison{From: id, To: other, Paths: []string{at}}, func(string) {}))
	w.must(checkShow(w.store, w.history, id, func(string) {}))
	work := cow.Selection{First: id, Last: max(id, other), Session: pick(w.rng, "", w.snapshots[id-1].session)}
	w.must(checkWork(w.store, w.history, work, func(string) {}))
	for _, at := range []string{at, pick(w.rng, w.now.paths()...)} {
		w.must(checkTouching(w.store, w.history, at, func() history { return w.history }))
	}
	if w.rng.IntN(4) == 0 { // these may have to start the index's process
		w.must(checkList(w.store, w.history))
		w.must(checkSession(w.store, w.history, pick(w.rng, w.snapshots...).session))
	}
	w.must(identical(w.read(w.workspace), w.now), "after reading history:")
}

func (w *world) checkStore() {
	w.logf("check")
	found, err := w.store.Check()
	w.must(err)
	if len(found.Faults)+len(found.Mended) > 0 {
		w.must(fmt.Errorf("check found %q, and mended %q", found.Faults, found.Mended))
	}
	w.must(checkList(w.store, w.history))
}

// restore runs a rollback or an undo, first as a dry run, which must change nothing and
// foretell the real one.
func (w *world) restore(kind cow.Kind, run func(dry bool) (cow.Outcome, error)) (cow.Outcome, error) {
	dry, dryErr := run(true)
	w.must(identical(w.read(w.workspace), w.now), "after a dry run:")
	done, err := run(false)
	w.adopt(kind, done, err)
	if fmt.Sprint(dryErr) != fmt.Sprint(err) || !slices.Equal(dry.Changes, done.Changes) || dry.ID != 0 {
		w.must(fmt.Errorf("the dry run gave %d: %+v (%v)", dry.ID, dry.Changes, fmt.Sprint(dryErr)))
	}
	return done, err
}

// adopt has the plain directory take on the result of a rollback or an undo, which is for the caller to check.
func (w *world) adopt(kind cow.Kind, done cow.Outcome, err error) {
	w.logf("  gave %d: %+v, conflicts %+v, notes %+v (%v)", done.ID, done.Changes, done.Conflicts, done.Notes, err)
	// An undo never takes away what others have committed.
	spared := func(p cow.Problem) bool {
		return p.Path == ".git" && strings.Contains(p.Reason, "commit")
	}
	if len(slices.DeleteFunc(done.Problems, spared)) > 0 {
		w.must(fmt.Errorf("nothing was lost, and yet there are problems: %+v", done.Problems))
	}
	before, after := w.now, w.read(w.workspace)
	if done.ID == 0 {
		w.must(identical(after, before), "with no snapshot to take it back:")
		return
	}
	w.must(err)
	w.noteSnapshot(kind, &cow.Cause{})
	s := step{snapshot: done.ID, before: before, after: after}
	for _, c := range done.Changes {
		s.paths = append(s.paths, c.Path)
	}
	w.record(s)
	// The other names of a restored file are in the notes.
	noted := func(at string) bool {
		return slices.ContainsFunc(done.Notes, func(note cow.Problem) bool { return note.Path == at }) &&
			before[at].isFile() && len(after.names(at)) > 1
	}
	w.must(checkChanges(done.Changes, before, after.with(before, noted)))
	w.must(errors.Join(os.RemoveAll(w.plain), after.write(w.plain)))
}

func (w *world) runRollback(request cow.Rollback) (cow.Outcome, error) {
	w.logf("roll back %q to %d", request.Paths, request.Target)
	return w.restore(cow.KindRollback, func(dry bool) (cow.Outcome, error) {
		request.DryRun = dry
		return w.store.Rollback(request)
	})
}

// rollback returns the id that takes it back, or 0, as do the functions below.
func (w *world) rollback(id uint64) uint64 {
	done, err := w.runRollback(cow.Rollback{Target: id})
	w.must(err)
	if w.snapshots[id-1].raced {
		w.must(sameLooksAndLinks(w.now, w.began(id)), "after the rollback:")
	} else {
		w.must(identical(w.now, w.began(id)), "after the rollback:")
	}
	return done.ID
}

func (w *world) perhapsTakeBack(id uint64) {
	switch n := w.rng.IntN(4); {
	case id == 0:
	case n == 0:
		w.undoSnapshot(id)
	case n == 1:
		w.perhapsTakeBack(w.rollback(id))
	}
}

func (w *world) rollbackPaths(id uint64, paths []string) uint64 {
	now, then := w.now, w.began(id)
	want := now.with(then, func(at string) bool { return isUnderAny(at, paths) })
	unknown, blocked := false, false
	for _, at := range paths {
		unknown = unknown || !now[at].exists() && !then[at].exists()
		for dir := path.Dir(at); then[at].exists() && !want[dir].isDir(); dir = path.Dir(dir) {
			blocked, want[dir] = blocked || want[dir].exists(), then[dir]
		}
	}
	done, err := w.runRollback(cow.Rollback{Target: id, Paths: paths})
	if unknown && errors.Is(err, cow.ErrNoSuchPath) || blocked && errors.Is(err, cow.ErrInTheWay) {
		return 0
	}
	w.must(err)
	for _, note := range done.Notes { // names that were one file then, and still are, change together
		if len(now.names(note.Path)) > 1 && len(then.names(note.Path)) > 1 {
			want[note.Path] = then[note.Path]
		}
	}
	w.must(sameLooks(w.now, want), "after the rollback:")
	w.must(sameLooksAndLinks(w.now.only(paths), then.only(paths)), "after the rollback:")
	return done.ID
}

func (w *world) undoSnapshot(id uint64) uint64 {
	if w.snapshots[id-1].kind == cow.KindMark {
		return 0
	}
	w.logf("undo %d", id)
	return w.undo(cow.Undo{Work: cow.Only(id)}, id)
}

// undoSession passes over a session of which a part may have been pruned or taken back.
func (w *world) undoSession(session string) uint64 {
	var ids []uint64
	for _, s := range w.snapshots {
		if s.session == session {
			ids = append(ids, s.id)
		} else if len(ids) > 0 && (s.kind == cow.KindRollback || s.kind == cow.KindUndo) {
			return 0
		}
	}
	if session == "" || ids[0] < w.store.Index.FirstID() {
		return 0
	}
	w.logf("undo the session of %d", ids)
	return w.undo(cow.Undo{Work: cow.Selection{Session: session}}, ids...)
}

func (w *world) undo(request cow.Undo, ids ...uint64) uint64 {
	before := w.history
	_, exact := w.undone(ids...)
	request.Force = !exact && w.rng.IntN(3) == 0
	done, err := w.restore(cow.KindUndo, func(dry bool) (cow.Outcome, error) {
		request.DryRun = dry
		return w.store.Undo(request)
	})
	w.checkUndo(before, done, err, ids...)
	return done.ID
}

// checkUndo wants an exact result where other work has kept clear. Elsewhere it accepts a conflict,
// or a merge that leaves alone what has nothing to do with the work.
func (w *world) checkUndo(before history, done cow.Outcome, err error, ids ...uint64) {
	want, exact := before.undone(ids...)
	if !exact && errors.Is(err, cow.ErrConflict) && len(done.Conflicts) > 0 {
		return
	}
	w.must(err)
	if exact {
		want = want.with(w.now, func(at string) bool { return isUnder(at, ".git/objects") }) // an undo may leave those
		w.must(sameLooksAndLinks(w.now, want), "after the undo:")
		return
	}
	reach := before.reach(ids...)
	unrelated := before.now.with(w.now, func(at string) bool { return reach.overlaps(footprint{paths: []string{at}}) })
	w.must(sameLooks(w.now, unrelated), "after the undo:")
}
