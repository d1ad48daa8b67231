package repository

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parallax/agent/internal/unconfined"
	"parallax/internal/fspath"
)

// crashedBranch returns a copy of the project, in which a session has committed "mine" and never ended.
func (p project) crashedBranch() project {
	branch := project{p.T, filepath.Join(fspath.Resolve(p.TempDir()), "nested"), p.ledgers}
	p.sh("cp -a . " + branch.top)
	original := func(path string) string { return strings.Replace(path, branch.top, p.top, 1) }
	r := Open(p.Context(), unconfined.New(nil), branch.top, p.ledgers, Paths{original, filepath.Clean})
	p.check(r.Begin(p.Context(), false))
	branch.sh("save mine")
	p.check(r.ledger.mark.Close())
	return branch
}

// whileUnmounted leaves only a store in the workspace, which is the folder above the repository.
func (p project) whileUnmounted(work func()) {
	store, aside := filepath.Join(filepath.Dir(p.top), storeName), filepath.Join(p.TempDir(), "aside")
	p.check(os.Mkdir(store, 0o700))
	p.check(os.Rename(p.top, aside))
	work()
	p.check(os.Rename(aside, p.top))
	p.check(os.Remove(store))
}

func TestACrashInABranchCostsTheUsersCommitsNoTrustForGood(t *testing.T) {
	p := newProject(t, "")
	p.crashedBranch().whileUnmounted(func() {
		p.sh("save later")
		p.session(func(*Repository) {})
	})
	p.session(func(r *Repository) { p.knows(r, "one two three later") })
}

func TestCommitsOfASessionThatCrashedInABranchAreNotTheUsers(t *testing.T) {
	idle := func(*Repository) {}
	for name, steps := range map[string]func(p, branch project, merge string){
		"merged later": func(p, _ project, merge string) {
			p.session(idle)
			p.sh(merge)
		},
		"unmounted meanwhile": func(p, branch project, merge string) {
			p.sh(merge)
			branch.whileUnmounted(func() { p.session(func(r *Repository) { p.knows(r, "one two three") }) })
		},
		"merged after it was unmounted": func(p, branch project, merge string) {
			branch.whileUnmounted(func() { p.session(idle) })
			p.sh(merge)
		},
		"merged and erased": func(p, branch project, merge string) {
			p.sh(merge)
			p.check(os.RemoveAll(branch.top))
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "")
			branch := p.crashedBranch()
			steps(p, branch, "git pull -q --ff-only "+branch.top+" main")
			p.session(func(r *Repository) { p.knows(r, "one two three") })
			p.sh("save later")
			p.session(func(r *Repository) { p.knows(r, "one two three later") })
		})
	}
}
