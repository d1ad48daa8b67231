package history

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
	"parallax/cmd/internal/e2e/opgen"
)

var (
	modelSeed  = flag.Uint64("model.seed", 1, "the first seed of the model test")
	modelSeeds = flag.Uint64("model.seeds", 1, "how many seeds each variant of the model test runs")
	modelOps   = flag.Int("model.ops", 250, "operations for each seed, compared with a plain directory")
)

// TestModel checks the mount against two oracles. For operations, it is a plain
// directory that gets the same ones. For rollbacks, it is the manifest that the
// mount itself showed when the snapshot began.
func TestModel(t *testing.T) {
	variants := []struct {
		name    string
		prepare func(*harness.Workspace)
	}{
		{"default", func(*harness.Workspace) {}},
		{"tiny-cache", func(w *harness.Workspace) { w.FileLimit = 64 }},
		{"strict", useStrictDurability},
	}
	for stream, variant := range variants {
		t.Run(variant.name, func(t *testing.T) {
			for seed := *modelSeed; seed < *modelSeed+*modelSeeds; seed++ {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					m := newModel(t, seed, uint64(stream))
					m.populate()
					variant.prepare(m.w)
					m.run(*modelOps)
				})
			}
		})
	}
}

func useStrictDurability(w *harness.Workspace) {
	w.Mount()
	w.Unmount()
	w.Check(os.WriteFile(w.Path(manifest.Store+"/config.yaml"), []byte("chronicle:\n  durability: strict\n"), 0o600))
}

func (m *model) run(ops int) {
	m.mount()
	m.now = m.observe()
	m.mark()
	m.work(ops * 2 / 3)

	// History goes on from a restored tree. Descriptors are dropped, since a
	// rollback need not bring a file back as the same inode.
	tip := m.mark()
	m.makeRollbacks(len(m.pending) / 2)
	m.rollback(tip)
	m.replaceActors()
	m.work(ops / 3)

	m.compared = false
	m.race(ops / 4)
	for n := len(m.pending) / 2; n > 0; n-- {
		m.makeRollbacks(1)
		if m.routes.IntN(6) == 0 {
			m.burst(m.anyActor())
		}
		if m.routes.IntN(12) == 0 {
			m.collect()
		}
		if m.routes.IntN(3) == 0 && len(m.pending) > 0 {
			waiting := len(m.pending)
			m.undoAny(m.pending[m.routes.IntN(waiting)].to)
			m.pending = m.pending[:min(len(m.pending), waiting+1)]
		}
	}

	m.unmount()
	m.collect()
	m.makeRollbacks(min(len(m.pending)/3, ops/40))
	m.mount()
	for len(m.pending) > 0 {
		m.makeRollbacks(1)
	}
	m.unmount()
	m.w.Run("check")
	m.t.Logf("%d operations, %d of them refused; %d snapshots; %d rollbacks", m.done, m.refused, len(m.moments), m.rollbacks)
}

// moment is a state of the tree.
type moment struct {
	// seen is what the project showed. It is nil for a snapshot that began
	// while nobody could look, until the first rollback to it.
	seen manifest.Manifest
	// hidden, if not nil, has the contents that modes keep out of seen.
	hidden manifest.Manifest
}

// model is one seed's run.
type model struct {
	t *testing.T
	w *harness.Workspace

	// Which snapshots exist depends on timing, so choices among them have their
	// own source, and the seed alone decides the compared operations.
	rng, routes *rand.Rand
	gen         *opgen.Generator

	actors   []*actor
	steady   *actor // rewrites one block through one descriptor
	mounted  bool
	compared bool // the plain directory still gets every operation

	now     *moment
	moments map[harness.ID]*moment
	newest  harness.ID
	pending []pendingRollback

	trace                    []string
	done, refused, rollbacks int
}

func newModel(t *testing.T, seed, stream uint64) *model {
	m := &model{
		t:        t,
		w:        harness.New(t),
		rng:      rand.New(rand.NewPCG(seed, stream)),
		routes:   rand.New(rand.NewPCG(seed, ^stream)),
		compared: true,
		moments:  map[harness.ID]*moment{},
	}
	m.gen = opgen.New(m.rng)
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		recent := m.trace
		if !testing.Verbose() {
			recent = recent[max(0, len(recent)-60):]
		}
		t.Logf("the last %d of %d events (-v shows all):\n%s", len(recent), len(m.trace), strings.Join(recent, "\n"))
		t.Logf("to repeat, as uid %d: -run '%s$' -model.seed %d -model.ops %d", os.Geteuid(), t.Name(), seed, *modelOps)
	})
	return m
}

func (m *model) note(format string, args ...any) {
	m.trace = append(m.trace, fmt.Sprintf(format, args...))
}

func (m *model) mount() {
	m.note("mount")
	m.w.Mount()
	m.mounted = true
	if m.now != nil {
		m.w.Expect("after mounting", m.now.seen)
	}
	m.replaceActors()
}

func (m *model) unmount() {
	m.note("unmount")
	m.w.Unmount()
	m.mounted = false
	m.w.Expect("after unmounting", m.now.seen)
}

// observe returns the present moment, having checked it against the plain
// directory if that is still in step.
func (m *model) observe() *moment {
	now := &moment{seen: m.w.Manifest()}
	if m.compared {
		plain := m.w.ManifestOf(m.w.Plain)
		m.w.Same("compared with a plain directory", plain.WithoutTimes(), now.seen.WithoutTimes())
		if !plain.Complete() {
			hidden, err := manifest.TakeForced(m.w.Plain)
			m.w.Check(err)
			now.hidden = hidden.WithoutTimes()
		}
	}
	m.gen.See(now.seen)
	return now
}

// pendingRollback is a rollback still to be made.
type pendingRollback struct {
	to   harness.ID
	undo bool // to is itself a rollback
}

// began records a snapshot and the moment at which it began.
func (m *model) began(id harness.ID, at *moment, undo bool) {
	if id <= m.newest {
		m.t.Fatalf("snapshot %d follows %d", id, m.newest)
	}
	m.newest, m.moments[id] = id, at
	m.pending = append(m.pending, pendingRollback{id, undo})
}

func (m *model) mark() harness.ID {
	id := m.w.Mark()
	m.note("mark %d", id)
	m.began(id, m.now, false)
	m.closeSnapshots()
	return id
}

// makeRollbacks makes n of the pending rollbacks, in random order. Each adds its own
// undoing to them, though that adds its own only sometimes, so that they end.
func (m *model) makeRollbacks(n int) {
	for ; n > 0 && len(m.pending) > 0; n-- {
		i := m.routes.IntN(len(m.pending))
		next := m.pending[i]
		m.pending = slices.Delete(m.pending, i, i+1)
		if m.routes.IntN(3) == 0 {
			m.read(next.to)
		}
		if m.rollback(next.to) != 0 && next.undo && m.routes.IntN(5) != 0 {
			m.pending = m.pending[:len(m.pending)-1]
		}
	}
}

// rollback checks one rollback, and returns the id that takes it back. That id
// is then the last of the pending rollbacks.
func (m *model) rollback(id harness.ID) harness.ID {
	m.note("rollback to %d", id)
	m.rollbacks++
	from, to := m.now, m.moments[id]
	undo := m.w.Rollback(id).ID

	if to.seen == nil {
		// Nothing says what it should be, but it must be the same next time.
		to.seen = m.w.Manifest()
		m.pending = append(m.pending, pendingRollback{to: id})
	}
	m.w.Expect(fmt.Sprintf("after the rollback to %d", id), to.seen)
	m.now = to
	m.gen.See(to.seen)

	if undo != 0 {
		m.note("  is snapshot %d", undo)
		m.began(undo, from, true)
		m.closeSnapshots()
	} else if manifest.Diff(from.seen, to.seen) != "" {
		m.t.Fatalf("the rollback to %d changed the tree but gave no id to take it back", id)
	}
	if to.hidden != nil && m.mounted && m.routes.IntN(4) == 0 {
		m.checkHidden()
	}
	return undo
}

// checkHidden reads unreadable files by changing their modes for a moment. That
// happens only on the mount, where history learns of it.
func (m *model) checkHidden() {
	m.note("force open what is unreadable")
	got, err := manifest.TakeForced(m.w.Dir)
	m.w.Check(err)
	m.w.Same("with unreadable files forced open", m.now.hidden, got.WithoutTimes())
	for _, s := range m.w.Log(m.newest) {
		m.newest = s.ID
	}
}
