package guarded

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"parallax/fusefs"
	"parallax/internal/fspath"
)

// A role is what a path is to git.
type role int

const (
	plain      role = iota
	dotGit          // a git directory, or a file that says where that is
	structure       // a folder in which the roles below can be
	hook            // or anything else under the top hooks
	config          // changed only by renaming its lock over it, which is when it is read
	configLock      //
	commonDir       // says where a worktree's git directory goes on
)

// hookName matches the names by which git runs hooks, and probeName those of the
// symlinks with which it tries out a filesystem.
var (
	hookName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(pre|post|p4)-|-msg$|^(update|proc-receive|reference-transaction|push-to-checkout|sendemail-validate|fsmonitor-watchman.*)$`)
	})
	probeName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^t[0-9A-Za-z]{6}$`) })
)

// inGit returns the names below .git. The git directory of a submodule or a worktree
// is nested: it can be at any depth, and under any names.
func inGit(name string) (inside []string, nested, found bool) {
	names := strings.Split(strings.ToLower(name), "/")
	for i := 0; i < len(names) && !nested; i++ {
		if names[i] == ".git" {
			inside, found = names[i+1:], true
			nested = len(inside) > 0 && (inside[0] == "modules" || inside[0] == "worktrees")
		}
	}
	return inside, nested, found
}

func roleOf(name string) role {
	inside, nested, found := inGit(name)
	if !found {
		return plain
	} else if len(inside) == 0 {
		return dotGit
	}
	base, below := inside[len(inside)-1], len(inside) > 1
	inHooks := below && (inside[0] == "hooks" || nested && inside[len(inside)-2] == "hooks" && hookName().MatchString(base))
	switch own := nested || !below; {
	case inHooks && !strings.HasSuffix(base, ".sample"):
		return hook
	case own && (base == "config" || base == "config.worktree"):
		return config
	case own && (base == "config.lock" || base == "config.worktree.lock"):
		return configLock
	case own && base == "commondir":
		return commonDir
	case nested || inside[0] == "hooks":
		return structure
	}
	return plain
}

// checkGit lets anything be removed, and moved away: that plants nothing. What keeps
// its inode under another name is no longer read by git.
func (w Workspace) checkGit(c fusefs.Change) (rule string) {
	target := c.Path
	if c.Op == fusefs.OpMove {
		target = c.To
	}
	role := w.roleOf(target)
	if c.Op == fusefs.OpRemove || role == plain {
		return ""
	}
	made := c.Op == fusefs.OpCreate && !c.Linked
	folder := c.Type == unix.S_IFDIR && (made || c.Op == fusefs.OpWrite)
	file := c.Type == unix.S_IFREG && (made || c.Op == fusefs.OpWrite && !c.Linked)

	var allowed bool
	rule = RuleGitLayout
	switch role {
	case hook:
		allowed, rule = folder, RuleGitHooks
	case structure:
		// The probe leads to a name beside it, where the same roles hold.
		probe := made && c.Type == unix.S_IFLNK && string(c.Data) == "testing" && probeName().MatchString(path.Base(target))
		allowed = folder || c.Type == unix.S_IFREG || probe
	case configLock:
		allowed, rule = file, RuleGitConfig
	case config:
		allowed, rule = folder || file && (made || c.AttrsOnly) || c.Op == fusefs.OpMove && w.roleOf(c.Path) == configLock && w.harmless(c), RuleGitConfig
	case commonDir:
		allowed = file && path.Base(path.Dir(path.Dir(target))) == "worktrees" && writesOnly(c, func(text string) bool { return text == "../.." })
	case dotGit:
		allowed = folder || file && writesOnly(c, func(text string) bool { return w.pointsIntoGit(target, text) })
	}
	if allowed {
		return ""
	}
	return rule
}

// writesOnly reports whether a change to a file of one line leaves it empty, as it was, or valid.
func writesOnly(c fusefs.Change, valid func(line string) bool) bool {
	line, whole := strings.CutSuffix(string(c.Data), "\n")
	return c.Op == fusefs.OpCreate || c.AttrsOnly || c.Emptied || whole && valid(line)
}

// pointsIntoGit accepts only the git directory of a submodule or a worktree, within
// that of a folder above or of a session. No symlink can be on that way.
func (w Workspace) pointsIntoGit(file, line string) bool {
	dir, ok := strings.CutPrefix(line, "gitdir: ")
	if !ok || dir != path.Clean(dir) {
		return false
	} else if !path.IsAbs(dir) {
		dir = path.Join(w.Root, path.Dir(file), dir)
	}
	if w.isWorktreeDir(dir) {
		return true
	}
	above, inside, _ := strings.Cut(dir, "/.git/")
	return fspath.Within(above, w.Root) && strings.HasPrefix(path.Join(w.Root, file), above+"/") &&
		(strings.HasPrefix(inside, "modules/") || strings.HasPrefix(inside, "worktrees/"))
}

// harmless reports whether a new config runs no program that the old one did not.
func (w Workspace) harmless(c fusefs.Change) bool {
	next, err := w.ReadFile(c.Path)
	if err != nil || c.Type != unix.S_IFREG {
		return false
	}
	present, err := w.ReadFile(c.To)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	known := risks(string(present))
	return !slices.ContainsFunc(risks(string(next)), func(risk string) bool { return !slices.Contains(known, risk) })
}
