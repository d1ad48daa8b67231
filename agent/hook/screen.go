package hook

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"parallax/ipc"
)

// screen returns Shield's warning about what a tool has brought back, if it has one.
// Tools that parallax does not know count too: those of MCP servers fetch much that strangers wrote.
func (e *event) screen(ctx context.Context, text string) (string, error) {
	request := &ipc.ScreenRequest{Tool: e.Tool}
	if intents, _ := intentsOf(e.Tool, e.Input, "/"); len(intents) > 0 {
		request.Type = intents[0].Type
	}
	if !slices.Contains([]string{"", "read_file", "execute_command", "http_request"}, request.Type) {
		return "", nil // it only repeats what the agent wrote
	}
	if text == "" {
		return "", nil
	}
	request.Text = []byte(text[:min(len(text), ipc.MaxScreened)])
	reply, err := e.client.Screen(ctx, request)
	return reply.GetWarning(), err
}

// output is the text that a tool has brought back.
func (e *event) output() string {
	var text strings.Builder
	for _, raw := range []json.RawMessage{e.Response, e.Output, e.Result, e.Failure} {
		var value any
		_ = json.Unmarshal(raw, &value) // it may be absent
		collectText(&text, value)
	}
	return text.String()
}

// collectText leaves out single words, such as a type, a path or an image in base64.
func collectText(into *strings.Builder, value any) {
	switch v := value.(type) {
	case string:
		if strings.ContainsFunc(v, func(r rune) bool { return r == ' ' || r > '~' }) {
			into.WriteString(v + "\n")
		}
	case []any:
		for _, item := range v {
			collectText(into, item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			collectText(into, v[key])
		}
	}
}
