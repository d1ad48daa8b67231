package modelapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
)

// answered returns what a client makes of one response. The header is pairs of a name and a value.
func answered(t *testing.T, status int, body string, header ...string) (*Answer, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	defer server.Close()
	c, err := New(server.URL+"/v1", "m", "")
	if err != nil {
		t.Fatal(err)
	}
	return c.Complete(t.Context(), openai.ChatCompletionNewParams{}, nil)
}

func deltas(all ...string) (stream string) {
	for _, delta := range all {
		stream += `data: {"choices":[{"delta":` + delta + "}]}\n\n"
	}
	return stream + "data: [DONE]\n\n"
}

func TestEachServersOverflowIsRecognised(t *testing.T) {
	for server, body := range map[string]string{
		"OpenAI":    `{"error":{"message":"Input tokens exceed the configured limit of 272000 tokens.","code":"context_length_exceeded"}}`,
		"xAI":       `{"code":"invalid-argument","error":"This model's maximum prompt length is 131072 but the request contains 537812 tokens."}`,
		"Anthropic": `{"error":{"message":"prompt is too long: 213462 tokens > 200000 maximum"}}`,
		"Gemini":    `[{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`,
		"vLLM":      `{"object":"error","message":"The decoder prompt (length 5951) is longer than the maximum model length of 4096."}`,
		"llama.cpp": `{"error":{"message":"request (70494 tokens) exceeds the available context size (67584 tokens)"}}`,
		"LM Studio": `{"error":"The model is loaded with context length of only 32768 tokens, which is not enough."}`,
		"Groq":      `{"error":{"message":"Please reduce the length of the messages or completion."}}`,
		"Bedrock":   `{"error":{"message":"Provider returned error","metadata":{"raw":"Input is too long for requested model."}}}`,
	} {
		if _, err := answered(t, http.StatusBadRequest, body); !errors.Is(err, ErrOverflow) {
			t.Errorf("%s: got %v", server, err)
		}
	}
	if _, err := answered(t, http.StatusRequestEntityTooLarge, ""); !errors.Is(err, ErrOverflow) {
		t.Errorf("a bare 413: got %v", err)
	}
}

func TestARefusalSaysWhetherAndWhenToTryAgain(t *testing.T) {
	for _, c := range []struct {
		status      int
		body, after string
		temporary   bool
		wait        time.Duration
	}{
		{429, "", "90", true, 90 * time.Second},
		{503, "", time.Now().Add(10 * 24 * time.Hour).UTC().Format(http.TimeFormat), true, maxWait},
		{429, "", "1e99", true, maxWait},
		{429, "", "-5", true, 0},
		{529, "", "NaN", true, 0},
		{429, `[{"error":{"message":"m","details":[{},{"retryDelay":"37s"}]}}]`, "", true, 37 * time.Second},
		{429, `{"error":{"message":"Slow down, or reduce the context length"}}`, "", true, 0},
		{429, `{"error":{"code":"insufficient_quota"}}`, "", false, 0},
		{401, "", "", false, 0},
	} {
		_, err := answered(t, c.status, c.body, "Retry-After", c.after)
		if r, ok := errors.AsType[*Refusal](err); !ok || r.Temporary() != c.temporary || r.Wait != c.wait {
			t.Errorf("%+v: got %#v", c, err)
		}
	}
}

func TestAFailureMayBeOnlyTheReasonOfTheEnd(t *testing.T) {
	for reason, want := range map[string]error{"STOP": nil, "error": ErrBrokeOff, "insufficient_system_resource": ErrBrokeOff, "model_context_window_exceeded": ErrOverflow} {
		if _, err := answered(t, http.StatusOK, `{"choices":[{"message":{"content":"Hal"},"finish_reason":"`+reason+`"}]}`); !errors.Is(err, want) {
			t.Errorf("%s: got %v", reason, err)
		}
	}
}

func TestReasoningIsKeptInTheFormThatItCameIn(t *testing.T) {
	details := func(block string) string {
		return `{"reasoning":"x","reasoning_details":[{"type":"reasoning.` + block + `}]}`
	}
	for want, stream := range map[string]string{
		"ab":                        deltas(`{"reasoning_content":"a","reasoning":"a"}`, `{"reasoning_content":"b","reasoning":"b"}`),
		`{"reasoning":"ab"}`:        deltas(`{"reasoning":"a"}`, `{"reasoning":"b","reasoning_details":[]}`, `{"reasoning":null,"reasoning_details":null}`),
		`{"extra_content":{"s":1}}`: deltas(`{"content":"a"}`, `{"extra_content":{"s":1}}`),
		`{"reasoning_details":[{"index":0,"signature":"s","text":"ab","type":"reasoning.text"},{"index":0,"text":"c","type":"reasoning.text"}]}`: deltas(
			details(`text","text":"a","index":0,"signature":""`), details(`text","text":"b","index":0`), details(`text","signature":"s","index":0`),
			details(`text","text":"c","index":0`)),
		`{"reasoning_details":[{"summary":"ab","type":"reasoning.summary"},{"data":"1","type":"reasoning.encrypted"},{"data":"2","type":"reasoning.encrypted"}]}`: deltas(
			details(`summary","summary":"a"`), details(`summary","summary":"b"`), details(`encrypted","data":"1"`), details(`encrypted","data":"2"`)),
	} {
		a, err := answered(t, http.StatusOK, stream)
		if text, extra := a.Reasoning(); err != nil || text+extra != want {
			t.Errorf("got %s%s (%v), want %s", text, extra, err, want)
		}
	}
}

func TestOpenRouterAloneIsToldNotToCut(t *testing.T) {
	bodies := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	}))
	defer server.Close()
	for host, want := range map[string]bool{"openrouter.ai": true, "eu.OpenRouter.ai": true, "notopenrouter.ai": false} {
		c, _ := New("http://"+host+"/api/v1", "m", "")
		c.http.Transport = &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { // whatever the host
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		}}
		_, _ = c.Complete(t.Context(), openai.ChatCompletionNewParams{}, nil) // the answer is empty
		if body := <-bodies; strings.Contains(body, `"plugins":[{"enabled":false,"id":"context-compression"}]`) != want {
			t.Errorf("%s got %s", host, body)
		}
	}
}

func TestLeastTokens(t *testing.T) {
	for text, want := range map[string]int64{"": 0, " \n\t": 0, "It's done.": 3, "a.b(c)": 4, "1234567": 3, strings.Repeat("=", 60): 1, "撤销修改文件": 2} {
		if got := LeastTokens(text); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(deltas(`{"reasoning_details":[{"type":"reasoning.text","text":"a","index":{}},null]}`, `{"tool_calls":[{"function":{"name":"a"}}]}`))
	f.Add(`{"choices":[{"message":{"content":"<think>a</think>b"}}],"usage":null}`)
	f.Fuzz(func(t *testing.T, body string) {
		a := &Answer{places: map[int]*Call{}}
		_ = a.read(strings.NewReader(body)) // what came before a failure counts too
		a.Reasoning()
		if text := WithoutThoughts(a.Text()); LeastTokens(text) > int64(len(text)) {
			t.Errorf("%q has more tokens than bytes", text)
		}
	})
}
