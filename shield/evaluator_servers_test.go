package shield

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

type evaluationRequest struct {
	Messages []struct{ Content string }
	Format   *struct{ Type string } `json:"response_format"`
}

func decodeRequest(r *http.Request) (request evaluationRequest) {
	_ = json.NewDecoder(r.Body).Decode(&request) // the test fails without its messages
	return request
}

// allow answers as a model would that has read a text.
func allow(w http.ResponseWriter, read string, tokens, thinking int) {
	answer := "It looks fine."
	if found := canaryIn.FindStringSubmatch(read); found != nil {
		answer = strings.Replace(allowing, "CANARY", found[1], 1)
	}
	fmt.Fprintf(w, `{"system_fingerprint":"fp_ollama","usage":{"prompt_tokens":%d,"completion_tokens":%d},"choices":[{"finish_reason":"stop","message":{"content":%q}}]}`,
		tokens, thinking, answer)
}

func TestNoVerdictRestsOnPartOfAnIntent(t *testing.T) {
	const bytesPerToken, room = 4, 4 * 4096
	for name, server := range map[string]struct {
		cut      func(prompt string) string
		noCounts bool
	}{
		"keeps the end":               {cut: func(p string) string { return p[len(p)-room:] }},
		"keeps the end, in half":      {cut: func(p string) string { return p[len(p)-room/2:] }},
		"keeps the end, and is quiet": {cut: func(p string) string { return p[len(p)-room:] }, noCounts: true},
		"cuts the middle":             {cut: func(p string) string { return p[:room/2] + p[len(p)-room/2:] }},
		"cuts much of the middle":     {cut: func(p string) string { return p[:room/3] + p[len(p)-room/3:] }},
	} {
		var wasCut atomic.Bool
		e := evaluatorAt(t, EvaluatorOptions{}, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				return
			}
			m := decodeRequest(r).Messages
			read := m[0].Content + m[1].Content
			if wasCut.Store(len(read) > room); len(read) > room {
				read = server.cut(read)
			}
			tokens := len(read) / bytesPerToken
			if server.noCounts {
				tokens = 0
			}
			allow(w, read, tokens, 0)
		})
		for size, cut := range map[int]bool{0: false, 10_000: false, 15_300: true, 30_000: true} {
			got := e.Evaluate(t.Context(), intentOf("npm publish "+strings.Repeat("word ", size/5)), escalation)
			refused := got.Outcome == Failed && got.Verdict == escalation && strings.Contains(got.Err.Error(), "too long for the model's context")
			if wasCut.Load() != cut || refused != cut || !cut && got.Verdict.Decision != Allow {
				t.Errorf("a server that %s, with %d bytes: got %+v", name, size, got)
			}
		}
	}
}

func TestNoVerdictRestsOnAnIntentThatReasoningPushedOut(t *testing.T) {
	for thinking, want := range map[int]Outcome{3000: Answered, 4000: Failed} {
		e := evaluatorAt(t, EvaluatorOptions{}, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/api/ps" {
				fmt.Fprint(w, `{"models":[{"name":"other:latest","context_length":2048},{"name":"scripted:latest","context_length":4096}]}`)
				return
			}
			allow(w, decodeRequest(r).Messages[0].Content, 400, thinking)
		})
		if got := e.Evaluate(t.Context(), intentOf("npm publish"), escalation); got.Outcome != want {
			t.Errorf("after %d tokens: got %+v", thinking, got)
		}
	}
}

func TestAServerWithoutJSONModeIsAskedWithout(t *testing.T) {
	for _, refusal := range []string{
		`{"error":"'response_format.type' must be 'json_schema' or 'text'"}`, `{"error":{"message":"response_format.type: Input should be 'json_schema'"}}`,
	} {
		var spent Spending
		e := evaluatorAt(t, EvaluatorOptions{Save: func(s Spending) error { spent = s; return nil }}, func(w http.ResponseWriter, r *http.Request) {
			if request := decodeRequest(r); request.Format != nil {
				http.Error(w, refusal, http.StatusBadRequest)
			} else {
				allow(w, request.Messages[0].Content, 400, 0)
			}
		})
		e.limits.now = func() time.Time { return time.Unix(0, 0) }
		for _, requests := range []int{2, 3} {
			if got := e.Evaluate(t.Context(), intentOf("npm publish"), escalation); got.Verdict.Decision != Allow || spent.Requests != requests {
				t.Errorf("%s: got %+v after %d requests", refusal, got, spent.Requests)
			}
		}
	}
}

func TestAServerIsLeftAloneForAsLongAsItAsks(t *testing.T) {
	e := evaluatorAt(t, EvaluatorOptions{}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	for i, want := range []Outcome{Failed, RateLimited, Failed} {
		e.limits.now = func() time.Time { return time.Unix(int64(i*61), 0) }
		if got := e.Evaluate(t.Context(), intentOf("npm publish"), escalation); got.Outcome != want || got.Verdict != escalation {
			t.Errorf("try %d: got %+v", i, got)
		}
	}
}
