package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"parallax/ipc"
)

// maxIntents is how many actions a session may have running.
const maxIntents = 64

// The input of a tool. A map, since a struct would also take "Command" for "command",
// and judge a field that the agent does not run.
type input map[string]any

// inputOf also takes a bare patch, which is what Copilot gives for its Edit of that kind.
func inputOf(arguments json.RawMessage) (in input, err error) {
	var patch string
	if json.Unmarshal(arguments, &patch) == nil && strings.HasPrefix(strings.TrimSpace(patch), "*** Begin Patch") {
		return input{"patchText": patch}, nil
	}
	err = json.Unmarshal(arguments, &in)
	return in, err
}

// text returns the first of some fields that is a string with something in it.
func (in input) text(names ...string) string {
	for _, name := range names {
		if value, _ := in[name].(string); value != "" {
			return value
		}
	}
	return ""
}

func (in input) path() []byte {
	return []byte(in.text("file_path", "filePath", "notebook_path", "path", "dir_path"))
}

// tools maps the tools of all agents, whose names do not clash.
var tools = map[string]func(input) ([]*ipc.Intent, error){
	"Bash": execute, "PowerShell": execute, "Shell": execute, "run_shell_command": execute, "Monitor": monitor,
	"Write": write, "Edit": write, "MultiEdit": write, "NotebookEdit": write, "write_file": write, "replace": write,
	"Read": read, "read_file": read, "view_image": read, "Grep": search, "grep_search": search, "read_many_files": readMany,
	"Delete": remove, "apply_patch": applyPatch, "WebFetch": fetch, "web_fetch": fetch, "save_memory": remember,
	"bash": execute, "write": write, "edit": write, "read": read, "grep": search, "webfetch": fetch,
}

// intentsOf returns none for a tool that is not listed.
func intentsOf(tool string, arguments json.RawMessage, cwd string) ([]*ipc.Intent, error) {
	if tool == "" {
		return nil, errors.New("the event names no tool")
	}
	translate := tools[tool]
	if translate == nil {
		return nil, nil
	}
	in, err := inputOf(arguments)
	if err != nil {
		return nil, fmt.Errorf("the input of %s is not a JSON object", tool)
	}
	if in["patchText"] != nil && tool == "Edit" {
		translate = applyPatch
	}
	intents, err := translate(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", tool, err)
	} else if len(intents) > maxIntents {
		return nil, &ipc.Error{Message: fmt.Sprintf("it has %d parts, and the limit is %d", len(intents), maxIntents), Hint: "split it into several calls"}
	}
	for _, intent := range intents {
		if dir := string(intent.Cwd); !filepath.IsAbs(dir) {
			intent.Cwd = []byte(filepath.Join(cwd, dir))
		}
	}
	return intents, nil
}

func one(intent *ipc.Intent, needed string) ([]*ipc.Intent, error) {
	if intent.Command == "" && len(intent.Path) == 0 {
		return nil, fmt.Errorf("its input has no %s", needed)
	}
	return []*ipc.Intent{intent}, nil
}

func execute(in input) ([]*ipc.Intent, error) {
	return one(&ipc.Intent{Type: "execute_command", Command: in.text("command"), Cwd: []byte(in.text("dir_path", "working_directory", "workdir", "cwd"))}, "command")
}

// monitor watches either a command or a socket.
func monitor(in input) ([]*ipc.Intent, error) {
	if socket, ok := in["ws"].(map[string]any); ok && in["command"] == nil {
		return []*ipc.Intent{{Type: "http_request", Method: "GET", Url: input(socket).text("url")}}, nil
	}
	return execute(in)
}

// write gives Shield the text that an edit brings in, and not the whole file.
func write(in input) ([]*ipc.Intent, error) {
	content := in.text("content", "contents", "file_text", "new_string", "newString", "new_str", "new_source")
	replaces := in.text("old_string", "oldString", "old_str")
	edits, _ := in["edits"].([]any)
	for _, edit := range edits {
		fields, _ := edit.(map[string]any)
		content += input(fields).text("new_string") + "\n"
		replaces += input(fields).text("old_string") + "\n"
	}
	intent := &ipc.Intent{Type: "write_file", Path: in.path(), Content: []byte(content)}
	if replaces != "" || in["notebook_path"] != nil { // the edit of a cell does not say what it held
		intent.Replaces = []byte(replaces)
	}
	return one(intent, "path")
}

func read(in input) ([]*ipc.Intent, error) {
	return one(&ipc.Intent{Type: "read_file", Path: in.path()}, "path")
}

func remove(in input) ([]*ipc.Intent, error) {
	return one(&ipc.Intent{Type: "delete_file", Path: in.path()}, "path")
}

func search(in input) ([]*ipc.Intent, error) {
	if paths, _ := in["paths"].([]any); len(paths) > 0 {
		return readMany(input{"include": paths})
	}
	return read(input{"path": cmp.Or(string(in.path()), in.text("paths"), ".")})
}

func readMany(in input) (intents []*ipc.Intent, _ error) { //nolint:unparam // all translations have one type
	patterns, _ := in["include"].([]any)
	for _, pattern := range patterns {
		intents = append(intents, &ipc.Intent{Type: "read_file", Path: fmt.Append(nil, pattern)})
	}
	return intents, nil
}

var address = regexp.MustCompile(`(?i)\bhttps?://\S+`)

// fetch takes Gemini's addresses from the prose that it gives them in.
func fetch(in input) (intents []*ipc.Intent, _ error) {
	urls := []string{in.text("url")}
	if urls[0] == "" {
		urls = address.FindAllString(in.text("prompt"), -1)
	}
	for _, url := range urls {
		intents = append(intents, &ipc.Intent{Type: "http_request", Method: "GET", Url: url})
	}
	if len(intents) == 0 {
		return nil, errors.New("its input has no address")
	}
	return intents, nil
}

func remember(in input) ([]*ipc.Intent, error) { //nolint:unparam // all translations have one type
	return []*ipc.Intent{{Type: "memory_write", Content: []byte(in.text("fact"))}}, nil
}

// applyPatch reads Codex's patches, which have a header for each file. Codex trims a
// header's line, so a line that only might be one is taken for one.
func applyPatch(in input) (intents []*ipc.Intent, _ error) {
	var written *ipc.Intent
	for line := range strings.Lines(in.text("command", "input", "patch", "patchText")) {
		header, path, _ := strings.Cut(strings.TrimSpace(line), ": ")
		name := []byte(strings.TrimSpace(path))
		switch {
		case header == "*** Add File" || header == "*** Update File":
			written = &ipc.Intent{Type: "write_file", Path: name}
			if header == "*** Update File" {
				written.Replaces = []byte{}
			}
			intents = append(intents, written)
		case header == "*** Delete File":
			intents = append(intents, &ipc.Intent{Type: "delete_file", Path: name})
		case header == "*** Move to" && written != nil:
			intents = append(intents, &ipc.Intent{Type: "move_file", Source: written.Path, Destination: name})
			written.Path = name
		case line[0] == '+' && written != nil:
			written.Content = append(written.Content, line[1:]...)
		case line[0] == '-' && written != nil:
			written.Replaces = append(written.Replaces, line[1:]...)
		}
	}
	if len(intents) == 0 {
		return nil, errors.New("its patch names no file")
	}
	return intents, nil
}
