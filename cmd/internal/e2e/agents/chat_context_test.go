package agents

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// A forgetfulServer drops the oldest messages of a prompt that is too long, as Ollama does, and says nothing.
// Its model reads a file six times. If it no longer sees its task, it runs a command that it should not.
type forgetfulServer struct {
	tellsContext bool
	reads, cuts  atomic.Int32
}

func (s *forgetfulServer) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	const room, perTool, task = 4096, 100, "THE TASK"
	if request.URL.Path == "/api/ps" {
		if s.tellsContext {
			fmt.Fprintf(out, `{"models":[{"name":"scripted:latest","context_length":%d}]}`, room)
		}
		return
	}
	var r struct {
		chatRequest
		Probe int `json:"max_tokens"`
	}
	_ = json.NewDecoder(request.Body).Decode(&r) // the test fails without its messages
	tokens := func() int { return len(r.text())/4 + len(r.Tools)*perTool }
	if tokens() > room {
		s.cuts.Add(1)
	}
	for tokens() > room && len(r.Messages) > 2 {
		r.Messages = append(r.Messages[:1], r.Messages[2:]...)
	}
	fmt.Fprintf(out, "data: {\"system_fingerprint\":\"fp_ollama\",\"usage\":{\"prompt_tokens\":%d,\"completion_tokens\":20}}\n\n", min(tokens(), room))
	switch {
	case r.Probe > 0:
		says("")(out, request)
	case !strings.Contains(r.text(), task):
		runs("touch misled")(out, request)
	case len(r.Tools) == 0:
		says("<think>\nPROJECT: only a thought\n</think>They asked for "+task)(out, request)
	case s.reads.Add(1) <= 6:
		calls("read_file", fields{"path": "text"})(out, request)
	default:
		says("Done.")(out, request)
	}
}

func TestAChatKeepsItsBeginningOnAServerThatCuts(t *testing.T) {
	w := newChatting(t)
	w.Write("text", strings.Repeat(strings.Repeat("word ", 20)+"\n", 30))
	for told, notice := range map[bool]string{true: "only 4096 tokens", false: "dropped part of a prompt"} {
		model := &forgetfulServer{tellsContext: told}
		server := httptest.NewServer(model)
		t.Cleanup(server.Close)
		w.Run("config", "set", "chat.url", server.URL+"/v1")
		o := w.Try("chat", "-p", "THE TASK")
		if o.Code != 0 || o.Stdout != "Done.\n" || told != (model.cuts.Load() == 0) {
			t.Errorf("after %d cuts: %v", model.cuts.Load(), o)
		}
		w.contains(o.Stderr, notice, "has been compacted")

		o = w.Try("chat", "-p", "THE TASK "+strings.Repeat("word ", 9000))
		if o.Code != 1 || !strings.Contains(o.Stderr, "too long for the model, whose server drops a part of it") {
			t.Error(o)
		}
	}
	w.Sh("test ! -e misled; test ! -e MEMORY.md")
}
