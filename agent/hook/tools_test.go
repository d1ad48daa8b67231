package hook

import (
	"fmt"
	"strings"
	"testing"
)

func TestToolCallsBecomeIntents(t *testing.T) {
	for _, c := range []struct{ tool, input, want string }{
		{"run_shell_command", `{"command":"make","dir_path":"sub"}`, "execute_command /p/sub make;"},
		{"Shell", `{"command":"make","working_directory":"/q"}`, "execute_command /q make;"},
		{"Monitor", `{"command":"tail -f log"}`, "execute_command /p tail -f log;"},
		{"Monitor", `{"ws":{"url":"wss://a.example"}}`, "http_request /p wss://a.example;"},
		{"Write", `{"file_path":"a","content":"x"}`, "write_file /p a x;"},
		{"MultiEdit", `{"file_path":"a","edits":[{"new_string":"x"},{"new_string":"y"}]}`, "write_file /p a x y;"},
		{"NotebookEdit", `{"notebook_path":"a.ipynb","new_source":"x"}`, "write_file /p a.ipynb x;"},
		{"Delete", `{"path":"a"}`, "delete_file /p a;"},
		{"Grep", `{"pattern":"x"}`, "read_file /p .;"},
		{"read_many_files", `{"include":["a","b/*"]}`, "read_file /p a;read_file /p b/*;"},
		{"web_fetch", `{"prompt":"compare http://a.example and HTTPS://b.example"}`, "http_request /p http://a.example;http_request /p HTTPS://b.example;"},
		{"save_memory", `{"fact":"x"}`, "memory_write /p x;"},
		{"apply_patch", `{"command":"*** Update File: a\r\n*** Move to: b\r\n-x\r\n+y\r\n"}`, "write_file /p b y;move_file /p a b;"},
		{"Edit", `"*** Begin Patch\n*** Delete File: a\n"`, "delete_file /p a;"},
		{"apply_patch", `{"patchText":"*** Add File: a\n+x\n"}`, "write_file /p a x;"},
		{"Write", `{"path":"a","file_text":"x"}`, "write_file /p a x;"},
		{"edit", `{"filePath":"a","oldString":"x","newString":"y"}`, "write_file /p a y;"},
		{"Grep", `{"paths":["a","b"]}`, "read_file /p a;read_file /p b;"},
		{"TodoWrite", `{}`, ""},
		{"Write", `{"content":"x"}`, "error: Write: its input has no path"},
		{"Bash", `"ls"`, "error: the input of Bash is not a JSON object"},
		{"apply_patch", `{"command":"nothing"}`, "error: apply_patch: its patch names no file"},
		{"apply_patch", `{"command":"` + strings.Repeat(`*** Delete File: a\n`, 65) + `"}`, "error: it has 65 parts, and the limit is 64"},
	} {
		intents, err := intentsOf(c.tool, []byte(c.input), "/p")
		got := ""
		for _, in := range intents {
			all := fmt.Sprintf("%s %s %s %s %s %s %s %s", in.Type, in.Cwd, in.Command, in.Path, in.Content, in.Source, in.Destination, in.Url)
			got += strings.Join(strings.Fields(all), " ") + ";"
		}
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != c.want {
			t.Errorf("%s %s gives %q, want %q", c.tool, c.input, got, c.want)
		}
	}
}

func TestAnEditSaysWhatItReplaces(t *testing.T) {
	for _, c := range []struct{ tool, input, want string }{
		{"Edit", `{"file_path":"a","old_string":"x","new_string":""}`, "x"},
		{"MultiEdit", `{"file_path":"a","edits":[{"old_string":"x"},{"old_string":"y"}]}`, "x\ny\n"},
		{"apply_patch", `{"command":"*** Update File: a\n kept\n-x\n+y\n"}`, "x\n"},
		{"apply_patch", `{"command":"*** Update File: a\n+y\n"}`, ""},
		{"apply_patch", `{"command":"*** Add File: a\n+y\n"}`, "the whole file"},
		{"Write", `{"file_path":"a","content":"x"}`, "the whole file"},
	} {
		intents, err := intentsOf(c.tool, []byte(c.input), "/p")
		if err != nil {
			t.Fatal(err)
		}
		got := string(intents[0].Replaces)
		if intents[0].Replaces == nil {
			got = "the whole file"
		}
		if got != c.want {
			t.Errorf("%s %s replaces %q, want %q", c.tool, c.input, got, c.want)
		}
	}
}
