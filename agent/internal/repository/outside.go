package repository

import (
	"path/filepath"
	"slices"
	"strings"

	"parallax/internal/fspath"
	"parallax/internal/gitrepo"
)

// namedFiles are the settings whose file git reads.
var namedFiles = []string{"core.excludesfile", "core.attributesfile", "commit.template", "gpg.ssh.allowedsignersfile", "blame.ignorerevsfile"}

// Reads lists what git needs to read beyond the repository: local remotes, the objects that it
// borrows, its hooks, and the files that its own settings name.
func (r *Repository) Reads() []string { return r.start.reads }

func (r *Repository) reads(settings []setting) (paths []string) {
	stores, _ := filepath.Glob(filepath.Join(r.Common, "modules/*/objects")) // an odd name matches nothing
	stores = append(stores, filepath.Join(r.Common, "objects"))
	for _, s := range settings {
		switch {
		case s.is("remote", "url") || s.is("remote", "pushurl") || s.is("submodule", "url"):
			for _, dir := range r.localRemote(s.value) {
				paths, stores = append(paths, dir), append(stores, filepath.Join(dir, "objects"))
			}
		case s.key == "core.hookspath" && s.value != "":
			paths = append(paths, r.Path(s.value))
		case s.local && s.included() != "":
			paths = append(paths, s.included())
		case s.local && slices.Contains(namedFiles, s.key) && !fspath.Exists(r.Path(s.value)+"/."):
			paths = append(paths, r.Path(s.value))
		}
	}
	for _, store := range stores {
		paths = append(paths, alternates(store, maxAlternates)...)
	}
	for i, path := range paths {
		paths[i] = fspath.Resolve(path)
	}
	return paths
}

// localRemote returns what git reads of the repository at a URL, if that is on this machine. It leaves out the checkout.
func (r *Repository) localRemote(url string) []string {
	path := strings.TrimPrefix(url, "file://")
	if host, _, remote := strings.Cut(path, ":"); remote && !strings.Contains(host, "/") {
		return nil
	}
	if dir := GitDirAt(r.Path(path)); dir != "" {
		return []string{dir}
	}
	top := fspath.Resolve(r.Path(path))
	if found, _ := gitrepo.Find(top); found.Verified && found.Top == top {
		return []string{filepath.Join(top, ".git"), found.Common}
	}
	return nil
}

// GitDirAt returns the git directory that a remote's path stands for, free of symlinks, or "".
func GitDirAt(path string) string {
	for _, suffix := range []string{"/.git", "", ".git/.git", ".git"} {
		if dir := path + suffix; fspath.Exists(dir+"/HEAD") && fspath.Exists(dir+"/objects") && fspath.Exists(dir+"/refs") {
			return fspath.Resolve(dir)
		}
	}
	return ""
}

// maxAlternates is how deep git follows them.
const maxAlternates = 6

// alternates returns the stores that one borrows from. Git also lists the refs of their repositories.
func alternates(store string, depth int) (paths []string) {
	for line := range strings.Lines(gitrepo.ReadStart(filepath.Join(store, "info/alternates"))) {
		other := fspath.Resolve(absolute(store, strings.TrimSpace(line)))
		if depth == 0 || other == store || !fspath.Exists(other+"/pack") || len(paths) > 100 {
			continue
		}
		paths = append(append(paths, other), alternates(other, depth-1)...)
		if dir := filepath.Dir(other); GitDirAt(dir) == dir {
			paths = append(paths, dir)
		}
	}
	return paths
}
