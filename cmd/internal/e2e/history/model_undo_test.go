package history

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
	"parallax/cmd/internal/e2e/opgen"
	"parallax/cmd/internal/e2e/worker"
)

func eachSeed(t *testing.T, test func(t *testing.T, w *harness.Workspace, rng *rand.Rand)) {
	for seed := *modelSeed; seed < *modelSeed+*modelSeeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, harness.New(t), rand.New(rand.NewPCG(seed, 0))) })
	}
}

// A randomWorker does random operations in one directory.
type randomWorker struct {
	*harness.Worker
	gen  *opgen.Generator
	held opgen.Held
	dir  string
}

func newRandomWorker(w *harness.Workspace, rng *rand.Rand, dir string) *randomWorker {
	return &randomWorker{w.WorkerIn(dir), opgen.New(rng), opgen.Held{}, dir}
}

// work leaves out stores to mappings, which the kernel writes back under no process.
func (r *randomWorker) work(t *testing.T, w *harness.Workspace, steps int) {
	r.gen.See(w.ManifestOf(r.dir))
	for range steps {
		for _, op := range r.gen.Step(r.held) {
			if op.Kind != worker.Store {
				t.Logf("%s: %v: %v", r.Name, op, r.Do(op))
			}
		}
	}
}

// Undoing commands from the newest back gives each earlier state, and undoing that each later one.
func TestModelUndoInOrder(t *testing.T) {
	eachSeed(t, func(t *testing.T, w *harness.Workspace, rng *rand.Rand) {
		type step struct {
			id     harness.ID
			before manifest.Manifest
		}
		first := newRandomWorker(w, rng, w.Dir)
		first.work(t, w, 40)
		first.Stop()
		w.Mount()
		var steps []step
		for len(steps) < *modelOps/12 {
			before, newest := w.Manifest(), w.Newest()
			command := newRandomWorker(w, rng, w.Dir)
			command.work(t, w, 1+rng.IntN(12))
			command.Stop()
			for i, s := range w.Log(newest) {
				t.Logf("that is snapshot %d", s.ID)
				if i > 0 {
					before = nil // the machine stalled for as long as a pause
				}
				steps = append(steps, step{s.ID, before})
			}
		}
		for range 2 {
			var back []step
			for _, s := range slices.Backward(steps) {
				if rng.IntN(8) == 0 {
					w.Run("gc")
				}
				before := w.Manifest()
				id := w.Undo(s.id.String()).ID
				t.Logf("%d undoes %d", id, s.id)
				if id != 0 {
					back = append(back, step{id, before})
				}
				if s.before != nil {
					w.Same(fmt.Sprintf("after undoing %d", s.id), s.before.WithoutTimes(), w.Manifest().WithoutTimes())
				}
			}
			steps = back
		}
		w.Run("check")
	})
}

// Sessions work by turns, each in a folder of its own. Undoing one leaves the others as they are.
func TestModelUndoOfInterleavedSessions(t *testing.T) {
	eachSeed(t, func(t *testing.T, w *harness.Workspace, rng *rand.Rand) {
		sessions := []string{"red", "green", "blue"}
		want, first := map[string]manifest.Manifest{}, map[string]manifest.Manifest{}
		for _, name := range sessions {
			w.Sh("mkdir " + name)
			r := newRandomWorker(w, rng, w.Path(name))
			r.work(t, w, 20)
			r.Stop()
			first[name] = w.ManifestOf(w.Path(name)).WithoutTimes()
		}
		w.Mount()
		workers := map[string]*randomWorker{}
		for turn := range *modelOps / 3 {
			name := sessions[turn%len(sessions)]
			if rng.IntN(8) == 0 && workers[name] != nil {
				workers[name].Stop()
				delete(workers, name)
			}
			if workers[name] == nil {
				w.InSession(name, func() { workers[name] = newRandomWorker(w, rng, w.Path(name)) })
			}
			workers[name].work(t, w, 1+rng.IntN(4))
			if rng.IntN(20) == 0 {
				w.Run("gc")
			}
		}
		for _, name := range sessions {
			workers[name].Stop()
			want[name] = w.ManifestOf(w.Path(name))
		}
		for _, undone := range sessions {
			w.Undo("--session", undone)
			w.Same("after undoing "+undone, first[undone], w.ManifestOf(w.Path(undone)).WithoutTimes())
			want[undone] = w.ManifestOf(w.Path(undone))
			for _, name := range sessions {
				w.Same("in "+name+" after undoing "+undone, want[name], w.ManifestOf(w.Path(name)))
			}
		}
	})
}

// Sessions edit their own lines of the same files, in all the ways that files are saved, while
// the owner renames them. Undoing a session gives what the others would have made without it.
func TestModelUndoOfSharedFiles(t *testing.T) {
	saves := []string{
		`sed -i '%[2]ds/.*/%[3]s/' %[1]s`,
		`sed '%[2]ds/.*/%[3]s/' %[1]s > ../edited; cat ../edited > %[1]s`,
		`mv %[1]s %[1]s~; sed '%[2]ds/.*/%[3]s/' %[1]s~ > %[1]s; rm %[1]s~`,
		`sed '%[2]ds/.*/%[3]s/' %[1]s > ../edited; rm %[1]s; cp ../edited %[1]s`,
	}
	eachSeed(t, func(t *testing.T, w *harness.Workspace, rng *rand.Rand) {
		const lines = 27
		sessions := []string{"red", "green", "blue"}
		type file struct {
			name  string
			edits map[int]string
		}
		files := []*file{{"dir0/a", map[int]string{}}, {"dir0/b", map[int]string{}}}
		w.Sh(fmt.Sprintf("mkdir dir0; seq %d | tee dir0/a > dir0/b", lines))
		w.Mount()
		for turn := 1; turn <= *modelOps/6; turn++ {
			f, who := files[rng.IntN(len(files))], turn%len(sessions)
			line, text := 2+3*(who+len(sessions)*rng.IntN(3)), fmt.Sprint(sessions[who], " ", turn)
			script := fmt.Sprintf(saves[rng.IntN(len(saves))], f.name, line, text)
			t.Log(sessions[who], script)
			w.InSession(sessions[who], func() { w.Sh(script) })
			f.edits[line] = text
			switch dir, _, _ := strings.Cut(f.name, "/"); rng.IntN(10) {
			case 0:
				w.Sh(fmt.Sprintf("mv %s %[1]s%d", f.name, turn))
				f.name += fmt.Sprint(turn)
			case 1:
				w.Sh(fmt.Sprintf("mv %s dir%d", dir, turn))
				for _, f := range files {
					f.name = strings.Replace(f.name, dir, fmt.Sprint("dir", turn), 1)
				}
			case 2:
				w.Run("gc")
			}
		}
		for _, i := range rng.Perm(len(sessions)) {
			w.Undo("--session", sessions[i])
			for _, f := range files {
				maps.DeleteFunc(f.edits, func(_ int, text string) bool { return strings.HasPrefix(text, sessions[i]) })
				var want strings.Builder
				for line := 1; line <= lines; line++ {
					if text, edited := f.edits[line]; edited {
						fmt.Fprintln(&want, text)
					} else {
						fmt.Fprintln(&want, line)
					}
				}
				if got := w.Read(f.name); got != want.String() {
					t.Fatalf("after undoing %s, %s holds\n%s\nand not\n%s", sessions[i], f.name, got, &want)
				}
			}
			if tree := w.Manifest(); len(tree) != 2+len(files) {
				t.Fatalf("after undoing %s, there is %v", sessions[i], tree)
			}
		}
	})
}
