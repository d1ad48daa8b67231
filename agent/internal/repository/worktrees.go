package repository

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallax/internal/fspath"
	"parallax/internal/gitrepo"
	"parallax/internal/lazy"
)

// A worktree is a checkout of the repository other than the session's.
type worktree struct{ top, dir string }

// ofAnAgent matches the folders in which agents keep their own, such as .claude/worktrees.
var ofAnAgent = lazy.Regexp(`/\.[^/]+/worktrees/`)

// worktrees leaves out those that are gone, which a session may prune.
func (r *Repository) worktrees() (all []worktree) {
	if r.Dir != r.Common {
		all = append(all, worktree{r.Holder(), r.Common})
	}
	entries, _ := os.ReadDir(filepath.Join(r.Common, "worktrees")) // there may be none
	for _, entry := range entries {
		dir := filepath.Join(r.Common, "worktrees", entry.Name())
		dotGit := absolute(dir, strings.TrimSpace(gitrepo.ReadStart(filepath.Join(dir, "gitdir"))))
		if dir != r.Dir && filepath.Base(dotGit) == ".git" && fspath.Exists(dotGit) {
			all = append(all, worktree{fspath.Resolve(filepath.Dir(dotGit)), dir})
		}
	}
	return all
}

// fact says that the worktree was made by a session in the checkout at top.
func (w worktree) fact(top string) string { return "worktree " + w.top + " in " + w.dir + " of " + top }

// Closed lists what belongs to other worktrees: their files, and their part of the git directory.
// An agent's own stay open, as do those in the folders that the user has opened.
func (r *Repository) Closed(opened []string) (paths []string) {
	for _, w := range r.start.worktrees {
		above := fspath.Within(r.Top, w.top)
		isOpened := slices.ContainsFunc(opened, func(dir string) bool { return fspath.Within(w.top, dir) || !above && fspath.Within(dir, w.top) })
		if isOpened || r.Dir == r.Common && ofAnAgent().MatchString(strings.TrimPrefix(w.top, r.Top)) {
			continue
		}
		if !above && !fspath.Within(r.Common, w.top) {
			paths = append(paths, w.top)
		}
		// The locks and the logs stay open, for "git gc".
		for _, name := range []string{"HEAD", "index", "gitdir", "commondir", "config.worktree"} {
			paths = append(paths, filepath.Join(w.dir, name))
		}
	}
	return paths
}

// AddsWorktrees notes that the session makes worktrees, which later sessions of this checkout may go on with.
func (r *Repository) AddsWorktrees() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.addedWorktrees = true
}
