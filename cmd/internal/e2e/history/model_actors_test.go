package history

import (
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
	"parallax/cmd/internal/e2e/opgen"
	"parallax/cmd/internal/e2e/worker"
)

const (
	// pause is how long a command must be idle for its snapshot to end.
	pause = 2 * time.Second

	steadyFile = "steady"
)

// actor is one command of the model: a process on the mount and its counterpart on
// the plain directory.
type actor struct {
	project, plain *harness.Worker
	held           opgen.Held
	hasSnapshot    bool // since the last mark or rollback
}

func (m *model) newActor() *actor {
	a := &actor{project: m.w.Worker(), held: opgen.Held{}}
	if m.compared {
		a.plain = m.w.WorkerIn(m.w.Plain)
	}
	return a
}

func (a *actor) stop() {
	a.project.Stop()
	if a.plain != nil {
		a.plain.Stop()
	}
}

func (m *model) anyActor() *actor { return m.actors[m.rng.IntN(len(m.actors))] }

func (m *model) everyone() []*actor {
	if m.steady == nil {
		return m.actors
	}
	return append(slices.Clone(m.actors), m.steady)
}

func (m *model) replaceActors() {
	for _, a := range m.everyone() {
		a.stop()
	}
	m.actors = []*actor{m.newActor(), m.newActor(), m.newActor()}
	m.steady = m.newActor()
	m.do(m.steady, worker.Op{Kind: worker.Open, Path: steadyFile, Flags: unix.O_RDWR, Slot: 1})
}

func (m *model) closeSnapshots() {
	for _, a := range m.everyone() {
		a.hasSnapshot = false
	}
}

// populate gives both trees a past that history knows nothing of.
func (m *model) populate() {
	a := m.newActor()
	defer a.stop()
	file := func(path string, mode uint32, size int) worker.Op {
		return worker.Op{Kind: worker.Open, Path: path, Flags: unix.O_CREAT | unix.O_WRONLY, Mode: mode, Data: opgen.Bytes(m.rng, size)}
	}
	for _, op := range []worker.Op{
		{Kind: worker.Mkdir, Path: "a", Mode: 0o755},
		{Kind: worker.Mkdir, Path: "a/b", Mode: 0o755},
		{Kind: worker.Mkdir, Path: "empty", Mode: 0o755},
		{Kind: worker.Mkdir, Path: "sealed", Mode: 0o755},
		file("large", 0o644, 70*harness.Block+17),
		file("a/small", 0o600, 100),
		file("a/nothing", 0o644, 0),
		file("a/b/blocks", 0o755, 5*harness.Block),
		file("a/write-only", 0o200, 2*harness.Block+1),
		file("sealed/read-only", 0o444, harness.Block),
		file("sparse", 0o644, harness.Block),
		{Kind: worker.Write, Path: "sparse", Off: 17 * harness.Block, Data: opgen.Bytes(m.rng, 300)},
		{Kind: worker.Truncate, Path: "sparse", Len: 66 * harness.Block},
		{Kind: worker.Link, Path: "a/b/blocks", To: "hardlink"},
		{Kind: worker.Link, Path: "a/b/blocks", To: "a/b/triplet"},
		{Kind: worker.Link, Path: "a/small", To: "sealed/small"},
		{Kind: worker.Symlink, Path: "link", To: "a/b"},
		{Kind: worker.Mknod, Path: "a/fifo", Mode: unix.S_IFIFO | 0o644},
		{Kind: worker.SetXattr, Path: "large", Name: "user.a", Data: []byte("old")},
		{Kind: worker.SetXattr, Path: "a/b", Name: "user.b", Data: []byte("old")},
		{Kind: worker.Chmod, Path: "sealed", Mode: 0o555},
		file(steadyFile, 0o644, 3*harness.Block),
	} {
		if result := m.do(a, op); result.Errno != 0 {
			m.t.Fatalf("%v: %v", op, result)
		}
	}
}

// do performs one operation, and on the plain directory too while that is in step.
func (m *model) do(a *actor, op worker.Op) worker.Result {
	got := a.project.Do(op)
	m.record(a, op, got)
	if m.compared {
		if want := a.plain.Do(op); got != want {
			m.t.Fatalf("%v: %v, but on a plain directory: %v", op, got, want)
		}
	}
	return got
}

// faults are the errors that no state of the tree explains.
var faults = []syscall.Errno{
	unix.EIO, unix.ESTALE, unix.ENOTCONN, unix.ECONNABORTED, unix.EMFILE, unix.ENFILE,
	unix.ENOSYS, unix.EXDEV, unix.EINTR, unix.EAGAIN, unix.EBUSY, unix.ECHILD,
}

func (m *model) record(a *actor, op worker.Op, result worker.Result) {
	m.note("%s: %v: %v", a.project.Name, op, result)
	m.done++
	if result.Errno != 0 {
		m.refused++
	}
	if slices.Contains(faults, result.Errno) {
		m.t.Fatalf("%v: %v", op, result)
	}
}

// work performs about n operations, one process at a time.
func (m *model) work(n int) {
	for end := m.done + n; m.done < end; {
		m.burst(m.anyActor())
		if m.rng.IntN(3) == 0 {
			m.perform(m.steady, []worker.Op{m.rewriteBlock()})
		}
		switch roll := m.rng.IntN(100); {
		case roll < 12:
			m.mark()
		case roll < 24:
			i := m.rng.IntN(len(m.actors))
			m.actors[i].stop()
			m.actors[i] = m.newActor()
		case roll < 26:
			m.unmount()
			m.mount()
		}
	}
}

func (m *model) rewriteBlock() worker.Op {
	return worker.Op{Kind: worker.Write, Slot: 1, Off: harness.Block, Data: opgen.Bytes(m.rng, harness.Block)}
}

// burst has one actor take a few steps with nobody looking in between. A store
// to a mapping runs on its own: the kernel writes it back under no process, so it
// may begin a snapshot of its own.
func (m *model) burst(a *actor) {
	var ops []worker.Op
	for range 1 + m.rng.IntN(8) {
		step := m.gen.Step(a.held)
		if step[0].Kind == worker.Store {
			m.perform(a, ops)
			ops = step
			break
		}
		ops = append(ops, step...)
	}
	m.perform(a, ops)
}

// perform does ops, and works out the moment of each snapshot that they began.
func (m *model) perform(a *actor, ops []worker.Op) {
	if len(ops) == 0 {
		return
	}
	before, start := m.now, time.Now()
	for _, op := range ops {
		m.do(a, op)
	}
	stalled := time.Since(start) > pause/2
	m.now = m.observe()

	mapped := ops[0].Kind == worker.Store
	for i, s := range m.w.Log(m.newest) {
		m.note("  began snapshot %d", s.ID)
		own := strings.Contains(s.Command, a.project.Name)
		if s.Kind != "command" || !mapped && (!own || i > 0 && !stalled) {
			m.t.Fatalf("one burst of %s began %+v, as number %d", a.project.Name, s, i+1)
		}
		// A snapshot begins just before the first change. That is the first of
		// this burst, unless the machine stalled for as long as a pause.
		if i == 0 && !stalled {
			m.began(s.ID, before, false)
		} else {
			m.began(s.ID, &moment{}, false)
		}
		a.hasSnapshot = a.hasSnapshot || own
	}
	if diff := manifest.Diff(before.seen, m.now.seen); diff != "" && !mapped && !a.hasSnapshot {
		m.t.Fatalf("%s has no snapshot, yet it made these changes:\n%s", a.project.Name, diff)
	}
}

// race lets every actor loose on the same names at once, n operations each.
// Nothing predicts the outcome, but it must be the same beneath the mount, and
// possible to leave and to come back to.
func (m *model) race(n int) {
	before := m.mark()
	actors := m.everyone()
	scripts := make([][]worker.Op, len(actors))
	for done := 0; done < n; done++ {
		// In turns, so that the actors aim at what the others have just touched.
		for i, a := range actors {
			if a == m.steady {
				scripts[i] = append(scripts[i], m.rewriteBlock())
			} else if len(scripts[i]) <= done {
				scripts[i] = append(scripts[i], m.gen.Step(a.held)...)
			}
		}
	}

	m.note("all at once:")
	results := make([][]worker.Result, len(actors))
	var wg sync.WaitGroup
	for i, a := range actors {
		wg.Go(func() {
			for _, op := range scripts[i] {
				results[i] = append(results[i], a.project.Do(op))
			}
		})
	}
	wg.Wait()
	for i, a := range actors {
		for j, op := range scripts[i] {
			m.record(a, op, results[i][j])
		}
	}

	m.now = m.observe()
	for _, s := range m.w.Log(m.newest) {
		m.note("  began snapshot %d", s.ID)
		m.began(s.ID, &moment{}, false)
	}
	after := m.mark()
	m.rollback(before)
	m.rollback(after)
}
