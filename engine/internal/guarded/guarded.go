// Package guarded owns the paths through which a confined session could have the
// owner run something later, or switch off its own guard.
//
// Letter case never counts, as it does not on some filesystems.
package guarded

import (
	"path"
	"slices"
	"strings"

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
)

// settings are at the top of the workspace, or of a session's folder. Further down, packages ship such files.
var settings = map[string]string{
	".claude/settings.json": RuleAgentSettings, ".claude/settings.local.json": RuleAgentSettings, ".mcp.json": RuleAgentSettings,
	".codex/config.toml": RuleAgentSettings, ".codex/hooks.json": RuleAgentSettings, ".gemini/settings.json": RuleAgentSettings,
	".cursor/hooks.json": RuleAgentSettings, ".cursor/mcp.json": RuleAgentSettings, ".vscode/mcp.json": RuleAgentSettings,
	".vscode/tasks.json": RuleEditorTasks, ".zed/tasks.json": RuleEditorTasks, ".idea/workspace.xml": RuleEditorTasks,
}

// settingsIn returns the rule of a guarded file in the folder at name, or "".
func settingsIn(name string) (rule string) {
	name = strings.ToLower(name)
	if name[0] == '.' && !strings.Contains(name, "/") {
		for file, own := range settings {
			if path.Dir(file) == name {
				rule = max(rule, own)
			}
		}
	}
	return rule
}

// File reports whether a session must not have a say in what others read at a path.
func (l Layout) File(name string) bool {
	rule, _ := l.settingsAt(name)
	role := l.roleOf(name)
	return rule != "" || role != plain && role != structure
}

// Folder reports whether what is moved to or from name may become guarded, or cease to be.
func (l Layout) Folder(name string) bool {
	_, rule := l.settingsAt(name)
	return rule != "" || l.roleOf(name) != plain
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
	return w.checkGit(c)
}
