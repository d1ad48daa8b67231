package repository

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"parallax/internal/fspath"
	"parallax/internal/gitrepo"
)

// HookedSubmodules opens those whose hooks core.hooksPath may put into their checkout. Each is a
// repository of its own, which needs Begin and End. The others are not worth the time of a start.
func (r *Repository) HookedSubmodules(ctx context.Context) (all []*Repository) {
	inherited := false
	for _, s := range r.start.settings {
		inherited = inherited || s.key == "core.hookspath" && !s.local && r.Path(s.value) != absolute("/", s.value)
	}
	for _, dir := range gitDirsIn(filepath.Join(r.Dir, "modules")) {
		if !inherited && !strings.Contains(strings.ToLower(gitrepo.ReadStart(dir+"/config")), "hookspath") {
			continue
		}
		if found, _ := gitrepo.Find(gitrepo.WorktreeOf(dir)); found.Verified && found.Dir == dir {
			all = append(all, Open(ctx, r.runner, found.Top, filepath.Dir(r.ledger.dir), r.paths))
		}
	}
	return all
}

// gitDirsIn looks at any depth, since a submodule's name may have slashes, and it may have submodules.
func gitDirsIn(folder string) (dirs []string) {
	entries, _ := os.ReadDir(folder) // there may be none
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if !entry.IsDir() {
			continue
		} else if fspath.Exists(path + "/HEAD") {
			dirs, path = append(dirs, path), path+"/modules"
		}
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			dirs = append(dirs, gitDirsIn(path)...)
		}
	}
	return dirs
}
