package cow_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"parallax/cow"
)

// TestARepositoryBeneathTheStore has enough in it for the baseline to link git's objects and to refer
// to them, and a file that is too large to copy. Every answer must be exact.
func TestARepositoryBeneathTheStore(t *testing.T) {
	eachSeed(t, 1, func(w *world) {
		w.strays = 0 // nobody writes into an object, which a link does not hold against
		w.createRepository()
		o := newOpenWorld(w, 1<<19)
		coverage, err := w.store.Baseline.Coverage()
		w.must(err)
		if coverage.Size > 1<<16 || len(coverage.Exceptions) != 1 {
			w.must(fmt.Errorf("the baseline should copy next to nothing, and link one file: %+v", coverage))
		}
		for range *turnCount / 3 {
			switch n := w.rng.IntN(10); {
			case n < 2 && o.occupied:
				o.meddle(o.useRepository)
			case n < 3:
				o.stopFor(o.useRepository)
			default:
				o.turn()
			}
		}
		w.checkAll()
	})
}

// createRepository commits twice, so that some objects are packed and some are loose.
func (w *world) createRepository() {
	w.close()
	w.must(os.RemoveAll(filepath.Join(w.workspace, cow.FolderName)))
	noise := make([]byte, 1<<17)
	for i := range noise {
		noise[i] = byte(w.rng.Uint32())
	}
	w.must(errors.Join(
		os.WriteFile(filepath.Join(w.workspace, ".gitignore"), []byte("large*\n"), 0o644),
		os.WriteFile(filepath.Join(w.workspace, "large"), w.text(largeSize), 0o644),
		os.WriteFile(filepath.Join(w.workspace, "tracked"), noise, 0o644),
	))
	w.shell(gitInit + gitCommit + "git gc -q; echo more >> x/a; echo new > y/b;" + gitCommit)
	w.history = history{}
	w.reported.Store(0)
	w.createStore()
	w.must(errors.Join(os.RemoveAll(w.plain), w.now.write(w.plain)))
}

const (
	gitInit   = "git init -q --template=;"
	gitCommit = "git add -A; git commit -q --allow-empty -m work;"
)

func (w *world) shell(script string) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = w.workspace
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.plain, "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(w.workspace),
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=maintenance.auto", "GIT_CONFIG_VALUE_0=false",
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		w.must(fmt.Errorf("%s: %w: %s", script, err, out))
	}
}

// useRepository is work for the outsider. The model cannot tell what an undo of it must give.
func (w *world) useRepository() footprint {
	scripts := []string{"rm -rf .git;" + gitInit + gitCommit, "rm -rf .git x y z tracked", "rm -f large*"}
	if w.now["large"].exists() {
		scripts = append(scripts, "mv large large.1", fmt.Sprintf("chmod %o large", w.now["large"].mode&0o777^0o044), "cp large large.new; echo more >> large.new; mv large.new large")
	}
	if w.now[".git/HEAD"].exists() && exec.Command("git", "--git-dir", filepath.Join(w.workspace, ".git"), "fsck").Run() == nil {
		scripts = slices.Concat(scripts, []string{gitCommit, gitCommit, "git gc -q --prune=now", "git repack -qad", "git reset -q --hard"})
	}
	script := pick(w.rng, scripts...)
	w.logf("  beneath: %s", script)
	w.shell(script)
	w.must(errors.Join(os.RemoveAll(w.plain), w.read(w.workspace).write(w.plain)))
	return footprint{paths: []string{"."}}
}
