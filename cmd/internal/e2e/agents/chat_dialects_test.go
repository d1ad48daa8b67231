package agents

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

// sends answers with a body as it is.
func sends(status int, body string) move {
	return func(out http.ResponseWriter, _ *http.Request) {
		out.WriteHeader(status)
		fmt.Fprint(out, body)
	}
}

func streams(events ...string) move {
	return sends(http.StatusOK, "data: "+strings.Join(events, "\n\ndata: ")+"\n\n")
}

func TestTheDialectsOfServers(t *testing.T) {
	w := newChatting(t)
	const hello = `{"choices":[{"delta":{"content":"Hello."}}]}`
	for name, moves := range map[string][]move{
		"comments":         {sends(200, ": OPENROUTER PROCESSING\r\n\r\n\r\ndata: "+hello+"\r\n\r\n: ping\r\n\r\ndata: [DONE]")},
		"no finish_reason": {streams(hello, "[DONE]")},
		"a null error":     {streams(`{"error":null,"choices":[{"delta":{"content":"Hello."},"finish_reason":"stop"}]}`)},
		"content in parts": {streams(`{"choices":[{"delta":{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":"Hello."}]}}]}`, "[DONE]")},
		"no stream": {
			sends(200, `{"choices":[{"message":{"content":null,"tool_calls":[{"function":{"name":"run_command","arguments":"{\"command\":\"touch a\"}"}},
				{"function":{"name":"run_command","arguments":{"command":"touch b"}}}]}}]}`),
			sends(200, "\n "+`{"choices":[{"message":{"content":"Hello."},"finish_reason":"stop"}]}`),
		},
		"an empty message beside a delta": {streams(`{"choices":[{"delta":{"content":"Hello."},"message":{"content":""}}]}`, "[DONE]")},
		"calls without an index or an id": {
			streams(`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"run_command","arguments":"{\"command\":\"touch c"}}]}}]}`,
				`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"run_command","arguments":"{,d}\"}"}}]}}]}`,
				`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"run_command","arguments":"{\"command\":\"touch e\"}"}}]}}]}`, "[DONE]"),
			says("Hello."),
		},
		"an overflow in a list": {
			sends(400, `[{"error":{"code":400,"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`), says("Hello."),
		},
		"an error in the stream": {streams(`{"error":{"message":"overloaded"}}`), says("Hello.")},
	} {
		w.script(moves...)
		if o := w.Try("chat", "-p", "hello"); o.Code != 0 || o.Stdout != "Hello.\n" {
			t.Errorf("%s: %v", name, o)
		}
	}
	w.Sh("ls a b c cd e")
	for want, answer := range map[string]move{
		"content filter":         streams(hello, `{"choices":[{"delta":{},"finish_reason":"content_filter"}]}`, "[DONE]"),
		"a web page":             sends(200, "<!doctype html>"),
		"no credit":              sends(200, `{"error":"no credit"}`),
		"status 404: Not found!": sends(404, "Not found!"),
	} {
		w.script(answer)
		if o := w.Try("chat", "-p", "hello"); o.Code != 1 || !strings.Contains(o.Stderr, want) {
			t.Errorf("want %q: %v", want, o)
		}
	}
}

func TestKeepAlivesAreNotSilence(t *testing.T) {
	w := newChatting(t)
	w.Run("config", "set", "chat.timeout", "8s") // longer than a busy machine stalls
	w.script(func(out http.ResponseWriter, request *http.Request) {
		for range 100 {
			fmt.Fprint(out, ": busy\n\n")
			out.(http.Flusher).Flush()
			time.Sleep(100 * time.Millisecond)
		}
		says("At last.")(out, request)
	})
	w.contains(w.Run("chat", "-p", "hello"), "At last.")
}

func TestReasoningGoesBackToItsModelAlone(t *testing.T) {
	w := newChatting(t)
	const signature = `{"google":{"thought_signature":"c2ln"}}`
	const details = `[{"data":"c2ln","type":"reasoning.encrypted"}]`
	w.script(streams(
		`{"choices":[{"delta":{"reasoning_content":"Let me "}}]}`, `{"choices":[{"delta":{"reasoning_content":"look.","reasoning_details":`+details+`}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"id":"c","extra_content":`+signature+`,"function":{"name":"search","arguments":"{}"}}]},"finish_reason":"tool_calls"}]}`,
	), says("Seen."), says("Again."), says("Another."))
	if said := w.Run("chat", "-p", "look"); strings.Contains(said, "Let me") {
		t.Errorf("the reasoning is shown: %q", said)
	}
	w.Run("chat", "--continue", "-p", "again")
	w.Run("config", "set", "chat.model", "another")
	w.Run("chat", "--continue", "-p", "again")
	requests, _ := w.heard()
	for i, want := range []string{"Let me look." + details + signature, "Let me look." + details + signature, ""} {
		if m := requests[i+1].Messages[2]; m.Reasoning+string(m.Details)+string(m.Calls[0].Extra) != want {
			t.Errorf("request %d has %q, %s and %s", i+1, m.Reasoning, m.Details, m.Calls[0].Extra)
		}
	}
}
