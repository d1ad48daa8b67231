package cow_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow"
)

var patience = flag.Duration("model.patience", 20*time.Millisecond, "how long a reader's callback waits for a writer that makes no progress")

// largeSize is more than history reads of a file at once, so that a writer can come between two pieces.
const largeSize = 1<<20 + 9000

// A race is a world in which readers run beside writers.
type race struct {
	*world
	mu      sync.Mutex // guards the world, and is held for the whole of each change
	past    history    // up to the start of the race, so all of its snapshots are closed
	quiet   uint64     // a snapshot whose files no writer touches
	writers sync.WaitGroup

	released, overtook atomic.Int64
}

// TestReadersBesideWriters wants every answer exactly right, whatever happens while it is
// worked out. The seed fixes the history that is read, but not the order of the goroutines.
func TestReadersBesideWriters(t *testing.T) {
	eachSeed(t, 2, func(w *world) {
		r := newRace(w)
		reader := func(seed uint64) func() {
			return func() { r.read(rand.New(rand.NewPCG(seed, 1))) }
		}
		together(reader(w.rng.Uint64()), reader(w.rng.Uint64()))
		r.writers.Wait()
		w.t.Logf("of %d writers released by a callback, %d finished inside it", r.released.Load(), r.overtook.Load())
		if !w.t.Failed() {
			w.checkStore()
			w.rollback(w.store.Index.FirstID())
		}
	})
}

func newRace(w *world) *race {
	setup := &cow.Cause{Key: "setup"}
	w.create(setup, "y/large", largeSize)
	w.mark()
	for range *turnCount / 3 {
		w.change()
	}
	w.mark()
	w.strays = 0
	w.do(setup, w.make("quiet", cow.Spec{Mode: unix.S_IFDIR | 0o755}))
	w.create(setup, "quiet/kept", 9000)
	w.create(setup, "quiet/deleted", 9000)
	w.mark()
	w.do(setup, w.overwrite(w.target("quiet/kept")))
	w.do(setup, w.remove("quiet/deleted"))
	w.create(setup, "quiet/new", 70)
	w.mark()
	w.store.StartBackgroundWork(func(cow.Pressure) {})
	return &race{world: w, past: w.history, quiet: w.lastID() - 1}
}

// current returns the history with every change that the store has made so far.
func (r *race) current() history {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history
}

// write starts a writer, and returns a channel that is closed when it is done.
func (r *race) write(work func()) <-chan struct{} {
	done := make(chan struct{})
	r.writers.Go(func() {
		defer close(done)
		r.mu.Lock()
		defer r.mu.Unlock()
		if !r.t.Failed() {
			work()
		}
	})
	return done
}

// await gives up on a writer that has stalled, since a reader may hold a lock that it needs.
func (r *race) await(done <-chan struct{}) (finished bool) {
	for seen := int64(-1); seen != r.progress.Load(); {
		seen = r.progress.Load()
		select {
		case <-done:
			return true
		case <-time.After(*patience):
		}
	}
	return false
}

// ambush returns a reader's callback. At one of its first calls, it sets a writer on the file
// that is being read, as some snapshots knew it, and on another. A collection may follow.
func (r *race) ambush(rng *rand.Rand, calls int, ids ...uint64) func(path string) {
	skip, collects := rng.IntN(calls), rng.IntN(3) == 0
	return func(at string) {
		skip--
		if skip != -1 {
			return
		}
		r.released.Add(1)
		done := r.write(func() {
			for _, id := range ids {
				r.ruin(r.began(id)[at], at)
			}
			other := pick(r.rng, r.began(ids[0]).paths()...)
			r.ruin(r.began(ids[0])[other], other)
		})
		if r.await(done) {
			r.overtook.Add(1)
		}
		if collects {
			r.await(r.write(r.collect))
		}
	}
}

// ruin takes a few steps against a file that was once at a path, wherever it is by now.
func (r *race) ruin(old entry, at string) {
	cause := &cow.Cause{Key: "ruin"}
	for range 1 + r.rng.IntN(3) {
		if names := r.now.namesOf(old.ino); old.isFile() && len(names) > 0 {
			at = names[0]
		}
		dir, elsewhere := path.Dir(at), fmt.Sprint("moved", len(r.steps))
		switch e, n := r.now[at], r.rng.IntN(12); {
		case at == "." || isUnder(at, "quiet"):
		case !e.exists() || n == 0: // which takes deleted files out of the store, and patches them
			r.rollback(max(r.past.lastID(), r.store.Index.FirstID()))
		case n < 6 && e.isRegular():
			r.do(cause, pick(r.rng, r.overwrite, r.overwrite, r.truncate, r.punch, r.chmod, r.xattr)(r.target(at)))
		case n < 8 && e.isRegular():
			r.openHandle(at)
			r.do(cause, r.remove(at))
			r.do(cause, r.writeAt(r.handles[len(r.handles)-1].under(r.now), r.text(len(e.contents)+1), 0))
		case n < 9 && dir != ".":
			r.do(cause, r.rename(dir, elsewhere, 0))
		case n < 11:
			r.do(cause, r.rename(at, elsewhere, 0))
			r.create(cause, at, r.size())
		default:
			r.removeAll(cause, at)
		}
	}
}

// churn is the work that goes on at any point of a read, and not only in its callback.
func (r *race) churn() {
	for range 3 {
		r.change()
	}
	switch r.rng.IntN(12) {
	case 0:
		r.collect()
	case 1:
		r.mark()
	}
}

func (r *race) read(rng *rand.Rand) {
	for i := 0; i < *turnCount/4 && !r.t.Failed(); i++ {
		h := r.current()
		first := r.store.Index.FirstID()
		if first <= r.past.lastID() && rng.IntN(4) > 0 {
			h.snapshots = r.past.snapshots
		}
		id, other := h.someID(rng, min(first, h.lastID())), h.someID(rng, min(first, h.lastID()))
		churned := r.write(r.churn)
		if rng.IntN(2) == 0 {
			time.Sleep(time.Duration(rng.IntN(500)) * time.Microsecond)
		}
		err := r.ask(rng, id, other)
		// The only fair refusal is for history that has really gone.
		if !errors.Is(err, cow.ErrPruned) || min(id, other, r.quiet) >= r.store.Index.FirstID() {
			r.must(err)
		}
		<-churned
	}
}

func (r *race) ask(rng *rand.Rand, id, other uint64) error {
	h := r.past
	if max(id, other) > h.lastID() || rng.IntN(4) == 0 {
		h = r.current()
	}
	at := pick(rng, h.began(id).paths()...)
	switch rng.IntN(12) {
	case 0, 1, 2:
		if large := h.began(id).where(func(e entry) bool { return len(e.contents) > 1<<20 }); len(large) > 0 {
			at = pick(rng, at, large[0], large[0])
		}
		ambush := r.ambush(rng, 1, id)
		return checkCat(r.store, h, id, at, func() { ambush(at) })
	case 3, 4, 5:
		return checkDiff(r.store, h, cow.Comparison{From: id, To: other}, r.ambush(rng, 5, id, other))
	case 6, 7:
		if id < r.past.lastID() { // a later one may be open
			return checkShow(r.store, h, id, r.ambush(rng, 2, id, id+1))
		}
		return checkList(r.store, h)
	case 8:
		return r.checkDiffWithNow(id, r.ambush(rng, 5, id))
	case 9:
		return r.checkDryRollback(id)
	case 10:
		return r.checkDryUndo(r.ambush(rng, 1, id), at)
	}
	return errors.Join(checkList(r.store, h), checkTouching(r.store, r.current(), at, r.current))
}

// atSomeMoment runs a read of the present, whose answer must fit one of the trees that there were meanwhile.
func (r *race) atSomeMoment(read func() error, fits func(now manifest) error) error {
	start := r.current()
	if err := read(); err != nil {
		return err
	}
	var misfits []error
	for _, now := range r.current().statesSince(start) {
		misfits = append(misfits, fits(now))
	}
	if slices.Contains(misfits, nil) {
		return nil
	}
	return fmt.Errorf("the answer fits no moment: %w", errors.Join(misfits...))
}

func (r *race) checkDiffWithNow(id uint64, meanwhile func(string)) error {
	var differences []difference
	then := r.current().began(id)
	return r.atSomeMoment(func() (err error) {
		differences, err = compare(r.store, cow.Comparison{From: id, To: cow.Now}, meanwhile)
		return err
	}, func(now manifest) error { return explain(differences, then, now) })
}

func (r *race) checkDryRollback(id uint64) error {
	var plan cow.Outcome
	then, request := r.current().began(id), cow.Rollback{Target: id}
	request.DryRun = true
	return r.atSomeMoment(func() (err error) {
		plan, err = r.store.Rollback(request)
		if err == nil && len(plan.Problems) > 0 {
			err = fmt.Errorf("a dry run back to %d has the problems %+v", id, plan.Problems)
		}
		return err
	}, func(now manifest) error { return checkChanges(plan.Changes, now, then) })
}

func (r *race) checkDryUndo(meanwhile func(string), at string) error {
	request := cow.Undo{Work: cow.Only(r.quiet), Vet: func([]cow.Change) error {
		meanwhile(at)
		return nil
	}}
	request.DryRun = true
	plan, err := r.store.Undo(request)
	want := []cow.Change{{Path: "quiet/deleted", Effect: cow.Restored}, {Path: "quiet/kept", Effect: cow.Modified}, {Path: "quiet/new", Effect: cow.Removed}}
	if err == nil && (!slices.Equal(plan.Changes, want) || len(plan.Problems)+len(plan.Conflicts) > 0) {
		err = fmt.Errorf("a dry undo of %d gave %+v, %+v and %+v", r.quiet, plan.Changes, plan.Problems, plan.Conflicts)
	}
	return err
}

// TestALargeFileChangesWhileItIsRead tries every pairing of where the old bytes lie with what
// a writer can do to them, just when a reader has had the first piece.
func TestALargeFileChangesWhileItIsRead(t *testing.T) {
	const at = "dir/large"
	cause := &cow.Cause{Key: "writer"}
	states := []func(*world){
		func(w *world) { w.do(cause, w.append(w.target(at))) },
		func(w *world) { w.do(cause, w.writeAt(w.target(at), w.text(70), largeSize-70)) },
		func(w *world) { w.do(cause, w.remove(at)) },
	}
	attacks := []func(w *world, file target){
		func(w *world, file target) { w.do(cause, w.writeAt(file, w.text(5000), largeSize-5000)) },
		func(w *world, file target) { w.do(cause, w.truncate(file)) },
		func(w *world, _ target) { w.removeAll(cause, "dir") },
		func(w *world, _ target) { w.do(cause, w.rename("dir", "x", unix.RENAME_EXCHANGE)) },
		func(w *world, _ target) { w.rollback(w.store.Index.FirstID()) },
		func(w *world, _ target) { // which takes a deleted file out of the store again
			w.rollback(w.lastID() - 1)
			w.do(cause, w.overwrite(w.target(at)))
		},
	}
	eachSeed(t, 1, func(w *world) {
		r := &race{world: w}
		for i := 0; i < len(states)*len(attacks) && !w.t.Failed(); i++ {
			state, attack := states[i%len(states)], attacks[i/len(states)]
			w.mark()
			start := w.lastID()
			w.do(cause, w.make("dir", cow.Spec{Mode: unix.S_IFDIR | 0o755}))
			w.create(cause, at, largeSize)
			w.openHandle(at)
			w.mark()
			state(w)
			w.mark()
			r.readUnderAttack(at, func() { attack(w, w.handles[0].under(w.now)) })
			w.rollback(start)
		}
	})
}

// readUnderAttack reads a file as it was before the last command, by Cat and by Compare at
// once, or in turn if they exclude each other. The attack is followed by a collection.
func (r *race) readUnderAttack(at string, attack func()) {
	h, id := r.history, r.lastID()-1
	var arrived atomic.Int32
	var release sync.Once
	done, both := make(chan struct{}), make(chan struct{})
	atCall := func(call int) func(string) {
		return func(string) {
			call--
			if call != 0 {
				return
			}
			if arrived.Add(1) == 2 {
				close(both)
			}
			r.await(both)
			release.Do(func() {
				r.write(func() {
					defer close(done)
					attack()
					r.closeHandles(0)
					r.must(errorOf(r.store.Collect(cow.Policy{}, cow.Request{})))
				})
			})
			r.await(done)
		}
	}
	cat := atCall(1)
	together(
		func() { r.must(checkCat(r.store, h, id, at, func() { cat(at) })) },
		func() { r.must(checkShow(r.store, h, id, atCall(2))) },
	)
	r.writers.Wait()
}
