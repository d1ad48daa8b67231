package modelapi

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3/packages/ssestream"
)

const (
	maxAnswer = 4 << 20
	maxCalls  = 64
)

var (
	// ErrBrokeOff says that an answer did not come to its end. Another try may.
	ErrBrokeOff = errors.New("the model's answer broke off")
	// ErrWebPage says that the URL is not that of an API.
	ErrWebPage  = errors.New("the model's URL leads to a web page, and not to an API; it usually ends in /v1")
	errTooLarge = fmt.Errorf("the model's answer is over the limit of %d MiB and %d tool calls", maxAnswer>>20, maxCalls)
	errFiltered = errors.New("the provider's content filter has stopped the model's answer")
)

// An Answer is a message as it comes in. The SDK's own stream would fail at a comment or a
// null error, and could not tell an end without a reason from an answer that breaks off.
type Answer struct {
	Calls  []*Call
	Finish string // the reason, in lower case, if the server gave one
	// PromptTokens and TotalTokens are 0 if the server does not count.
	PromptTokens, TotalTokens int64

	text       strings.Builder
	reasoning  reasoning
	places     map[int]*Call // by the index that its pieces have
	size       int
	fromOllama bool
	show       func(text string)
}

// A Call is one of a tool. Extra is JSON that the server wants back with it.
type Call struct{ ID, Tool, Arguments, Extra string }

// Text is what the model has said.
func (a *Answer) Text() string { return a.text.String() }

// A chunk is an event of a stream, or a whole answer.
type chunk struct {
	Error       any
	Fingerprint literal `json:"system_fingerprint"`
	Usage       struct {
		Prompt     int64 `json:"prompt_tokens"`
		Completion int64 `json:"completion_tokens"`
		Total      int64 `json:"total_tokens"`
	}
	Choices []struct {
		Delta   delta
		Message *delta
		Finish  string `json:"finish_reason"`
	}
}

type delta struct {
	Content, Refusal content
	Calls            []callPiece `json:"tool_calls"`
	reasoningPiece
}

func (d delta) empty() bool { return d.Content+d.Refusal == "" && len(d.Calls)+d.size() == 0 }

type callPiece struct {
	Index    int
	ID       string
	Extra    literal `json:"extra_content"`
	Function struct {
		Name      string
		Arguments literal
	}
}

// content is a string, or the text in a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var parts []struct{ Text string }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(c))
	}
	for _, part := range parts {
		*c += content(part.Text)
	}
	return nil
}

// A literal is JSON, which may come as it is or inside a string.
type literal string

func (l *literal) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(l)) != nil {
		*l = literal(strings.ToValidUTF8(string(data), "\ufffd"))
	}
	return nil
}

// read goes by the first byte, as a server that cannot stream may still say that it does.
func (a *Answer) read(body io.Reader) error {
	reader := bufio.NewReader(body)
	first, err := reader.Peek(1)
	for ; err == nil && first[0] <= ' '; first, err = reader.Peek(1) {
		_, _ = reader.Discard(1) // it is in the buffer
	}
	switch {
	case err != nil:
		return brokeOff(err)
	case first[0] == '<':
		return ErrWebPage
	case first[0] != '{':
		return a.readEvents(reader)
	}
	const maxEscaped = 8 * maxAnswer
	whole, err := io.ReadAll(io.LimitReader(reader, maxEscaped))
	if err != nil {
		return brokeOff(err)
	}
	err = a.add(whole)
	if errors.Is(err, ErrBrokeOff) && json.Valid(whole) {
		return fmt.Errorf("the model's endpoint answered with %.500s", whole)
	}
	return err
}

func (a *Answer) readEvents(body io.Reader) error {
	// The last event may lack its empty line.
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(io.MultiReader(body, strings.NewReader("\n\n")))})
	for events.Next() {
		switch data := bytes.TrimSpace(events.Event().Data); string(data) {
		case "": // a keep-alive
		case "[DONE]":
			return nil
		default:
			if err := a.add(data); err != nil {
				return err
			}
		}
	}
	if a.Finish == "" {
		return brokeOff(cmp.Or(events.Err(), io.EOF))
	}
	return nil
}

func brokeOff(cause error) error { return fmt.Errorf("%w: %.300s", ErrBrokeOff, cause.Error()) }

func (a *Answer) add(data []byte) error {
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return brokeOff(err)
	} else if c.Error != nil && tooLong(string(data)) {
		return ErrOverflow
	} else if c.Error != nil {
		said, _ := json.Marshal(c.Error) // it came from JSON
		return brokeOff(errors.New(string(said)))
	}
	a.PromptTokens = max(a.PromptTokens, c.Usage.Prompt)
	a.TotalTokens = max(a.TotalTokens, c.Usage.Total, c.Usage.Prompt+c.Usage.Completion)
	a.fromOllama = a.fromOllama || c.Fingerprint == "fp_ollama"
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	d := choice.Delta
	if choice.Message != nil && d.empty() && a.size == 0 && len(a.Calls) == 0 { // beside or after deltas, it only repeats them
		d = *choice.Message
		for i := range d.Calls {
			d.Calls[i].Index = i
		}
	}
	for _, piece := range d.Calls {
		a.addToCall(piece)
	}
	text := string(d.Content + d.Refusal)
	a.text.WriteString(text)
	if text != "" && a.show != nil {
		a.show(text)
	}
	a.reasoning.add(d.reasoningPiece)
	a.Finish = cmp.Or(strings.ToLower(choice.Finish), a.Finish)
	a.size += len(text) + d.size()
	if a.size > maxAnswer || len(a.Calls) > maxCalls {
		return errTooLarge
	}
	return nil
}

// failure is the error that some servers report only as the reason of the end.
func (a *Answer) failure() error {
	switch a.Finish {
	case "content_filter":
		return errFiltered
	case "model_context_window_exceeded":
		return ErrOverflow
	case "error", "abort", "insufficient_system_resource":
		return brokeOff(errors.New(a.Finish))
	}
	return nil
}

// follows tells a new call from more of the last. Some servers give every call the index 0, some give no id, and some do both.
func (p callPiece) follows(last *Call) bool {
	switch {
	case p.Function.Name == "":
		return false
	case p.ID != "":
		return p.ID != last.ID
	}
	return strings.HasPrefix(string(p.Function.Arguments), "{") && json.Valid([]byte(last.Arguments))
}

func (a *Answer) addToCall(piece callPiece) {
	call := a.places[piece.Index]
	if call == nil || piece.follows(call) {
		call = &Call{ID: cmp.Or(piece.ID, "call_"+rand.Text())}
		a.Calls, a.places[piece.Index] = append(a.Calls, call), call
	}
	call.Tool, call.Extra = cmp.Or(piece.Function.Name, call.Tool), cmp.Or(string(piece.Extra), call.Extra)
	call.Arguments += string(piece.Function.Arguments)
	a.size += len(piece.Function.Arguments) + len(piece.Extra)
}
