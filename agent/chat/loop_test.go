package chat

import (
	"slices"
	"testing"

	"parallax/ipc"
)

func TestCallsThatACrashLeftOpenGetResults(t *testing.T) {
	messages := []*ipc.ChatMessage{
		{Role: "user"}, {Role: "assistant", Calls: []*ipc.ToolCall{{Id: "a"}, {Id: "b"}}},
		{Role: "tool", Call: "a"}, {Role: "tool", Call: "b"}, {Role: "assistant"},
	}
	for stored, want := range [][]string{nil, nil, {"a", "b"}, {"b"}, nil, nil} {
		var open []string
		for _, result := range (&loop{messages: messages[:stored]}).unanswered() {
			open = append(open, result.Call)
		}
		if !slices.Equal(open, want) {
			t.Errorf("with %d messages stored, %q get results, want %q", stored, open, want)
		}
	}
}
