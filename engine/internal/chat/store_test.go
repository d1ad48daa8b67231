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

// stateWith returns a state directory that has a fixture, as change leaves it.
func stateWith(t *testing.T, id string, change func(string) string) *os.Root {
	fixture, err := os.ReadFile("testdata/" + fileOf(id))
	if err != nil {
		t.Fatal(err)
	}
	state, err := os.OpenRoot(t.TempDir())
	if err != nil || state.Mkdir(folder, 0o700) != nil || state.WriteFile(fileOf(id), []byte(change(string(fixture))), 0o600) != nil {
		t.Fatal("cannot copy the fixture", err)
	}
	t.Cleanup(func() { _ = state.Close() })
	return state
}

func TestFormat1OpensAndGoesOnAfterACrash(t *testing.T) {
	state := stateWith(t, "v1", func(text string) string { return text + `{"level":"public","messages":[{"role":"user","text":"cut sh` })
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
	if text, _ := state.ReadFile(fileOf("v1")); !strings.HasPrefix(string(text), `{"format":2,"title":"count the lines"}`+"\n") {
		t.Errorf("after it was added to, the file is %s", text)
	}
}

func TestFormat2OpensAndIsWhatIsWritten(t *testing.T) {
	state := stateWith(t, "v2", strings.Clone)
	c, err := OpenConversation(state, "v2")
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	want := []*ipc.ChatMessage{
		{Role: "user", Text: "count the lines"},
		{Role: "assistant", Model: "m", Reasoning: "Look.", Extra: `{"reasoning_details":[]}`, Calls: []*ipc.ToolCall{{Id: "c1", Tool: "search", Arguments: "{}", Extra: "{}"}}},
	}
	if diff := cmp.Diff(want, c.Messages, protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
	fresh := NewConversation(state)
	if err := fresh.keep(&ipc.LoopKeep{Messages: want}, shield.LevelPublic); err != nil || fresh.Close() != nil {
		t.Fatal(err)
	}
	fixture, _ := state.ReadFile(fileOf("v2"))
	if written, _ := state.ReadFile(fileOf(fresh.ID)); string(written) != string(fixture) {
		t.Errorf("the format has changed: %s", written)
	}
}

func TestAFileThatCannotBeReadIsRefused(t *testing.T) {
	for want, change := range map[string][2]string{
		"line 1: it has format 3": {`"format":1`, `"format":3`}, "line 3: unknown level": {"restricted", "x"}, "line 4: invalid": {`{"compacted`, "\x00"},
	} {
		state := stateWith(t, "v1", strings.NewReplacer(change[0], change[1]).Replace)
		if _, err := OpenConversation(state, "v1"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
