// Package guarded owns the paths through which a confined session could have the
// owner run something later, or switch off its own guard.
//
// Letter case never counts, as it does not on some filesystems.
package guarded

import (
	"cmp"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/fusefs"
)

// The rules that a change can offend against.
const (
	RuleAgentSettings = "guard-agent-settings"
	RuleEditorTasks   = "guard-editor-tasks"
	RuleGitHooks      = "guard-git-hooks"
	RuleGitConfig     = "guard-git-config"
	RuleGitLayout     = "guard-git-layout"
	RuleCheckout      = "guard-checkout"
	RuleOtherWorktree = "guard-other-worktree"
)

// File reports whether a session must not have a say in what others read at a path.
func (l Layout) File(name string) bool {
	rule, _ := l.settingsAt(name)
	obeyed, _ := l.obeyed.at(name)
	role := l.roleOf(name)
	return rule != "" || obeyed != "" || role != plain && role != structure
}

// Folder reports whether what is moved to or from name may become guarded, or cease to be.
func (l Layout) Folder(name string) bool {
	_, rule := l.settingsAt(name)
	_, obeyed := l.obeyed.at(name)
	return rule != "" || obeyed != "" || l.roleOf(name) != plain
}

// A Workspace is what Check needs to know of one.
type Workspace struct {
	Layout
	Root     string
	ReadFile func(name string) ([]byte, error) // by a relative path
}

// Check returns the rule that a change by a confined session offends against, or "".
func (w Workspace) Check(c fusefs.Change) (rule string) {
	for _, name := range slices.DeleteFunc([]string{c.Path, c.To}, func(name string) bool { return name == "" }) {
		file, folder := w.settingsAt(name)
		if file != "" {
			return file
		}
		// The folder may be made, changed and, once empty, removed, but not swapped for another.
		if folder != "" && (c.Op == fusefs.OpMove || c.Op != fusefs.OpWrite && c.Type != unix.S_IFDIR) {
			return folder
		}
	}
	return cmp.Or(w.obeyed.check(c), w.checkGit(c))
}
