package sandbox

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"parallax/internal/fspath"
)

// A gitDir is the repository of a workspace, where that lies outside it.
type gitDir struct {
	own, common string // they differ for a linked worktree
	read, write []string
}

// outsideGit returns nil if the workspace holds its repository, or has none.
func outsideGit(workspace string) *gitDir {
	for top := workspace; top != "/" && !fspath.Within(resolve(homeDir()), top); top = filepath.Dir(top) {
		dotGit := filepath.Join(top, ".git")
		info, err := os.Lstat(dotGit)
		if err != nil {
			continue
		}
		var git *gitDir
		switch {
		case int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid():
		case info.IsDir():
			git = &gitDir{own: dotGit, common: dotGit, write: []string{dotGit}}
		case info.Mode().IsRegular():
			git = linked(top)
		}
		if git == nil || fspath.Within(git.common, workspace) {
			return nil
		}
		git.read = []string{top, git.common}
		return git
	}
	return nil
}

var worktreeSetting = regexp.MustCompile(`(?m)^\s*worktree = (.*)$`)

// linked follows a .git file. A session can write that file, so the repository must point back.
func linked(top string) *gitDir {
	pointer, _ := strings.CutPrefix(readStart(filepath.Join(top, ".git")), "gitdir: ")
	dir := resolveFrom(top, pointer)
	if fspath.Within(dir, top) {
		return nil
	}
	if filepath.Base(filepath.Dir(dir)) == "worktrees" && resolveFrom(dir, readStart(filepath.Join(dir, "gitdir"))) == filepath.Join(top, ".git") {
		common := filepath.Dir(filepath.Dir(dir))
		return &gitDir{own: dir, common: common, write: append(joinEach(common, "objects refs logs reftable lfs rr-cache"), dir)}
	}
	if back := worktreeSetting.FindStringSubmatch(readStart(filepath.Join(dir, "config"))); back != nil && resolveFrom(dir, back[1]) == top {
		return &gitDir{own: dir, common: dir, write: []string{dir}} // a submodule
	}
	return nil
}

func resolveFrom(from, path string) string {
	path = strings.TrimSpace(path)
	if !filepath.IsAbs(path) {
		path = from + "/" + path
	}
	return resolve(path)
}

// readStart returns the start of a regular file, or "". It does not wait for a pipe.
func readStart(path string) string {
	const limit = 1 << 20
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(file, limit))
	return string(text)
}

// watch returns the way to list the files that make git run a program, and have changed.
// Landlock cannot close them in a directory where git must make its lock files.
func (g *gitDir) watch() (altered func() []string, release func()) {
	if g == nil {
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
			prints[filepath.Clean(name)] = fmt.Sprint(info.Mode(), info.Size(), sha256.Sum256([]byte(readStart(path))))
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
