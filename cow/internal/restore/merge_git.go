package restore

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/history"
	"parallax/cow/internal/past"
	"parallax/cow/internal/planning"
	"parallax/internal/fspath"
	"parallax/internal/pathspec"
)

// A branch has guards of its own, which know nothing of what the main tree has come to guard.
// So a merge goes by those of the main tree, and what they cover arrives only if it is named.

const (
	noteGuarded = "it is guarded, as programs obey it, so it is merged only if you name it"
	noteLink    = "it does not arrive, as it leads git to a repository or a worktree of the branch"
)

// takeOutGit moves the changes in git directories from b.Changes to b.Repositories.
func takeOutGit(b *planning.Branch, filesOnly bool) {
	var rest []past.Difference
	for _, d := range b.Changes {
		isDir := d.IsDir() || d.Before != nil && d.Before.Node.IsDir()
		part, seen := d.Narrowed(func(at string) bool {
			dir := history.GitDirAbove(at, isDir)
			if dir != "" && !filesOnly && !slices.Contains(b.Repositories, dir) {
				b.Repositories = append(b.Repositories, dir)
			}
			return dir == ""
		})
		if seen {
			rest = append(rest, part)
		}
	}
	slices.Sort(b.Repositories)
	b.Changes = rest
}

// withhold moves the changes that a confined session could not have made here from b.Changes to b.Withheld.
func (a *attempt) withhold(b *planning.Branch, request *Merge, paths pathspec.Set) {
	obeyed := gitdir.Open(a.view.FolderAt(past.At(past.Now), ".git")).Obeyed()
	obeyed = append(obeyed, linkTargets(a.Folder.Workspace, append([]string{".git/hooks"}, obeyed...))...)
	isGuarded := func(at string) bool {
		isObeyed := slices.ContainsFunc(obeyed, func(name string) bool { return fspath.Within(at, name) || fspath.Within(name, at) })
		return isObeyed || request.Guarded != nil && request.Guarded(at)
	}
	isNamed := func(at string) bool {
		return slices.ContainsFunc(paths.Wanted, func(t pathspec.Term) bool { return t.IsPath() && t.Root() == at }) ||
			slices.ContainsFunc(request.Hunks, func(h Hunks) bool { return h.Path == at })
	}
	b.Guards = func(at, landing string) bool { return isGuarded(landing) && !isNamed(at) && !isNamed(landing) }
	var rest []past.Difference
	for _, d := range b.Changes {
		part, seen := d.Narrowed(func(at string) bool {
			isLink, reason := path.Base(at) == ".git", ""
			switch {
			case d.IsDir():
			case isLink && at == d.Path && d.After != nil && !a.leadsToModule(at, d.After.State):
				reason = noteLink
			case !isLink && isGuarded(at) && !isNamed(at) && !a.view.Same(a.view.Peek(past.At(past.Now), at), a.view.Peek(b.Tip, at)):
				reason = noteGuarded
			}
			if reason != "" {
				b.Withheld = append(b.Withheld, planning.Problem{Path: at, Reason: reason})
			}
			return reason == ""
		})
		if seen {
			rest = append(rest, part)
		}
	}
	b.Changes = rest
}

// linkTargets lists where the symlinks at or below some paths lead in the workspace, and those there in turn.
func linkTargets(workspace *os.Root, paths []string) (targets []string) {
	var follow func(at string)
	follow = func(at string) {
		if info, err := workspace.Lstat(at); err == nil && info.IsDir() {
			entries, _ := fs.ReadDir(workspace.FS(), at) // the merge cannot tell what it may not list
			for _, entry := range entries {
				follow(path.Join(at, entry.Name()))
			}
		}
		target, err := workspace.Readlink(at)
		if err != nil {
			return
		}
		if path.IsAbs(target) {
			target, _ = filepath.Rel(workspace.Name(), target)
		} else {
			target = path.Join(path.Dir(at), target)
		}
		if filepath.IsLocal(target) && target != "." && !slices.Contains(targets, target) {
			targets = append(targets, target)
			follow(target)
		}
	}
	for _, at := range paths {
		follow(at)
	}
	return targets
}

// leadsToModule accepts the .git file of a submodule, unless it would replace a repository.
func (a *attempt) leadsToModule(at string, file past.State) bool {
	text, _ := a.view.Text(file, unix.PathMax)
	dir, ok := strings.CutPrefix(strings.TrimSuffix(string(text), "\n"), "gitdir: ")
	target := path.Join(path.Dir(at), dir)
	return ok && file.Node.Kind == unix.S_IFREG && dir == path.Clean(dir) && !path.IsAbs(dir) && filepath.IsLocal(target) &&
		strings.HasPrefix(target, history.GitDirAbove(target, false)+"/modules/") && !a.view.Peek(past.At(past.Now), at).Node.IsDir()
}
