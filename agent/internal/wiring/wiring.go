// Package wiring owns the formats in which agents take hooks, and the editing of their settings.
package wiring

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	"parallax/agent/internal/shellword"
)

// Timeout is how long an agent waits for a hook, which may be holding a call for approval.
const Timeout = time.Hour

// A Format is a way of calling hooks, named for the agent that it comes from.
type Format struct {
	Name string
	// The names of its events. Failed is empty if After covers failures too.
	Prompt, Before, After, Failed, Stop string
}

// Formats are all that parallax knows.
var Formats = []Format{
	{"claude", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop"},
	{"codex", "UserPromptSubmit", "PreToolUse", "PostToolUse", "", "Stop"},
	{"copilot", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop"},
	{"cursor", "beforeSubmitPrompt", "preToolUse", "postToolUse", "postToolUseFailure", "stop"},
	{"gemini", "BeforeAgent", "BeforeTool", "AfterTool", "", "AfterAgent"},
	{"opencode", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop"},
}

// Named finds a format.
func Named(name string) (Format, bool) {
	for _, f := range Formats {
		if f.Name == name {
			return f, true
		}
	}
	return Format{}, false
}

// Events lists those that parallax hooks.
func (f Format) Events() []string {
	return strings.Fields(strings.Join([]string{f.Prompt, f.Before, f.After, f.Failed, f.Stop}, " "))
}

// plugin stands in for hooks in opencode, which has none.
//
//go:embed opencode.js
var plugin []byte

// With returns the text of a file of hooks, with those that run program in it.
func (f Format) With(text []byte, program string) ([]byte, error) {
	if f.Name == "opencode" {
		if rest, _, _ := f.Without(text); len(rest) > 0 {
			return nil, errors.New("it is not the plugin of parallax")
		}
		quoted, err := json.Marshal(program)
		return bytes.Replace(plugin, []byte(`"PROGRAM"`), quoted, 1), err
	}
	s, err := Parse(text)
	if err == nil {
		err = s.AddHooks(f, program)
	}
	if err != nil {
		return nil, err
	}
	return s.Bytes(), nil
}

// Without returns the text with no hooks of parallax, and whether it had any. Of a plugin, nothing is left.
func (f Format) Without(text []byte) (rest []byte, found bool, _ error) {
	if f.Name == "opencode" {
		if heading, _, _ := bytes.Cut(plugin, []byte("\n")); bytes.HasPrefix(text, heading) {
			return nil, true, nil
		}
		return text, false, nil
	}
	s, err := Parse(text)
	if err != nil || !s.RemoveHooks() {
		return text, false, err
	}
	return s.Bytes(), true, nil
}

// Command is the shell command of a hook. Agents let a call run if its hook crashes or
// is missing, and refuse it on exit 2. After other events, exit 2 would do harm.
func (f Format) Command(program, event string) string {
	command := shellword.Quote(program) + " hook " + f.Name
	if event == f.Before {
		return command + " || exit 2"
	}
	return command + " || exit 1"
}

var ownCommand = regexp.MustCompile(`^'.+' hook (claude|codex|copilot|cursor|gemini) \|\| exit [12]$`)

// entry is what an event's list gains.
func (f Format) entry(program, event string) map[string]any {
	handler := map[string]any{"type": "command", "command": f.Command(program, event), "timeout": int(Timeout.Seconds())}
	switch {
	case f.Name == "cursor":
		delete(handler, "type")
		if event == f.Before {
			handler["failClosed"] = true
		}
		return handler
	case f.Name == "copilot":
		handler["timeoutSec"] = handler["timeout"]
		delete(handler, "timeout")
		return handler
	case f.Name == "gemini":
		handler["name"], handler["timeout"] = "parallax", Timeout.Milliseconds()
	case f.Name == "claude" && event == f.Before:
		handler["onFailure"] = "block"
	}
	return map[string]any{"hooks": []any{handler}}
}
