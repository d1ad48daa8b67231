package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
	"parallax/cmd/internal/e2e/opgen"
	"parallax/cmd/internal/e2e/worker"
)

// A copied is the project or a branch, and a plain directory that gets the same operations.
type copied struct {
	*harness.Workspace
	t     *testing.T
	plain string
	gen   *opgen.Generator
}

// work looks only at the plain directory, so that a branch stays as hollow as it can.
func (c *copied) work(steps int) {
	c.t.Helper()
	mounted, plain, held := c.Worker(), c.WorkerIn(c.plain), opgen.Held{}
	defer mounted.Stop()
	defer plain.Stop()
	for range steps {
		c.gen.See(c.ManifestOf(c.plain))
		for _, op := range c.gen.Step(held) {
			got, want := mounted.Do(op), plain.Do(op)
			if got.Errno != want.Errno || got.Value != want.Value && op.Kind != worker.Stat { // a hollow directory does not count its links
				c.t.Fatalf("in %s, %v: %v, but on a plain directory: %v", c.Dir, op, got, want)
			}
		}
	}
}

// branch opens up both trees first, so that cp can read them. In a branch, hard links are separate files.
func (c *copied) branch(name string, rng *rand.Rand) *copied {
	plain := c.Outside(name)
	c.Sh(fmt.Sprintf("chmod -R u+rwX . %s; cp -a --no-preserve=links %[1]s %s", c.plain, plain))
	return &copied{c.Branch(name), c.t, plain, opgen.New(rng)}
}

func (c *copied) comparable(dir string) manifest.Manifest {
	m := slices.Clone(c.ManifestOf(dir).WithoutTimes())
	for i := range m {
		if m[i].IsDir() {
			m[i].Links = 0
		}
	}
	return m[1:]
}

func TestModelOfBranches(t *testing.T) {
	for seed := *modelSeed; seed < *modelSeed+*modelSeeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng, w := rand.New(rand.NewPCG(seed, 0)), harness.New(t)
			w.Mount()
			main := &copied{w, t, w.Plain, opgen.New(rng)}
			main.work(*modelOps / 2)
			sides := []*copied{main, main.branch("first", rng)}
			for round := range 12 {
				if round == 4 {
					sides = append(sides, main.branch("second", rng))
				}
				side := sides[rng.IntN(len(sides))]
				side.work(*modelOps / 12)
				if round%3 == 2 {
					side.Kill()
					side.Mount()
				} else if round%6 == 1 {
					w.Run("gc", "--force", "--max-size", "1KB")
				}
			}
			for _, side := range sides {
				side.Same("in the end", side.comparable(side.plain), side.comparable(side.Dir))
				side.Run("check")
			}
		})
	}
}

func TestTheTopOfABranchHasTheAttributesOfTheProjects(t *testing.T) {
	const look = `mkdir new; stat -c %a . new; getfacl -c . new; python3 -c 'import os; print(os.getxattr(".", "user.note"))'`
	w := harness.MountedWith(t, `setfacl -d -m u:12345:rx .; chmod g+s .; python3 -c 'import os; os.setxattr(".", "user.note", b"kept")'`)
	branch := w.Branch("side")
	if got, want := branch.Sh(look), w.Sh(look); got != want {
		t.Errorf("the branch has\n%s\nand the project\n%s", got, want)
	}
}
