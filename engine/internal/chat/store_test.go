package chat

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"parallax/ipc"
	"parallax/shield"
)

// stateWith returns a state directory that has the fixture of format 1, as change leaves it.
func stateWith(t *testing.T, change func(string) string) *os.Root {
	fixture, err := os.ReadFile("testdata/" + fileOf("v1"))
	if err != nil {
		t.Fatal(err)
	}
	state, err := os.OpenRoot(t.TempDir())
	if err != nil || state.Mkdir(folder, 0o700) != nil || state.WriteFile(fileOf("v1"), []byte(change(string(fixture))), 0o600) != nil {
		t.Fatal("cannot copy the fixture", err)
	}
	t.Cleanup(func() { _ = state.Close() })
	return state
}

func TestFormat1OpensAndGoesOnAfterACrash(t *testing.T) {
	state := stateWith(t, func(text string) string { return text + `{"level":"public","messages":[{"role":"user","text":"cut sh` })
	want := []*ipc.ChatMessage{
		{Role: "user", Text: "A summary"},
		{Role: "assistant", Calls: []*ipc.ToolCall{{Id: "c1", Tool: "read_file", Arguments: `{"path":"a"}`}}},
		{Role: "tool", Text: "1\tone\n", Call: "c1"},
	}
	for range 2 {
		c, err := OpenConversation(state, "v1")
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, c.Messages, protocmp.Transform()); diff != "" || c.Level != shield.LevelRestricted {
			t.Errorf("the level is %v; %s", c.Level, diff)
		}
		want = append(want, want[1])
		if err := c.keep(&ipc.LoopKeep{Messages: want[1:2]}, shield.LevelPublic); err != nil || c.Close() != nil {
			t.Fatal(err)
		}
	}
}

func TestAFileThatCannotBeReadIsRefused(t *testing.T) {
	for want, change := range map[string][2]string{
		"line 1: it has format 2": {`"format":1`, `"format":2`}, "line 3: unknown level": {"restricted", "x"}, "line 4: invalid": {`{"compacted`, "\x00"},
	} {
		state := stateWith(t, strings.NewReplacer(change[0], change[1]).Replace)
		if _, err := OpenConversation(state, "v1"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
