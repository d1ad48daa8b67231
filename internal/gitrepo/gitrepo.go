// Package gitrepo owns the question of which git repository a folder belongs to, and where
// that keeps its commits.
package gitrepo

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"parallax/internal/fspath"
)

// A Repository is one checkout. Its paths are absolute, and free of symlinks.
type Repository struct {
	Top    string // the folder that has .git in it
	Dir    string // the git directory, with HEAD and the index
	Common string // the one with the objects and the branches, which differs for a linked worktree

	// Verified says that Dir is this user's and belongs to Top. A .git file can name any
	// path, so nothing is opened or mounted on its word alone.
	Verified bool
}

// Find returns the nearest repository at or above dir, which is free of symlinks. It never
// returns another user's, nor one that spans the home directory, as those for dotfiles do.
func Find(dir string) (_ Repository, found bool) {
	home, _ := os.UserHomeDir() // without one, only the root ends the search
	home = resolve("/", home)
	for top := dir; top != "/" && !fspath.Within(home, top); top = filepath.Dir(top) {
		dotGit := filepath.Join(top, ".git")
		info, err := os.Lstat(dotGit)
		switch {
		case err != nil || info.IsDir() && !exists(dotGit, "HEAD"):
		case !isOwn(dotGit):
			return Repository{}, false
		case info.IsDir():
			return Repository{Top: top, Dir: dotGit, Common: dotGit, Verified: true}, true
		case info.Mode().IsRegular():
			return follow(top)
		default:
			dir := resolve(top, ".git")
			return Repository{Top: top, Dir: dir, Common: dir}, true
		}
	}
	return Repository{}, false
}

var (
	worktreeSetting = regexp.MustCompile(`(?m)^\s*worktree = "?(.*?)"?$`)
	notBareSetting  = regexp.MustCompile(`(?m)^\s*bare = false$`)
)

// follow reads a .git file.
func follow(top string) (_ Repository, found bool) {
	dotGit := filepath.Join(top, ".git")
	pointer, found := strings.CutPrefix(ReadStart(dotGit), "gitdir: ")
	if !found {
		return Repository{}, false
	}
	dir := resolve(top, pointer)
	r := Repository{Top: top, Dir: dir, Common: dir}
	config := ReadStart(filepath.Join(dir, "config"))
	back := worktreeSetting.FindStringSubmatch(config)
	switch {
	case filepath.Base(filepath.Dir(dir)) == "worktrees" && config == "":
		r.Common = filepath.Dir(filepath.Dir(dir))
		r.Verified = resolve(dir, ReadStart(filepath.Join(dir, "gitdir"))) == dotGit
	case back != nil: // a submodule
		r.Verified = resolve(dir, back[1]) == top
	default: // a separate git directory names no checkout, but it can be seen to be no other's .git
		r.Verified = filepath.Base(dir) != ".git" && notBareSetting.MatchString(config)
	}
	r.Verified = r.Verified && isOwn(r.Common) && exists(r.Common, "HEAD") && exists(r.Common, "objects")
	return r, true
}

// WorktreeOf returns the checkout that the git directory of a submodule names, or else the root.
func WorktreeOf(dir string) string {
	if named := worktreeSetting.FindStringSubmatch(ReadStart(filepath.Join(dir, "config"))); named != nil {
		return resolve(dir, named[1])
	}
	return "/"
}

// Holder returns the checkout whose .git has the commits in it: the main worktree, or the
// outermost superproject. For a bare or a separate git directory, it returns that.
func (r Repository) Holder() string {
	before, _, found := strings.Cut(r.Common+"/", "/.git/")
	if found && before != "" {
		return before
	}
	return r.Common
}

func resolve(from, path string) string {
	path = strings.TrimRight(path, "\r\n")
	if !filepath.IsAbs(path) {
		path = from + "/" + path
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return filepath.Clean(path)
	}
	return resolved
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

func isOwn(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// ReadStart returns the start of a regular file, or "". It does not wait for a pipe.
func ReadStart(path string) string {
	const limit = 1 << 20
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(file, limit))
	return string(text)
}
