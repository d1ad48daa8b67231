package chat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parallax/internal/modelapi"
	"parallax/ipc"
)

func modelAt(t *testing.T, handler func(w http.ResponseWriter, body string)) *Model {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		handler(w, string(body))
	}))
	t.Cleanup(server.Close)
	m, err := NewModel(server.URL+"/v1", "m", "", 5*time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func answerWith(w http.ResponseWriter, tokens int) {
	fmt.Fprintf(w, `{"usage":{"prompt_tokens":%d},"choices":[{"finish_reason":"stop","message":{"content":"Yes."}}]}`, tokens)
}

// sizesOf counts the tokens of each message, at four bytes to one.
func sizesOf(body string) (sizes []int) {
	var request struct{ Messages []struct{ Content string } }
	_ = json.Unmarshal([]byte(body), &request) // the test fails without them
	for _, m := range request.Messages {
		sizes = append(sizes, 3+len(m.Content)/4)
	}
	return sizes
}

func sum(sizes []int) (total int) {
	for _, size := range sizes {
		total += size
	}
	return total
}

func ignore(string) {}

// grow has a conversation go on until it fails, or for 30 turns.
func grow(t *testing.T, m *Model, after func(error)) {
	messages := []*ipc.ChatMessage{{Role: "system", Text: strings.Repeat("rule ", 500)}}
	for range 30 {
		messages = append(messages, &ipc.ChatMessage{Role: "user", Text: strings.Repeat("word ", 300)})
		_, err := m.complete(t.Context(), prompt{messages: slices.Clone(messages)}, ignore, ignore)
		if after(err); err != nil {
			return
		}
		messages = append(messages, &ipc.ChatMessage{Role: "assistant", Text: "Yes."})
	}
}

func TestTheFirstPromptThatAServerCutsIsNoticed(t *testing.T) {
	dropping := func(from int) func(sizes []int, room int) int {
		return func(sizes []int, room int) int {
			for sum(sizes) > room {
				sizes = slices.Delete(sizes, from, from+1)
			}
			return sum(sizes)
		}
	}
	for name, cut := range map[string]func(sizes []int, room int) int{
		"the oldest messages": dropping(1), "the messages after the first": dropping(2),
		"what does not fit": func(_ []int, room int) int { return room }, "half": func(_ []int, room int) int { return room/2 + 2 },
	} {
		for _, room := range []int{2048, 4096, 6000} {
			var wasCut atomic.Bool
			m := modelAt(t, func(w http.ResponseWriter, body string) {
				tokens := sum(sizesOf(body))
				if tokens > room {
					wasCut.Store(true)
					tokens = cut(sizesOf(body), room)
				}
				answerWith(w, tokens)
			})
			grow(t, m, func(err error) {
				if errors.Is(err, modelapi.ErrOverflow) != wasCut.Load() {
					t.Fatalf("a server of %d tokens that drops %s: got %v", room, name, err)
				}
			})
			if !wasCut.Load() {
				t.Errorf("%d tokens were never reached", room)
			}
		}
	}
}

func TestAServerThatReadsAllIsNotAccused(t *testing.T) {
	for name, c := range map[string]struct {
		count  func(sizes []int, probe bool) int
		probes int32
	}{
		"counts all":     {func(sizes []int, _ bool) int { return sum(sizes) }, 0},
		"does not count": {func([]int, bool) int { return 0 }, 0},
		"leaves out what it has cached": {func(sizes []int, probe bool) int {
			if probe {
				return sum(sizes)
			}
			return sizes[0] + sizes[len(sizes)-1]
		}, 1},
	} {
		var probes atomic.Int32
		grow(t, modelAt(t, func(w http.ResponseWriter, body string) {
			probe := strings.Contains(body, `"max_tokens":1`)
			if probe {
				probes.Add(1)
			}
			answerWith(w, c.count(sizesOf(body), probe))
		}), func(err error) {
			if err != nil {
				t.Errorf("a server that %s: %v", name, err)
			}
		})
		if probes.Load() != c.probes {
			t.Errorf("a server that %s got %d probes", name, probes.Load())
		}
	}
}

func TestALongRetryAfterIsHonoured(t *testing.T) {
	for after, want := range map[string]string{"90": "asking again in 1m30s", "3600": "takes no request for 1h0m0s"} {
		var requests atomic.Int32
		m := modelAt(t, func(w http.ResponseWriter, _ string) {
			requests.Add(1)
			w.Header().Set("Retry-After", after)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		ctx, interrupt := context.WithCancel(t.Context())
		var said string
		_, err := m.complete(ctx, prompt{}, ignore, func(notice string) { said = notice; interrupt() })
		if interrupt(); !strings.Contains(fmt.Sprint(said, err), want) || requests.Load() != 1 {
			t.Errorf("after %d requests: %q, %v", requests.Load(), said, err)
		}
	}
}

func TestWhatAServerRefusesIsNotSentAgain(t *testing.T) {
	p := prompt{messages: []*ipc.ChatMessage{
		{Role: "assistant", Text: "One.", Model: "another", Reasoning: "Hm."}, {Role: "assistant", Text: "Two.", Model: "m", Extra: `{"reasoning":"Hm."}`},
	}}
	has := func(field string) func(string) bool {
		return func(body string) bool { return strings.Contains(body, `"`+field+`":`) }
	}
	for refusal, refuses := range map[string]func(body string) bool{
		`{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"]}]}`:     has("stream_options"),
		"property 'messages.1.assistant.reasoning' is unsupported":                    has("reasoning"),
		"The `reasoning_content` in the thinking mode must be passed back to the API": func(body string) bool { return strings.Count(body, "reasoning_content") < 2 },
	} {
		var requests atomic.Int32
		m := modelAt(t, func(w http.ResponseWriter, body string) {
			if requests.Add(1); refuses(body) {
				http.Error(w, refusal, http.StatusBadRequest)
			} else {
				answerWith(w, 0)
			}
		})
		for _, want := range []int32{2, 3} {
			if _, err := m.complete(t.Context(), p, ignore, ignore); err != nil || requests.Load() != want {
				t.Errorf("%s: %v after %d requests", refusal, err, requests.Load())
			}
		}
	}
	stubborn := modelAt(t, func(w http.ResponseWriter, _ string) { http.Error(w, "no reasoning here", http.StatusBadRequest) })
	if _, err := stubborn.complete(t.Context(), p, ignore, ignore); err == nil || !strings.Contains(err.Error(), "no reasoning here") {
		t.Errorf("got %v", err)
	}
}
