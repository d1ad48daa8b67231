// Package wiring owns where each agent keeps its settings, and how hooks are written in them.
package wiring

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Timeout is how long an agent waits for a hook, which may be holding a call for approval.
const Timeout = time.Hour

// An Agent is a program that calls hooks.
type Agent struct {
	Name string
	// The names of its events. Failed is empty if After covers failures too.
	Prompt, Before, After, Failed, Stop string
	// Variable moves its folder, and File is the one in there that holds hooks.
	Variable, File string
}

// Agents are all that parallax knows.
var Agents = []Agent{
	{"claude", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "CLAUDE_CONFIG_DIR", "settings.json"},
	{"codex", "UserPromptSubmit", "PreToolUse", "PostToolUse", "", "Stop", "CODEX_HOME", "hooks.json"},
	{"gemini", "BeforeAgent", "BeforeTool", "AfterTool", "", "AfterAgent", "GEMINI_CLI_HOME", "settings.json"},
	{"cursor", "beforeSubmitPrompt", "preToolUse", "postToolUse", "postToolUseFailure", "stop", "", "hooks.json"},
}

// Named finds an agent.
func Named(name string) (Agent, bool) {
	for _, a := range Agents {
		if a.Name == name {
			return a, true
		}
	}
	return Agent{}, false
}

// Events lists those that parallax hooks.
func (a Agent) Events() []string {
	return strings.Fields(strings.Join([]string{a.Prompt, a.Before, a.After, a.Failed, a.Stop}, " "))
}

// Dir returns the folder of the user's settings.
func (a Agent) Dir() (string, error) {
	if moved := os.Getenv(a.Variable); moved != "" {
		return filepath.Abs(a.DirAt(moved))
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, "."+a.Name), err
}

// DirAt returns that folder for a value of Variable.
func (a Agent) DirAt(value string) string {
	if a.Name == "gemini" {
		return filepath.Join(value, ".gemini")
	}
	return value
}

// Command is the shell command of a hook. Agents let a call run if its hook crashes or
// is missing, and refuse it on exit 2. After other events, exit 2 would do harm.
func (a Agent) Command(program, event string) string {
	command := "'" + strings.ReplaceAll(program, "'", `'\''`) + "' hook " + a.Name
	if event == a.Before {
		return command + " || exit 2"
	}
	return command + " || exit 1"
}

var ownCommand = regexp.MustCompile(`^'.+' hook (claude|codex|gemini|cursor) \|\| exit [12]$`)

// entry is what an event's list gains.
func (a Agent) entry(program, event string) map[string]any {
	handler := map[string]any{"type": "command", "command": a.Command(program, event), "timeout": int(Timeout.Seconds())}
	switch {
	case a.Name == "cursor":
		delete(handler, "type")
		if event == a.Before {
			handler["failClosed"] = true
		}
		return handler
	case a.Name == "gemini":
		handler["name"], handler["timeout"] = "parallax", Timeout.Milliseconds()
	case a.Name == "claude" && event == a.Before:
		handler["onFailure"] = "block"
	}
	return map[string]any{"hooks": []any{handler}}
}
