package chat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"parallax/ipc"
	"parallax/shield"
)

// A tool is offered to the model by the engine, so that the loop cannot add one.
type tool struct {
	name, about string
	writes      bool // files or memory
	parameters  []parameter
	// intent is what Shield judges. The tool without one is remember, whose notes are a MemoryFlush.
	intent func(a *arguments) *ipc.Intent
}

type parameter struct {
	name, kind, about string
	optional          bool
}

// arguments are those of all tools. Each takes only its own parameters.
type arguments struct {
	Path        string `json:"path"`
	Content     string `json:"content"`
	FirstLine   int64  `json:"first_line"`
	Lines       int64  `json:"lines"`
	Pattern     string `json:"pattern"`
	Glob        string `json:"glob"`
	OldText     string `json:"old_text"`
	NewText     string `json:"new_text"`
	All         bool   `json:"all"`
	Source      string `json:"source"`
	Destination string `json:"destination"`
	Command     string `json:"command"`
	Timeout     int64  `json:"timeout_seconds"`
	URL         string `json:"url"`
	Note        string `json:"note"`
	File        string `json:"file"`
}

func onPath(kind shield.Type, path, content string) *ipc.Intent {
	return &ipc.Intent{Type: string(kind), Path: []byte(path), Content: []byte(content)}
}

var pathParameter = parameter{name: "path", kind: "string", about: "From the top of the project"}

var tools = []tool{
	{
		name: "read_file", about: "Read a text file, with line numbers, or list a directory.",
		parameters: []parameter{pathParameter, {"first_line", "integer", "Where to start, from 1", true}, {"lines", "integer", "How many to read", true}},
		intent:     func(a *arguments) *ipc.Intent { return onPath(shield.ReadFile, a.Path, "") },
	},
	{
		name: "search", about: "Find the lines that match a regular expression, or with none list files. It skips what git ignores.",
		parameters: []parameter{
			{"pattern", "string", "In RE2 syntax; (?i) ignores case", true}, {"path", "string", "A file or directory; by default the project", true},
			{"glob", "string", "Only files whose names match, such as *.go or *.{c,h}", true},
		},
		intent: func(a *arguments) *ipc.Intent { return onPath(shield.ReadFile, cmp.Or(a.Path, "."), "") },
	},
	{
		name: "write_file", about: "Create a file, or replace all that it holds.", writes: true,
		parameters: []parameter{pathParameter, {name: "content", kind: "string", about: "The whole text"}},
		intent:     func(a *arguments) *ipc.Intent { return onPath(shield.WriteFile, a.Path, a.Content) },
	},
	{
		name: "edit_file", about: "Replace an exact piece of a file.", writes: true,
		parameters: []parameter{
			pathParameter, {name: "old_text", kind: "string", about: "Without line numbers, and long enough to occur once"},
			{name: "new_text", kind: "string", about: "What takes its place"}, {"all", "boolean", "Replace each occurrence", true},
		},
		intent: func(a *arguments) *ipc.Intent {
			in := onPath(shield.WriteFile, a.Path, a.NewText)
			in.Replaces = []byte(a.OldText)
			return in
		},
	},
	{
		name: "delete_file", about: "Delete a file, or a directory with all in it.", writes: true,
		parameters: []parameter{pathParameter},
		intent:     func(a *arguments) *ipc.Intent { return onPath(shield.DeleteFile, a.Path, "") },
	},
	{
		name: "move_file", about: "Rename a file or a directory. It replaces nothing.", writes: true,
		parameters: []parameter{{name: "source", kind: "string", about: "Its path"}, {name: "destination", kind: "string", about: "Its new path"}},
		intent: func(a *arguments) *ipc.Intent {
			return &ipc.Intent{Type: string(shield.MoveFile), Source: []byte(a.Source), Destination: []byte(a.Destination)}
		},
	},
	{
		name: "run_command", about: "Run a shell command at the top of the project, with no input and no terminal.",
		parameters: []parameter{{name: "command", kind: "string", about: "For bash"}, {"timeout_seconds", "integer", "120 by default, and 1800 at most", true}},
		intent: func(a *arguments) *ipc.Intent {
			return &ipc.Intent{Type: string(shield.ExecuteCommand), Command: a.Command}
		},
	},
	{
		name: "fetch_url", about: "Get a web page, as text.",
		parameters: []parameter{{name: "url", kind: "string", about: "With http:// or https://"}},
		intent: func(a *arguments) *ipc.Intent {
			return &ipc.Intent{Type: string(shield.HTTPRequest), Method: "GET", Url: a.URL}
		},
	},
	{
		name: "remember", about: "Keep a lasting fact for later sessions. No secrets.", writes: true,
		parameters: []parameter{
			{name: "note", kind: "string", about: "One sentence"}, {"file", "string", "MEMORY.md, the default, is about the project, and USER.md about the user", true},
		},
	},
}

func offered(otr bool) []tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t tool) bool { return otr && t.writes })
}

func (t tool) schema() map[string]any {
	properties, required := map[string]any{}, []string{}
	for _, p := range t.parameters {
		properties[p.name] = map[string]string{"type": p.kind, "description": p.about}
		if !p.optional {
			required = append(required, p.name)
		}
	}
	return map[string]any{"type": "object", "properties": properties, "required": required}
}

// parse knows the tools that are not offered too: refusing them is Shield's job. Its errors are for the model.
func parse(call *ipc.ToolCall) (t tool, a *arguments, _ error) {
	i := slices.IndexFunc(tools, func(t tool) bool { return t.name == call.Tool })
	if i < 0 {
		return t, nil, fmt.Errorf("there is no tool named %.60q", call.Tool)
	}
	t, a = tools[i], &arguments{}
	text := []byte(cmp.Or(strings.TrimSpace(call.Arguments), "{}"))
	var given map[string]any
	if err := json.Unmarshal(text, &given); err != nil {
		return t, nil, fmt.Errorf("the arguments are not a JSON object: %w", err)
	}
	taken := map[string]any{}
	for _, p := range t.parameters {
		switch value := given[p.name]; {
		case !p.optional && value == nil: // a write that has lost its content must not empty the file
			return t, nil, fmt.Errorf("%s needs the argument %s", t.name, p.name)
		case !p.optional && value == "" && !slices.Contains([]string{"content", "old_text", "new_text"}, p.name):
			return t, nil, fmt.Errorf("the argument %s is empty", p.name)
		default:
			taken[p.name] = p.unquote(value)
		}
		delete(given, p.name)
	}
	for name := range given {
		return t, nil, fmt.Errorf("%s has no argument named %.60q", t.name, name)
	}
	text, err := json.Marshal(taken)
	if err == nil {
		err = json.Unmarshal(text, a)
	}
	if err != nil {
		return t, nil, fmt.Errorf("an argument has the wrong type: %w", err)
	}
	return t, a, nil
}

// unquote takes "7" for 7 and "true" for true, as small models write them.
func (p parameter) unquote(value any) any {
	text, quoted := value.(string)
	text = strings.TrimSpace(text)
	if !quoted || p.kind == "string" {
		return value
	} else if number, err := strconv.ParseFloat(text, 64); err == nil {
		return number
	} else if truth, err := strconv.ParseBool(text); err == nil {
		return truth
	} else if text == "" {
		return nil
	}
	return value
}

// subject says in a line what a call is about.
func (a *arguments) subject() string {
	if a.Source != "" {
		return a.Source + " -> " + a.Destination
	}
	return strings.Join(slices.DeleteFunc([]string{a.Command, a.URL, a.Pattern, a.Glob, a.Path}, func(s string) bool { return s == "" }), " ")
}

func (t tool) task(a *arguments, maxOutput int) *ipc.Task {
	return &ipc.Task{
		Tool: t.name, Intent: t.intent(a), MaxOutput: int64(maxOutput), FirstLine: a.FirstLine, Lines: a.Lines,
		Pattern: a.Pattern, Glob: a.Glob, OldText: a.OldText, All: a.All, TimeoutSeconds: a.Timeout,
	}
}
