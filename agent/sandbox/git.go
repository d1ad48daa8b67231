package sandbox

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallax/internal/fspath"
	"parallax/internal/gitrepo"
)

// A gitDir is the repository of a session's folder, where that lies outside the folder.
type gitDir struct {
	own, common string // they differ for a linked worktree
	read, write []string
	guarded     bool // a mount captures its changes, and guards its hooks and settings
	hidden      bool // git would not look for it, as it lies beyond the mount
}

// outsideGit returns nil if the session's folder holds its repository, or has none.
func (r *run) outsideGit() *gitDir {
	repository, found := gitrepo.Find(r.folder())
	if !found || !repository.Verified || fspath.Within(repository.Common, r.folder()) {
		return nil
	}
	common := repository.Common
	git := &gitDir{
		own: repository.Dir, common: common, read: []string{repository.Top, common}, write: []string{common},
		guarded: fspath.Within(common, r.Workspace) || r.GitEngine != nil && fspath.Within(common, r.GitWorkspace),
		hidden:  !fspath.Within(repository.Top, r.Workspace),
	}
	if !git.guarded && git.own != common { // a worktree can do without the top, where hooks and settings are
		git.write = append(joinEach(common, "objects refs logs reftable lfs rr-cache"), git.own)
	}
	return git
}

// guardedDir returns the directory that a mount is to guard, if there is one.
func (g *gitDir) guardedDir() []byte {
	if g == nil || !g.guarded {
		return nil
	}
	return []byte(g.common)
}

// watch returns the way to list the files that make git run a program, and have changed.
// Landlock cannot close them in a directory where git must make its lock files.
func (g *gitDir) watch() (altered func() []string, release func()) {
	if g == nil || g.guarded {
		return func() []string { return nil }, func() {}
	}
	common, before := pinDir(g.common), g.programs(g.common)
	return func() (paths []string) {
		now := common.path()
		for _, name := range differing(before, g.programs(now)) {
			paths = append(paths, filepath.Join(now, name))
		}
		return paths
	}, common.close
}

// programs fingerprints those files, by their names in the common directory.
func (g *gitDir) programs(common string) map[string]string {
	own := "." + strings.TrimPrefix(g.own, g.common)
	names := append(joinEach(own, "config.worktree commondir gitdir"), "config", "config.worktree")
	hooks, _ := os.ReadDir(filepath.Join(common, "hooks")) // there may be none
	for _, hook := range hooks {
		names = append(names, filepath.Join("hooks", hook.Name()))
	}
	prints := map[string]string{}
	for _, name := range names {
		path := filepath.Join(common, name)
		if info, err := os.Stat(path); err == nil {
			prints[filepath.Clean(name)] = fmt.Sprint(info.Mode(), info.Size(), sha256.Sum256([]byte(gitrepo.ReadStart(path))))
		}
	}
	return prints
}

// differing lists the paths that were made, changed or removed.
func differing(before, after map[string]string) []string {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return before[path] == after[path] })
}
