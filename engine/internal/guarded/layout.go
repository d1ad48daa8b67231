package guarded

import (
	"path"
	"slices"
	"strings"

	"parallax/internal/fspath"
)

// A Layout has the places that are guarded beside the usual ones, because sessions have been
// started there. The zero value has none.
type Layout struct {
	folders []string // whose settings count like those at the top
	gitDirs []string // in the workspace, and not called .git; "." is the workspace itself
	outside []string // git directories, as absolute paths, that the mount of another workspace guards
	obeyed  obeyed
	agents  []string // the settings of agents that the user has described
}

// With adds the folder of a session and its git directory, which is absolute. Either may be "".
func (l Layout) With(root, folder, gitDir string) (_ Layout, changed bool) {
	add := func(list *[]string, item string) {
		if !slices.Contains(*list, item) {
			*list, changed = append(slices.Clip(*list), item), true
		}
	}
	for _, name := range describedByUser() {
		add(&l.agents, name)
	}
	if folder = path.Clean(folder); folder != "." {
		add(&l.folders, folder)
	}
	inside := path.Join(".", strings.TrimPrefix(gitDir, root))
	_, _, usual := inGit(inside)
	if gitDir != "" && !fspath.Within(gitDir, root) {
		add(&l.outside, gitDir)
	} else if gitDir != "" && !usual {
		add(&l.gitDirs, strings.ToLower(inside))
	}
	return l, changed
}

// Folders lists those of sessions, as paths from the top. The list only grows.
func (l Layout) Folders() []string { return l.folders }

// below returns the path from dir to name, if it leads down.
func below(dir, name string) (rest string, found bool) {
	if dir == "." || dir == name {
		return strings.TrimPrefix(name, dir+"/"), dir != name
	}
	return strings.CutPrefix(name, dir+"/")
}

// settingsAt returns the rule of the guarded file at name, or of one in the folder at name.
func (l Layout) settingsAt(name string) (file, folder string) {
	name = strings.ToLower(name)
	file, folder = l.settings(name)
	for _, dir := range l.folders {
		if rest, found := below(strings.ToLower(dir), name); found {
			inner, innerFolder := l.settings(rest)
			file, folder = max(file, inner), max(folder, innerFolder)
		}
	}
	return file, folder
}

// roleOf takes each git directory as if it were called .git.
func (l Layout) roleOf(name string) role {
	for _, dir := range l.gitDirs {
		if rest, found := below(dir, strings.ToLower(name)); found {
			return roleOf(".git/" + rest)
		} else if strings.EqualFold(dir, name) {
			return dotGit
		}
	}
	if !strings.HasPrefix(name, ".") && !strings.Contains(name, "/.") {
		return plain
	}
	return roleOf(name)
}

// isWorktreeDir reports whether dir, which is absolute, is that of a worktree in one of these git directories.
func (w Workspace) isWorktreeDir(dir string) bool {
	common, found := strings.CutSuffix(path.Dir(dir), "/worktrees")
	inside := strings.ToLower(path.Join(".", strings.TrimPrefix(common, w.Root)))
	return found && (slices.Contains(w.outside, common) || fspath.Within(common, w.Root) && slices.Contains(w.gitDirs, inside))
}
