package cow_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow"
)

var (
	firstSeed = flag.Uint64("model.seed", 1, "the first seed of the model tests")
	seedCount = flag.Uint64("model.seeds", 0, "how many seeds each model test runs, if not its usual few")
	turnCount = flag.Int("model.turns", 150, "how many turns the model tests take for each seed")
	tailCount = flag.Int("model.tail", 40, "how many of the last operations a failed model test prints")
)

// A world is a workspace with its store, a plain directory that gets the same changes, and
// the history of both. Only one goroutine at a time may use it.
type world struct {
	history
	t         *testing.T
	rng       *rand.Rand
	workspace string
	plain     string
	log       []string
	progress  atomic.Int64 // the length of the log, for other goroutines to watch

	policy   cow.Policy
	unheard  bool // any call may find changes by an outsider
	root     *os.Root
	folder   *cow.Folder
	store    *cow.Store
	reported atomic.Int64
	borrowed []*cow.Inode
	handles  []target

	actors []*actor
	strays int               // one change in so many is outside its actor's home; 0 means none
	latest map[string]uint64 // the snapshot of each cause, by key
}

// An actor is a run of commands that mostly work in one directory.
type actor struct {
	home  string
	cause *cow.Cause
}

// eachSeed runs a test in a new world for each seed.
func eachSeed(t *testing.T, usual uint64, test func(*world)) {
	defer unix.Umask(unix.Umask(0))
	if *seedCount > 0 {
		usual = *seedCount
	} else if testing.Short() {
		usual = 1
	}
	for seed := *firstSeed; seed < *firstSeed+usual; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			dir := t.TempDir()
			w := &world{
				t: t, rng: rand.New(rand.NewPCG(seed, 0)), latest: map[string]uint64{},
				workspace: filepath.Join(dir, "workspace"), plain: filepath.Join(dir, "plain"),
			}
			together(func() {
				w.setUp()
				defer w.close()
				test(w)
			})
			if t.Failed() {
				tail := w.log[max(len(w.log)-*tailCount, 0):]
				t.Logf("to repeat: -model.seed %d -model.seeds 1\nthe last operations:\n%s", seed, strings.Join(tail, "\n"))
			}
		})
	}
}

// together runs each function in a goroutine of its own, which must may end.
func together(work ...func()) {
	var group sync.WaitGroup
	for _, f := range work {
		group.Go(f)
	}
	group.Wait()
}

// must fails the test, and ends the calling goroutine.
func (w *world) must(err error, about ...any) {
	w.t.Helper()
	if err != nil {
		w.t.Error(append(about, err)...)
		runtime.Goexit()
	}
}

func (w *world) logf(format string, args ...any) {
	w.log = append(w.log, fmt.Sprintf(format, args...))
	w.progress.Add(1)
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// setUp starts with files that history has never seen, two of them linked.
func (w *world) setUp() {
	dir := entry{look: look{mode: unix.S_IFDIR | 0o755}}
	start := manifest{".": dir}
	for _, home := range []string{"x", "y", "z"} {
		w.actors = append(w.actors, &actor{home: home})
		start[home], start[home+"/d"] = dir, dir
		for _, name := range []string{"/a", "/d/a"} {
			start[home+name] = entry{look: look{mode: unix.S_IFREG | 0o644, contents: string(w.text(w.size()))}, ino: uint64(len(start))}
		}
	}
	start["x/b"] = start["x/d/a"]
	w.strays = pick(w.rng, 2, 8, 40)
	w.must(errors.Join(start.write(w.workspace), start.write(w.plain)))
	var err error
	w.root, err = os.OpenRoot(w.workspace)
	w.must(err)
	w.t.Cleanup(func() { _ = w.root.Close() })
	w.createStore()
}

func (w *world) createStore() {
	folder, err := cow.CreateFolder(w.root, "model")
	w.must(err)
	w.must(folder.Close())
	w.open()
	w.now = w.read(w.workspace)
	w.mark()
}

func (w *world) open() { w.openAfter(false) }

func (w *world) openAfter(crash bool) {
	var err error
	w.folder, err = cow.OpenFolder(w.root)
	w.must(err)
	var recovery cow.Recovery
	w.store, recovery, err = cow.Open(w.folder, cow.Options{
		Policy:   w.policy,
		Reported: w.reported.Load(),
		Erasing:  func(cow.Erasure) error { return nil },
		Report: func(closed []cow.Snapshot) error {
			for _, s := range closed {
				w.reported.Store(s.End)
			}
			return nil
		},
	})
	w.must(err)
	if recovery.Crashed && !crash {
		w.must(fmt.Errorf("an orderly stop was taken for a crash: %+v", recovery))
	}
}

func (w *world) close() {
	if store := w.store; store != nil {
		w.closeHandles(0)
		w.store = nil
		w.must(errors.Join(store.Close(), w.folder.Close()))
	}
}

func (w *world) reopen() {
	w.close()
	w.logf("reopen")
	if w.rng.IntN(2) == 0 {
		w.logf("  without the index")
		w.must(os.RemoveAll(filepath.Join(w.workspace, cow.FolderName, "chronicle", "index")))
	}
	w.open()
}

func (w *world) read(top string) manifest {
	m, err := readManifest(top)
	w.must(err)
	for path, e := range m {
		if old := w.now[path]; e.look == old.look { // manifests share the bytes that have not changed
			e.look = old.look
			m[path] = e
		}
	}
	return m
}

// noteSnapshot is called after each call that may have begun one, and before w.now moves on.
func (w *world) noteSnapshot(kind cow.Kind, cause *cow.Cause) {
	if w.unheard {
		w.noteBlurred()
	}
	switch last := w.store.Index.LastID(); last {
	case w.lastID():
	case w.lastID() + 1:
		w.snapshots = append(w.snapshots, snapshot{id: last, kind: kind, session: cause.Session, began: w.now})
		w.latest[cause.Key] = last
	default:
		w.must(fmt.Errorf("the last snapshot went from %d to %d", w.lastID(), last))
	}
}

// do makes a change in both trees, which must then be alike.
func (w *world) do(cause *cow.Cause, o op) {
	want, got := o.plain(), w.store.Change(cause, o.store)
	w.releaseBorrowed()
	w.noteSnapshot(cow.KindCommand, cause)
	s := step{snapshot: w.latest[cause.Key], before: w.now, after: w.read(w.workspace), footprint: o.aim}
	w.logf("%d: %s (%v)", s.snapshot, o.text, got)
	if (got == nil) != (want == nil) || got != nil && !errors.Is(want, got) {
		w.must(fmt.Errorf("the store answered %s, and the plain directory %s", fmt.Sprint(got), fmt.Sprint(want)))
	}
	w.must(sameLooksAndLinks(s.after, w.read(w.plain)))
	if o.moves && got == nil {
		s.from, s.to = o.aim.paths[0], o.aim.paths[1]
	}
	if s.snapshot != 0 { // a change that does nothing need not begin one
		w.record(s)
	}
}

// change lets one of the actors make a random change.
func (w *world) change() {
	a := pick(w.rng, w.actors...)
	if a.cause == nil || w.rng.IntN(4) == 0 {
		w.nextCommand(a)
	}
	home := a.home
	if w.strays > 0 && (w.rng.IntN(w.strays) == 0 || !w.now[home].isDir()) {
		home = "."
	}
	w.changeUnder(a.cause, home)
}

// nextCommand may leave the last one open, and may announce the new one before it changes anything.
func (w *world) nextCommand(a *actor) {
	key := fmt.Sprintf("%s%d", a.home, w.rng.Uint32())
	next := &cow.Cause{Key: key, Command: key, Session: "session of " + key}
	if a.cause != nil && w.rng.IntN(3) > 0 {
		next.Session = a.cause.Session
	}
	if a.cause != nil && w.rng.IntN(2) == 0 {
		w.must(w.store.End(a.cause))
	}
	a.cause = next
	if w.rng.IntN(4) == 0 {
		w.must(errorOf(w.store.Begin(next)))
		w.noteSnapshot(cow.KindCommand, next)
		w.logf("%d: begin", w.lastID())
	}
}

func (w *world) mark() {
	w.must(errorOf(w.store.Mark(cow.Cause{}, "")))
	w.noteSnapshot(cow.KindMark, &cow.Cause{})
	w.logf("%d: mark", w.lastID())
}

// collect packs all that it can, and sometimes prunes the oldest snapshots.
func (w *world) collect() {
	var policy cow.Policy
	if w.rng.IntN(3) == 0 {
		policy.MaxSnapshots = max(10, int(w.lastID()-w.store.Index.FirstID())-w.rng.IntN(6))
	}
	if w.rng.IntN(2) == 0 {
		w.closeHandles(0)
	}
	first := w.store.Index.FirstID()
	done, err := w.store.Collect(policy, cow.Request{Force: true})
	w.logf("gc to %d snapshots: pruned %d, packed %d", policy.MaxSnapshots, done.Pruned, done.Packed)
	w.must(err)
	if policy.MaxSnapshots > 0 {
		first = uint64(max(int(first), int(w.lastID())+1-policy.MaxSnapshots))
	}
	if got := w.store.Index.FirstID(); got != first || done.Dropped+done.Evicted > 0 {
		w.must(fmt.Errorf("gc left history from %d on, and should have from %d: %+v", got, first, done))
	}
}

// someID returns a snapshot that has not been pruned, more often a recent one.
func (h history) someID(rng *rand.Rand, first uint64) uint64 {
	count := h.lastID() + 1 - first
	for {
		id := h.lastID() - rng.Uint64N(pick(rng, min(count, 5), count))
		if !h.snapshots[id-1].blurred {
			return id
		}
	}
}

// somePath returns one that exists, or has at some time.
func (h history) somePath(rng *rand.Rand) string {
	return pick(rng, h.now.paths(pick(rng, h.snapshots...).began, h.began(1))[1:]...)
}
