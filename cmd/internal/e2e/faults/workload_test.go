package faults

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
	"parallax/cmd/internal/e2e/opgen"
	"parallax/cmd/internal/e2e/worker"
)

var faultSeed = flag.Uint64("fault.seed", 1, "the first seed of the tests that inject faults")

// spared is a file that random work leaves alone.
const spared = "spared"

// An ordeal is random work on one workspace, and what each of its snapshots must restore.
type ordeal struct {
	t   *testing.T
	w   *harness.Workspace
	rng *rand.Rand
	gen *opgen.Generator

	now      manifest.Manifest
	newest   harness.ID
	moments  map[harness.ID]manifest.Manifest
	sessions int
	trace    []string
}

// inOrdeals runs one seed after another, each for up to batch faults, until there have been so many.
func inOrdeals(t *testing.T, faults, batch int, run func(t *testing.T, seed uint64, faults int)) {
	for seed := *faultSeed; faults > 0; seed, faults = seed+1, faults-batch {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { run(t, seed, min(faults, batch)) })
	}
}

// newOrdeal fills an empty workspace, and leaves it unmounted.
func newOrdeal(t *testing.T, w *harness.Workspace, seed uint64) *ordeal {
	o := &ordeal{t: t, w: w, rng: rand.New(rand.NewPCG(seed, 0)), moments: map[harness.ID]manifest.Manifest{}}
	o.gen = opgen.New(o.rng)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("as uid %d, with -fault.seed %d:\n%s", os.Geteuid(), seed, strings.Join(o.trace[max(len(o.trace)-25, 0):], "\n"))
		}
	})
	o.work(120)
	o.now = w.Manifest()
	return o
}

func (o *ordeal) note(format string, args ...any) {
	o.trace = append(o.trace, fmt.Sprintf(format, args...))
}

// work runs random operations, which may fail, in a new session, and returns its name.
func (o *ordeal) work(steps int) (session string) {
	o.gen.See(o.now.Without(spared))
	o.sessions++
	session = fmt.Sprint("s", o.sessions)
	o.w.InSession(session, func() {
		p, held := o.w.Worker(), opgen.Held{}
		defer p.Stop()
		for range steps {
			for _, op := range o.gen.Step(held) {
				if op.Kind != worker.Store { // a fault in a mapping is a SIGBUS
					p.Do(op)
				}
			}
		}
	})
	return session
}

// observe follows anything that may have changed the tree. The first snapshot since began with the tree as it was.
func (o *ordeal) observe() {
	if newest := o.w.Newest(); newest > o.newest {
		o.moments[o.newest+1], o.newest = o.now, newest
	}
	o.now = o.w.Manifest()
}

func (o *ordeal) anyMoment() harness.ID {
	ids := slices.Sorted(maps.Keys(o.moments))
	return ids[o.rng.IntN(len(ids))]
}

// visit rolls back, which must give just the tree of that moment.
func (o *ordeal) visit(id harness.ID) {
	o.t.Helper()
	o.note("rollback to %d", id)
	if back := o.w.Rollback(id).ID; back != 0 {
		o.moments[back], o.newest = o.now, back
	}
	o.now = o.moments[id]
	o.w.Expect(fmt.Sprint("after the rollback to ", id), o.now)
}

func (o *ordeal) visitAll() {
	o.t.Helper()
	ids := slices.Sorted(maps.Keys(o.moments))
	o.rng.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	for _, id := range ids {
		o.visit(id)
	}
}

// verify allows an index that had to be made again.
func (o *ordeal) verify() {
	o.t.Helper()
	if f := o.w.Findings(); !f.OK {
		o.t.Fatalf("check found %+v", f)
	}
	o.w.Verify()
}

// forgetPruned follows a gc.
func (o *ordeal) forgetPruned() {
	first := o.w.Room().First
	maps.DeleteFunc(o.moments, func(id harness.ID, _ manifest.Manifest) bool { return id < first })
}

func sameTree(a, b manifest.Manifest) bool { return manifest.Diff(a, b) == "" }
