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

// untouchedFile is a file that random work leaves alone.
const untouchedFile = "untouchedFile"

// A workload is random work on one workspace, and what each of its snapshots must restore.
type workload struct {
	t   *testing.T
	w   *harness.Workspace
	rng *rand.Rand
	gen *opgen.Generator

	now      manifest.Manifest
	newest   harness.ID
	trees    map[harness.ID]manifest.Manifest
	sessions int
	trace    []string
}

// eachSeed runs one seed after another, each for up to batch faults, until there have been so many.
func eachSeed(t *testing.T, faults, batch int, run func(t *testing.T, seed uint64, faults int)) {
	for seed := *faultSeed; faults > 0; seed, faults = seed+1, faults-batch {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { run(t, seed, min(faults, batch)) })
	}
}

// newWorkload fills an empty workspace, and leaves it unmounted.
func newWorkload(t *testing.T, w *harness.Workspace, seed uint64) *workload {
	o := &workload{t: t, w: w, rng: rand.New(rand.NewPCG(seed, 0)), trees: map[harness.ID]manifest.Manifest{}}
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

func (o *workload) note(format string, args ...any) {
	o.trace = append(o.trace, fmt.Sprintf(format, args...))
}

// work runs random operations, which may fail, in a new session, and returns its name.
func (o *workload) work(steps int) (session string) {
	o.gen.See(o.now.Without(untouchedFile))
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
func (o *workload) observe() {
	if newest := o.w.Newest(); newest > o.newest {
		o.trees[o.newest+1], o.newest = o.now, newest
	}
	o.now = o.w.Manifest()
}

func (o *workload) anySnapshot() harness.ID {
	ids := slices.Sorted(maps.Keys(o.trees))
	return ids[o.rng.IntN(len(ids))]
}

// rollBackTo rolls back, which must give just the tree of that moment.
func (o *workload) rollBackTo(id harness.ID) {
	o.t.Helper()
	o.note("rollback to %d", id)
	if back := o.w.Rollback(id).ID; back != 0 {
		o.trees[back], o.newest = o.now, back
	}
	o.now = o.trees[id]
	o.w.Expect(fmt.Sprint("after the rollback to ", id), o.now)
}

func (o *workload) rollBackToAll() {
	o.t.Helper()
	ids := slices.Sorted(maps.Keys(o.trees))
	o.rng.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	for _, id := range ids {
		o.rollBackTo(id)
	}
}

// verify allows an index that had to be made again.
func (o *workload) verify() {
	o.t.Helper()
	if f := o.w.Findings(); !f.OK {
		o.t.Fatalf("check found %+v", f)
	}
	o.w.Verify()
}

// forgetPruned follows a gc.
func (o *workload) forgetPruned() {
	first := o.w.Space().First
	maps.DeleteFunc(o.trees, func(id harness.ID, _ manifest.Manifest) bool { return id < first })
}

func sameTree(a, b manifest.Manifest) bool { return manifest.Diff(a, b) == "" }
