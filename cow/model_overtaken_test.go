package cow_test

import (
	"cmp"
	"errors"
	"os"
	"path"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow"
)

// TestChangesBetweenAnUndoAndItsPlan makes changes just when a plan is ready. The result must
// be that of an undo which came after them.
func TestChangesBetweenAnUndoAndItsPlan(t *testing.T) {
	eachSeed(t, 2, func(w *world) {
		for range *turnCount / 5 {
			for range 3 {
				w.change()
			}
			if id := w.lastID() - w.rng.Uint64N(min(w.lastID(), 3)); w.snapshots[id-1].kind != cow.KindMark {
				w.undoOvertaken(id)
			}
		}
		w.checkStore()
		w.rollback(1)
	})
}

func (w *world) undoOvertaken(id uint64) {
	w.logf("undo %d, with changes after its planning", id)
	plans, planned := 0, len(w.steps)
	done, err := w.store.Undo(cow.Undo{Work: cow.Only(id), Vet: func(changes []cow.Change) error {
		plans++
		for i := 0; plans == 1 && i < 2; i++ {
			if len(changes) > 0 && w.rng.IntN(3) == 0 {
				w.changeNear(pick(w.rng, changes...).Path)
			} else {
				w.change()
			}
		}
		return nil
	}})
	before := w.history
	w.adopt(cow.KindUndo, done, err)
	if done.ID == 0 && err == nil { // there was nothing to do when it was planned
		return
	}
	w.checkUndo(before, done, err, id)
	for _, s := range before.steps[planned:] {
		changed := func(at string) bool { return s.before[at].look != s.after[at].look }
		if plans == 1 {
			w.must(sameLooks(w.now, w.now.with(before.now, changed)), "a plan that is older than a change has undone it:")
		}
	}
}

// changeNear aims at a path itself, at another name of its file, or at its directory.
func (w *world) changeNear(at string) {
	cause := &cow.Cause{Key: "near"}
	switch e, n := w.now[at], w.rng.IntN(3); {
	case e.isRegular() && n > 0:
		w.do(cause, pick(w.rng, w.write, w.append, w.chmod, w.xattr)(w.target(pick(w.rng, w.now.names(at)...))))
	case e.isDir() && n > 0:
		w.changeUnder(cause, at)
	case !e.exists() && n > 0 && w.now[path.Dir(at)].isDir():
		w.create(cause, at, w.size())
	default:
		w.changeUnder(cause, path.Dir(at))
	}
}

// TestRollbacksBesideAWriter has a writer meet a rollback at any point. The model cannot tell
// which changes came first, so it asks history what the rollback found, and what it left.
func TestRollbacksBesideAWriter(t *testing.T) {
	eachSeed(t, 2, func(w *world) {
		for range *turnCount / 15 {
			w.mark()
			request := cow.Rollback{Target: w.lastID(), Paths: pick(w.rng, nil, []string{"x"}, []string{"y", "z"})}
			for range 8 {
				w.change()
			}
			w.mark()
			end := w.lastID()
			done := w.rollBackBesideWriter(request)
			w.mark()
			if done.ID != 0 {
				w.checkAround(done, request)
			}
			w.rollback(pick(w.rng, end, request.Target))
		}
		w.checkStore()
	})
}

func (w *world) rollBackBesideWriter(request cow.Rollback) (done cow.Outcome) {
	var ops []op
	for len(ops) < 6 {
		at, other, vacant := w.choose(".", entry.exists), w.choose(".", entry.exists), w.vacant(pick(w.rng, "x", "y", "z", "."))
		switch n := w.rng.IntN(8); {
		case at == "" || n == 0 && vacant != "":
			ops = append(ops, w.make(cmp.Or(vacant, "a"), cow.Spec{Mode: unix.S_IFREG | 0o644}))
		case n == 1:
			ops = append(ops, w.remove(at))
		case n == 2 && vacant != "":
			ops = append(ops, w.rename(at, vacant, unix.RENAME_NOREPLACE))
		case n == 3 && !isUnder(at, other) && !isUnder(other, at):
			ops = append(ops, w.rename(at, other, unix.RENAME_EXCHANGE))
		case w.now[at].isRegular():
			ops = append(ops, pick(w.rng, w.write, w.overwrite, w.truncate, w.chmod)(w.target(at)))
		}
	}
	pause := time.Duration(w.rng.IntN(300)) * time.Microsecond
	var err error
	together(func() { done, err = w.store.Rollback(request) }, func() {
		for _, o := range ops {
			time.Sleep(pause)
			err := w.store.Change(&cow.Cause{Key: "beside"}, o.store)
			w.logf("beside the rollback: %s (%v)", o.text, err)
			if !errors.As(err, new(unix.Errno)) { // the rollback may have taken away what it is aimed at
				w.must(err)
			}
		}
	})
	w.logf("roll back %q to %d gave %d: %+v (%v)", request.Paths, request.Target, done.ID, done.Changes, err)
	w.releaseBorrowed()
	if !errors.Is(err, cow.ErrNoSuchPath) {
		w.must(err)
	}
	for id := w.lastID() + 1; id <= w.store.Index.LastID(); id++ {
		s, err := w.store.Index.Snapshot(id)
		w.must(err)
		w.snapshots = append(w.snapshots, snapshot{id: id, kind: s.Kind})
	}
	w.now = w.read(w.workspace)
	w.must(errors.Join(os.RemoveAll(w.plain), w.now.write(w.plain)))
	return done
}

func (w *world) checkAround(done cow.Outcome, request cow.Rollback) {
	var trees [2]manifest
	for i := range trees {
		w.must(errorOf(w.runRollback(cow.Rollback{Target: done.ID + uint64(i)})))
		trees[i] = w.now
	}
	found, left, then := trees[0], trees[1], w.began(request.Target)
	if len(request.Paths) == 0 {
		w.must(identical(left, then), "just after the rollback:")
		return
	}
	want := found.with(then, func(at string) bool {
		return isUnderAny(at, request.Paths) || slices.ContainsFunc(done.Notes, func(note cow.Problem) bool { return note.Path == at })
	})
	w.must(sameLooks(left, want), "just after the rollback:")
}
