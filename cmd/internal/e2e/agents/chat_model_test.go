package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

const chatKey = "not-a-real-key-0123456789"

// A move is a scripted model's answer to one request.
type move func(out http.ResponseWriter, request *http.Request)

type chatRequest struct {
	Messages []struct {
		Role, Content string
		Reasoning     string          `json:"reasoning_content"`
		Details       json.RawMessage `json:"reasoning_details"`
		Call          string          `json:"tool_call_id"`
		Calls         []struct {
			ID    string
			Extra json.RawMessage `json:"extra_content"`
		} `json:"tool_calls"`
	}
	Tools []struct{ Function struct{ Name string } }
}

func (r chatRequest) last() string { return r.Messages[len(r.Messages)-1].Content }

func (r chatRequest) text() (all string) {
	for _, m := range r.Messages {
		all += m.Content + "\n"
	}
	return all
}

func (r chatRequest) tools() (names []string) {
	for _, t := range r.Tools {
		names = append(names, t.Function.Name)
	}
	return names
}

// A chatting workspace has a model that makes its moves in turn.
type chatting struct {
	sandboxed
	mu         sync.Mutex
	moves      []move
	reflection string // its answer to a request without tools
	room       int    // the size of the largest request that it takes, if it has a limit
	requests   []chatRequest
	asides     []chatRequest
}

func newChatting(t *testing.T) *chatting {
	w := &chatting{sandboxed: sandboxed{newShielded(t)}, reflection: "Nothing to note."}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.Env = append(w.Env, "PATH="+sessionPath(), "MODEL_KEY="+chatKey)
	w.Mount()
	for key, value := range map[string]string{"url": server.URL + "/v1", "model": "scripted", "key_env": "MODEL_KEY"} {
		w.Run("config", "set", "chat."+key, value)
	}
	return w
}

func (w *chatting) script(moves ...move) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.moves, w.requests, w.asides = moves, nil, nil
}

func (w *chatting) reflects(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reflection = text
}

func (w *chatting) takesAtMost(size int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.room = size
}

func (w *chatting) heard() (requests, asides []chatRequest) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.requests), slices.Clone(w.asides)
}

// results returns what the model was told last, in each request after the first.
func (w *chatting) results() (all []string) {
	requests, _ := w.heard()
	for _, r := range requests[1:] {
		all = append(all, r.last())
	}
	return all
}

func (w *chatting) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	var r chatRequest
	if err := json.Unmarshal(body, &r); err != nil || request.URL.Path != "/v1/chat/completions" || request.Header.Get("Authorization") != "Bearer "+chatKey {
		w.t.Errorf("a request for %s with %v: %v", request.URL, request.Header, err)
	} else if strings.Contains(string(body), chatKey) {
		w.t.Errorf("the model was told its key: %s", body)
	}
	// As real servers do, it insists on a result for each call, and for nothing else.
	var open []string
	for _, m := range r.Messages {
		if m.Role == "tool" && len(open) > 0 && open[0] == m.Call {
			open = open[1:]
		} else if m.Role == "tool" || len(open) > 0 {
			w.t.Errorf("calls and results do not pair up in %s", body)
		}
		for _, call := range m.Calls {
			open = append(open, call.ID)
		}
	}
	w.mu.Lock()
	next := says(w.reflection)
	switch {
	case w.room > 0 && len(body) > w.room:
		next = refuses(http.StatusBadRequest, "the request exceeds the available context size")
	case len(r.Tools) == 0:
		w.asides = append(w.asides, r)
	case len(w.moves) > 0:
		w.requests = append(w.requests, r)
		next, w.moves = w.moves[0], w.moves[1:]
	default:
		w.requests = append(w.requests, r)
		w.t.Errorf("the script has ended before %q", r.last())
	}
	w.mu.Unlock()
	out.Header().Set("Content-Type", "text/event-stream")
	next(out, request)
}

func sendChunk(out http.ResponseWriter, delta fields, finish any) {
	chunk, _ := json.Marshal(fields{"choices": []fields{{"index": 0, "delta": delta, "finish_reason": finish}}})
	fmt.Fprintf(out, "data: %s\n\n", chunk)
	out.(http.Flusher).Flush()
}

func says(text string) move {
	return func(out http.ResponseWriter, _ *http.Request) {
		for word := range strings.SplitAfterSeq(text, " ") {
			sendChunk(out, fields{"content": word}, nil)
		}
		sendChunk(out, fields{}, "stop")
		fmt.Fprint(out, "data: [DONE]\n\n")
	}
}

// calls takes pairs of a tool and its arguments, which it sends in two pieces.
func calls(pairs ...any) move {
	return func(out http.ResponseWriter, _ *http.Request) {
		for i := range len(pairs) / 2 {
			arguments, verbatim := pairs[2*i+1].(string)
			if !verbatim {
				text, _ := json.Marshal(pairs[2*i+1])
				arguments = string(text)
			}
			sendChunk(out, fields{"tool_calls": []fields{{"index": i, "id": fmt.Sprint("call_", i), "function": fields{"name": pairs[2*i], "arguments": arguments[:1]}}}}, nil)
			sendChunk(out, fields{"tool_calls": []fields{{"index": i, "function": fields{"arguments": arguments[1:]}}}}, nil)
		}
		sendChunk(out, fields{}, "tool_calls")
	}
}

func runs(command string) move { return calls("run_command", fields{"command": command}) }

func refuses(status int, message string) move {
	return func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "application/json")
		out.Header().Set("Retry-After-Ms", "1")
		out.WriteHeader(status)
		_ = json.NewEncoder(out).Encode(fields{"error": fields{"message": message}})
	}
}

// stalls says something, and then nothing until its caller goes away.
func stalls(text string) move {
	return func(out http.ResponseWriter, request *http.Request) {
		sendChunk(out, fields{"content": text}, nil)
		<-request.Context().Done()
	}
}

// A chatWindow is a chat on a terminal.
type chatWindow struct {
	*console
	*harness.Process
	w *chatting
}

func (w *chatting) window(flags ...string) chatWindow {
	c := w.console()
	argv := append([]string{"sh", "-c", `exec setsid -wc parallax -C project chat "$@" <"$0" >"$0" 2>&1`, c.path}, flags...)
	return chatWindow{c, w.Start(w.Scratch, argv...), w}
}

// after waits for texts in turn, and types keys.
func (c chatWindow) after(keys string, texts ...string) {
	c.w.t.Helper()
	defer func() {
		if c.w.t.Failed() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.w.t.Logf("the terminal shows %q", c.seen)
		}
	}()
	for _, text := range texts {
		c.w.eventually("the text "+text, func() bool { return c.shows(text) })
	}
	_, err := c.WriteString(keys)
	c.w.Check(err)
}

// enter types a line at the next prompt that is empty.
func (c chatWindow) enter(line string, before ...string) {
	c.w.t.Helper()
	c.after(line+"\r", append(before, "> \r\x1b[")...)
}

func (c chatWindow) leave(before ...string) {
	c.w.t.Helper()
	c.enter("/exit", before...)
	if o := c.Wait(); o.Code != 0 {
		c.w.t.Fatal(o)
	}
}
