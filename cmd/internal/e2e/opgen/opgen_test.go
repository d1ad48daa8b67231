package opgen

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/manifest"
	"parallax/cmd/internal/e2e/worker"
)

// play runs one seed in a fresh plain directory.
func play(t *testing.T, steps int, observe func(worker.Op, worker.Result)) manifest.Manifest {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Cleanup(func() {
		_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, _ error) error {
			if d.IsDir() {
				return os.Chmod(path, 0o700)
			}
			return nil
		})
	})
	defer unix.Umask(unix.Umask(0o022))

	var x worker.Executor
	var tree manifest.Manifest
	g, held := New(rand.New(rand.NewPCG(1, 1))), Held{}
	for i := 1; i <= steps; i++ {
		for _, op := range g.Step(held) {
			observe(op, x.Do(op))
		}
		if i%10 == 0 {
			var err error
			if tree, err = manifest.TakeForced(dir); err != nil {
				t.Fatal(err)
			}
			g.See(tree)
		}
	}
	return tree
}

// A generator whose operations mostly fail would let any filesystem pass.
func TestEveryKindOfChangeSucceedsOften(t *testing.T) {
	succeeded := map[worker.Kind]int{}
	var all, failed int
	play(t, 1000, func(op worker.Op, r worker.Result) {
		all++
		if r.Errno == 0 {
			succeeded[op.Kind]++
		} else {
			failed++
		}
	})
	for _, kind := range []worker.Kind{
		worker.Open, worker.Write, worker.Append, worker.Truncate, worker.Fallocate, worker.Copy, worker.Store,
		worker.Mkdir, worker.Mknod, worker.Symlink, worker.Link, worker.Unlink, worker.Rmdir, worker.Rename,
		worker.Chmod, worker.Chown, worker.Utimens, worker.SetXattr, worker.RemoveXattr,
	} {
		if succeeded[kind] < 2 {
			t.Errorf("%s succeeded %d times", kind, succeeded[kind])
		}
	}
	if failed < all/20 || failed > all/2 {
		t.Errorf("%d of %d operations failed, want some but not most", failed, all)
	}
}

func TestOneSeedGivesOneTree(t *testing.T) {
	ignore := func(worker.Op, worker.Result) {}
	first, second := play(t, 300, ignore), play(t, 300, ignore)
	if diff := manifest.Diff(first.WithoutTimes(), second.WithoutTimes()); diff != "" || len(first) < 10 {
		t.Errorf("trees of %d and %d entries:\n%s", len(first), len(second), diff)
	}
}
