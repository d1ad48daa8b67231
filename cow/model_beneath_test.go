package cow_test

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"parallax/cow"
	"parallax/cow/internal/past"
)

// An openWorld is one in which an outsider changes the workspace directly.
type openWorld struct {
	*world
	outsider *outsider
	occupied bool // the store watches, and the outsider may act while it is open
	careless bool // nobody waits for the baseline
}

// TestChangesBeneathTheStore is TestModel with an outsider, who acts while the store watches, while
// it is closed and after it has crashed. The baseline is current before each step, so every answer must be exact.
func TestChangesBeneathTheStore(t *testing.T) {
	eachSeed(t, 2, func(w *world) {
		o := newOpenWorld(w, 1<<20)
		for range *turnCount {
			o.turn()
		}
		w.checkAll()
	})
}

// newOpenWorld copies files of up to the given size.
func newOpenWorld(w *world, fileSize int64) *openWorld {
	o := &openWorld{world: w, outsider: w.startOutsider(), occupied: true}
	w.policy = cow.Policy{BaselineFileSize: fileSize, BaselineSize: 1 << 30}
	w.store.SetPolicy(w.policy)
	o.watch()
	w.store.Baseline.Start()
	w.store.Protect(nil)
	return o
}

func (o *openWorld) watch() {
	o.store.Watch(cow.Watch{
		Occupied:   func() bool { return true },
		Identify:   func(int) cow.Author { return cow.Author{} },
		Invalidate: func(cow.Stale) {},
		Changed:    func([]cow.Event, uint64) {},
	})
	o.must(o.store.Unwatched())
}

func (o *openWorld) turn() {
	switch n := o.rng.IntN(100); {
	case n < 6:
		o.stopFor(o.deeds(o.rng.IntN(8)))
	case n < 30 && o.occupied:
		o.meddle(o.deeds(pick(o.rng, 1, 1, 3, 8)))
	default:
		o.turnOf(o.rng.IntN(pick(o.rng, 100, 200)), func() { o.stopFor(o.deeds(0)) })
	}
}

// deeds returns the work of the outsider, which is drawn when it is due.
func (o *openWorld) deeds(count int) func() footprint {
	return func() footprint {
		deeds, aim := o.planDeeds(count)
		if o.careless { // of a file that has no copy, only its times tell, and they are coarse
			time.Sleep(past.ClockTick / 2)
		}
		o.must(o.outsider.do(deeds))
		o.must(sameLooksAndLinks(o.read(o.workspace), o.read(o.plain)), "the outsider went wrong:")
		return aim
	}
}

func (o *openWorld) protect() {
	if !o.careless {
		o.store.Protect(nil)
	}
}

// meddle runs work beside the watcher, which sees either all of it at once, or any states on the way.
func (o *openWorld) meddle(work func() footprint) {
	o.closeHandles(0)
	o.protect()
	var aim footprint
	var open uint64
	racing := o.rng.IntN(3) == 0
	o.logf("while it watches (racing %t):", racing)
	if racing {
		o.must(o.store.EndAll())
		o.noteBlurred()
		aim = work()
	} else {
		open = o.openOutside()
		o.must(o.store.Paused(func() error {
			aim = work()
			return nil
		}))
	}
	o.noteOutside(step{snapshot: open, raced: racing, footprint: aim})
}

// stopFor runs work after a closing or a crash. The next process may or may not watch, and work in the background.
func (o *openWorld) stopFor(work func() footprint) {
	crash := (o.occupied || o.careless) && o.rng.IntN(2) == 0
	if crash {
		o.closeHandles(0)
		o.protect()
		if o.careless { // a write just after a crash passes for one of the capture that it left open
			o.must(o.store.EndAll())
			o.noteBlurred()
		}
		o.must(errors.Join(o.store.Crash(), o.folder.Close()))
		o.store = nil
	}
	o.close()
	o.logf("while it is stopped (crashed %t):", crash)
	aim := work()
	o.openAfter(crash)
	o.occupied = o.rng.IntN(5) > 0
	if o.occupied {
		o.watch()
	}
	background := o.rng.IntN(2) == 0
	if background {
		o.store.Baseline.Start()
	}
	o.logf("open (occupied %t, in the background %t)", o.occupied, background)
	o.noteOutside(step{footprint: aim})
}

// noteOutside completes the step of the outsider, which belongs to s.snapshot unless another has begun.
func (o *openWorld) noteOutside(s step) {
	if o.careless && o.rng.IntN(2) == 0 {
		o.now = o.read(o.workspace)
		return
	}
	o.protect()
	if !s.raced {
		o.must(o.store.CatchUp())
	}
	first := o.lastID() + 1
	o.noteBlurred()
	if o.lastID() == first && !o.careless { // or a busy machine has made a pause in it
		// git sets the mtimes of objects, which is worth no snapshot.
		o.snapshots[first-1].blurred, o.snapshots[first-1].raced = false, s.raced || o.now[".git"].exists()
	}
	s.before, s.after = o.now, o.read(o.workspace)
	if o.lastID() >= first {
		s.snapshot = o.lastID()
	}
	o.logf("%d: outside", s.snapshot)
	if s.snapshot != 0 {
		o.record(s)
		return
	}
	if !o.careless {
		o.must(sameLooksAndLinks(s.after, s.before), "with no snapshot to take it back:")
	}
	o.now = s.after
}

// openOutside returns the snapshot that the outsider has open, or 0.
func (o *openWorld) openOutside() uint64 {
	for _, s := range o.store.Index.Unfinished() {
		if s.Kind == cow.KindOutside && s.ID <= o.lastID() {
			return s.ID
		}
	}
	return 0
}

// noteBlurred adds the snapshots of the outsider that the model has not heard of.
func (w *world) noteBlurred() {
	for id := w.lastID() + 1; id <= w.store.Index.LastID(); id++ {
		s, err := w.store.Index.Snapshot(id)
		w.must(err)
		if s.Kind != cow.KindOutside {
			return
		}
		w.snapshots = append(w.snapshots, snapshot{id: id, kind: s.Kind, began: w.now, blurred: true})
	}
}

// TestAnswersWithoutABaselineThatIsCurrent never waits for the baseline, which also leaves out the larger
// files. An answer may then be refused, but must not be wrong.
func TestAnswersWithoutABaselineThatIsCurrent(t *testing.T) {
	eachSeed(t, 1, func(w *world) {
		o := newOpenWorld(w, pick[int64](w.rng, 4096, 1<<20, 1<<20))
		o.careless, w.unheard = true, true
		for range *turnCount {
			o.carelessTurn()
		}
		o.catchUp()
		o.checkStore()
	})
}

func (o *openWorld) carelessTurn() {
	switch n, id := o.rng.IntN(100), o.someID(o.rng, o.store.Index.FirstID()); {
	case n < 6:
		o.stopFor(o.deeds(o.rng.IntN(6)))
	case n < 35 && o.occupied:
		o.meddle(o.deeds(pick(o.rng, 1, 1, 3)))
	case n < 45:
		o.store.Protect(nil)
		o.noteBlurred()
	case n < 47:
		o.sneak()
	case n < 49:
		o.logf("gc")
		o.must(errorOf(o.store.Collect(cow.Policy{}, cow.Request{Force: true})))
		o.noteBlurred()
	case n < 53:
		o.rollBackWhatIsKnown(id)
	case n < 65:
		o.askWhatIsKnown(id)
	default:
		o.change()
	}
}

// sneak writes to a file and puts its mtime back. Nothing else happens to it meanwhile, which would explain its ctime.
func (o *openWorld) sneak() {
	at := o.choose(".", entry.isRegular)
	if at == "" {
		return
	}
	work := func() footprint {
		d := deed{Verb: "sneak", Path: at, Data: o.text(len(o.now[at].contents))}
		o.logf("  beneath: %v", d)
		time.Sleep(past.ClockTick / 2)
		o.must(errors.Join(d.doIn(o.plain), o.outsider.do([]deed{d})))
		return footprint{}
	}
	o.catchUp()
	if o.occupied && o.rng.IntN(2) == 0 {
		o.meddle(work)
	} else {
		o.stopFor(work)
	}
	o.catchUp()
}

func (o *openWorld) catchUp() {
	o.must(o.store.CatchUp())
	o.noteBlurred()
}

func (o *openWorld) askWhatIsKnown(id uint64) {
	o.logf("ask about %d", id)
	for _, at := range o.began(id).paths(o.now) {
		if err := checkCat(o.store, o.history, id, at, nothing); !errors.Is(err, cow.ErrUnvouched) {
			o.must(err)
		}
	}
	o.noteBlurred()
}

// rollBackWhatIsKnown wants each path as it was, unless a problem is reported at it, above it or below it.
func (o *openWorld) rollBackWhatIsKnown(id uint64) {
	o.closeHandles(0)
	done, err := o.store.Rollback(cow.Rollback{Target: id})
	o.logf("roll back to %d gave %d: %+v, problems %+v (%v)", id, done.ID, done.Changes, done.Problems, err)
	o.must(err)
	o.noteSnapshot(cow.KindRollback, &cow.Cause{})
	var excused footprint
	for _, problem := range done.Problems {
		excused.paths = append(excused.paths, problem.Path)
	}
	then, now := o.began(id), o.read(o.workspace)
	for _, at := range now.paths(then) {
		got, want := now[at], then[at]
		same := got.contents == want.contents && got.isDir() == want.isDir() && got.exists() == want.exists()
		if !same && !excused.overlaps(footprint{paths: append(now.names(at), then.names(at)...)}) {
			o.must(fmt.Errorf("after the rollback, %s is %v, and should be %v", at, got.look, want.look))
		}
	}
	o.now = now
	o.must(errors.Join(os.RemoveAll(o.plain), now.write(o.plain)))
}
