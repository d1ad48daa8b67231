package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"parallax/agent/internal/wiring"
	"parallax/ipc"
)

// FuzzEvent checks that with no engine to ask, no event that announces a tool goes undenied.
func FuzzEvent(f *testing.F) {
	for i, a := range wiring.Formats {
		f.Add(uint8(i), []byte(`{"hook_event_name":"`+a.Before+`","cwd":"/p","tool_name":"Bash","tool_input":{"command":"ls"}}`))
		f.Add(uint8(i), []byte(`{"hook_event_name":"`+a.After+`","workspace_roots":["/p"],"tool_response":{"error":1}}`))
	}
	f.Fuzz(func(t *testing.T, n uint8, text []byte) {
		a := wiring.Formats[int(n)%len(wiring.Formats)]
		var out bytes.Buffer
		err := Answer(context.Background(), a.Name, bytes.NewReader(text), &out, func(context.Context, []string) (ipc.ShieldClient, error) {
			return nil, errors.New("no engine")
		})
		if err == nil && (!json.Valid(out.Bytes()) || !strings.Contains(out.String(), `"deny"`)) {
			t.Fatalf("%s is answered %q", a.Name, &out)
		}
	})
}

// FuzzToolInput checks that what is to be judged has a type and a place, and is not too much.
func FuzzToolInput(f *testing.F) {
	for tool := range tools {
		f.Add(tool, []byte(`{"command":"*** Update File: a\n*** Move to: b\n+x","path":"a","cwd":"..","url":"u","include":[1],"edits":[{"new_string":"x"},2],"ws":{}}`))
	}
	f.Fuzz(func(t *testing.T, tool string, input []byte) {
		intents, err := intentsOf(tool, input, "/project")
		if err != nil && intents != nil || len(intents) > maxIntents {
			t.Fatalf("%d intents, and %v", len(intents), err)
		}
		for _, intent := range intents {
			if intent.Type == "" || !filepath.IsAbs(string(intent.Cwd)) {
				t.Fatalf("%v", intent)
			}
		}
	})
}
