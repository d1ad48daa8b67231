//go:build agents

package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// A toolUse is one step of a scripted model.
type toolUse struct {
	name  string // or "" for words
	input any    // a string for a tool that takes free text
}

// lastWords are all that a model says once it has no more steps.
const lastWords = "Nothing remains."

type scriptedDialect struct {
	answer func(out http.ResponseWriter, id string, step *toolUse)
	path   string // of the requests that it answers
	sign   string // that only the agent's main conversation has
}

// A scriptedModel asks for its steps in turn, and then ends.
type scriptedModel struct {
	scriptedDialect
	steps []toolUse

	mu       sync.Mutex
	requests []string
}

func (m *scriptedModel) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	if request.Method != http.MethodPost || !strings.HasSuffix(request.URL.Path, m.path) {
		http.NotFound(out, request)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var step *toolUse
	n := len(m.requests)
	if strings.Contains(string(body), m.sign) { // and not a request for a title
		m.requests = append(m.requests, string(body))
		if n < len(m.steps) {
			step = &m.steps[n]
		}
	}
	out.Header().Set("Content-Type", "text/event-stream")
	m.answer(out, fmt.Sprint("call_", n), step)
}

// heard returns the last request, which has the whole conversation.
func (m *scriptedModel) heard() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Join(m.requests[max(len(m.requests)-1, 0):], "")
}

func (m *scriptedModel) finished() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.requests) > len(m.steps)
}

func marshal(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func sendEvents(out io.Writer, events ...fields) {
	for _, event := range events {
		fmt.Fprintf(out, "event: %s\ndata: %s\n\n", event["type"], marshal(event))
	}
}

func anthropicDialect(out http.ResponseWriter, id string, step *toolUse) {
	block, delta, stop := fields{"type": "text", "text": ""}, fields{"type": "text_delta", "text": lastWords}, "end_turn"
	if step != nil {
		block, stop = fields{"type": "tool_use", "id": id, "name": step.name, "input": fields{}}, "tool_use"
		delta = fields{"type": "input_json_delta", "partial_json": marshal(step.input)}
	}
	usage := fields{"input_tokens": 1, "output_tokens": 1}
	sendEvents(out,
		fields{"type": "message_start", "message": fields{"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage}},
		fields{"type": "content_block_start", "index": 0, "content_block": block},
		fields{"type": "content_block_delta", "index": 0, "delta": delta},
		fields{"type": "content_block_stop", "index": 0},
		fields{"type": "message_delta", "delta": fields{"stop_reason": stop}, "usage": usage},
		fields{"type": "message_stop"})
}

func responsesDialect(out http.ResponseWriter, id string, step *toolUse) {
	item := fields{"type": "message", "role": "assistant", "content": []fields{{"type": "output_text", "text": lastWords}}}
	if step != nil {
		item = fields{"type": "function_call", "call_id": id, "name": step.name, "arguments": marshal(step.input)}
		if text, free := step.input.(string); free {
			item = fields{"type": "custom_tool_call", "call_id": id, "name": step.name, "input": text}
		} else if space, name, ok := strings.Cut(step.name, "."); ok {
			item["namespace"], item["name"] = space, name
		}
	}
	sendEvents(out,
		fields{"type": "response.created", "response": fields{"id": id}},
		fields{"type": "response.output_item.done", "item": item},
		fields{"type": "response.completed", "response": fields{"id": id}})
}

func geminiDialect(out http.ResponseWriter, _ string, step *toolUse) {
	part := fields{"text": lastWords}
	if step != nil {
		part = fields{"functionCall": fields{"name": step.name, "args": step.input}}
	}
	fmt.Fprintf(out, "data: %s\n\n", marshal(fields{"candidates": []fields{{"content": fields{"role": "model", "parts": []fields{part}}, "finishReason": "STOP"}}}))
}

func completionsDialect(out http.ResponseWriter, id string, step *toolUse) {
	delta, reason := fields{"role": "assistant", "content": lastWords}, "stop"
	if step != nil && step.name == "" {
		delta["content"] = step.input
	} else if step != nil {
		call := fields{"index": 0, "id": id, "type": "function", "function": fields{"name": step.name, "arguments": marshal(step.input)}}
		delta, reason = fields{"role": "assistant", "tool_calls": []fields{call}}, "tool_calls"
	}
	for _, choice := range []fields{{"index": 0, "delta": delta}, {"index": 0, "delta": fields{}, "finish_reason": reason}} {
		fmt.Fprintf(out, "data: %s\n\n", marshal(fields{"id": id, "object": "chat.completion.chunk", "model": "scripted", "created": 1, "choices": []fields{choice}}))
	}
	fmt.Fprint(out, "data: [DONE]\n\n")
}
