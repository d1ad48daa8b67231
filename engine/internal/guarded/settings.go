package guarded

import (
	"slices"
	"strings"
	"sync"

	"parallax/internal/catalog"
)

// These lie at the top of the workspace, or of a session's folder. Further down, packages ship such files.
// A name that ends in a slash stands for all that is in that folder.
var (
	editorTasks   = []string{".vscode/tasks.json", ".zed/tasks.json", ".idea/workspace.xml"}
	agentSettings = sync.OnceValue(func() []string { return append(guardedBy(catalog.BuiltIn()), ".vscode/mcp.json") })
)

func guardedBy(agents []*catalog.Agent) (names []string) {
	for _, a := range agents {
		for _, name := range a.Guarded {
			names = append(names, strings.ToLower(name))
		}
	}
	return names
}

// describedByUser returns what the user's own descriptions of agents add.
func describedByUser() []string {
	all, _ := catalog.Load() // a broken one keeps the session from starting
	return slices.DeleteFunc(guardedBy(all), func(name string) bool { return slices.Contains(agentSettings(), name) })
}

// settings returns the rule of the guarded file at name, or of one below it. The name is in lower case.
func (l Layout) settings(name string) (file, folder string) {
	match := func(rule string, places []string) {
		for _, place := range places {
			if place == name || place[len(place)-1] == '/' && strings.HasPrefix(name, place) {
				file = rule
			} else if len(place) > len(name) && place[len(name)] == '/' && strings.HasPrefix(place, name) {
				folder = rule
			}
		}
	}
	match(RuleAgentSettings, agentSettings())
	match(RuleAgentSettings, l.agents)
	match(RuleEditorTasks, editorTasks)
	return file, folder
}
