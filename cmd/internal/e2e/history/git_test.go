package history

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"parallax/cmd/internal/e2e/harness"
)

func TestRollbackUndoesStashAndClean(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Repository)
	w.Mount()
	status := w.Sh(`git status --porcelain --ignored`)
	before, mark := w.Manifest(), w.Mark()

	w.Sh(`git stash -q; git clean -qfdx; test ! -e notes.txt; test ! -e .env`)
	w.RoundTrip(mark, before)

	if mode := w.Stat(".env").Mode & 0o7777; mode != 0o600 {
		t.Errorf(".env has mode %#o", mode)
	}
	if out := w.Sh(`git fsck --full --no-progress 2>&1; git stash list`); out != "" {
		t.Errorf("git fsck and git stash list say:\n%s", out)
	}
	if got := w.Sh(`git status --porcelain --ignored`); got != status {
		t.Errorf("git status says:\n%s\nwant:\n%s", got, status)
	}
}

func TestRollbackBringsBackADeletedRepository(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Repository)
	w.Mount()
	before, mark := w.Manifest(), w.Mark()

	w.Sh(`rm -rf src .git .env; echo oops > README.md`)
	w.RoundTrip(mark, before)
	w.Unmount()
	w.Expect("beneath the mount", before)
}

func TestRollbackBringsBackANestedRepositoryThatAnotherReplaced(t *testing.T) {
	w := harness.New(t)
	w.ShIn(w.Plain, `git init -q; echo other > README.md; git add .; git commit -qm other`)
	w.Sh(harness.Repository + `mkdir -p vendor/lib; cd vendor/lib` + harness.Repository)
	w.Mount()
	const describe = `cd vendor/lib; git fsck --no-progress 2>&1; git log --oneline; git status --porcelain; git diff`
	work := w.Sh(describe)
	before, mark := w.Manifest(), w.Mark()

	w.Sh(`rm -rf vendor/lib`)
	w.Sh(`git clone -q --no-hardlinks ../plain vendor/lib`)
	w.Holds("vendor/lib/README.md", "other\n")
	w.RoundTrip(mark, before)

	if got := w.Sh(describe); got != work || !strings.Contains(got, "+edited") {
		t.Errorf("the nested repository has:\n%s\nwant:\n%s", got, work)
	}
}

func TestGitWorksAsOnAPlainDirectory(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Repository)
	w.ShIn(w.Plain, harness.Repository)
	w.Mount()
	before, mark := w.Manifest(), w.Mark()

	for _, step := range []string{
		`git stash -q --include-untracked`,
		`git switch -qc topic; git mv src lib; ln -s lib src; chmod +x lib/main.go; git add -A; git commit -qm move`,
		`seq 5000 > numbers; git add numbers; git commit -qm numbers`,
		`git switch -q main; echo '// main' >> src/main.go; git commit -qam comment`,
		`git switch -q topic; git rebase -q main`,
		`git stash pop -q`,
		`git gc -q --aggressive --prune=now`,
		`git worktree add -q trees/main main; cd trees/main; echo more > more; git add more; git commit -qm more`,
		`git worktree remove trees/main; git merge -q --no-edit main`,
	} {
		script := step + `; git status --porcelain; git log --all --graph --format='%H %D %s'; git fsck --no-progress 2>&1`
		if diff := cmp.Diff(w.ShIn(w.Plain, script), w.Sh(script)); diff != "" {
			t.Fatalf("after %s, git says (-plain +mount):\n%s", step, diff)
		}
		// Git's own files hold inode numbers, times and absolute paths.
		w.Same("after "+step, w.ManifestOf(w.Plain).Without(".git").WithoutTimes(), w.Manifest().Without(".git").WithoutTimes())
	}
	w.RoundTrip(mark, before)
}
