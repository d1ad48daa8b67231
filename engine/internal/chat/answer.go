package chat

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

	"parallax/ipc"
)

const (
	maxAnswer = 4 << 20
	maxCalls  = 64
)

var (
	errWebPage  = errors.New("chat.url leads to a web page, and not to an API; it usually ends in /v1")
	errTooLarge = fmt.Errorf("the model's answer is over the limit of %d MiB and %d tool calls", maxAnswer>>20, maxCalls)
)

// An answer is a message as it comes in. The SDK's own stream would fail at a comment or a
// null error, and could not tell an end without a reason from an answer that breaks off.
type answer struct {
	text, reasoning strings.Builder
	calls           []*ipc.ToolCall
	places          map[int]*ipc.ToolCall // by the index that its pieces have
	size            int
	finish          string
	tokens          int64
	show            func(text string)
}

// A chunk is an event of a stream, or a whole answer.
type chunk struct {
	Error any
	Usage struct {
		Tokens int64 `json:"total_tokens"`
	}
	Choices []struct {
		Delta   delta
		Message *delta
		Finish  string `json:"finish_reason"`
	}
}

type delta struct {
	Content, Refusal content
	Reasoning        content     `json:"reasoning_content"`
	Calls            []callPiece `json:"tool_calls"`
}

func (d delta) empty() bool { return d.Content+d.Refusal+d.Reasoning == "" && len(d.Calls) == 0 }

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
		*l = literal(valid(string(data)))
	}
	return nil
}

// read goes by the first byte, as a server that cannot stream may still say that it does.
func (a *answer) read(body io.Reader) error {
	reader := bufio.NewReader(body)
	first, err := reader.Peek(1)
	for ; err == nil && first[0] <= ' '; first, err = reader.Peek(1) {
		_, _ = reader.Discard(1) // it is in the buffer
	}
	switch {
	case err != nil:
		return brokeOff(err)
	case first[0] == '<':
		return errWebPage
	case first[0] != '{':
		return a.readEvents(reader)
	}
	const maxEscaped = 8 * maxAnswer
	whole, err := io.ReadAll(io.LimitReader(reader, maxEscaped))
	if err != nil {
		return brokeOff(err)
	}
	err = a.add(whole)
	if errors.Is(err, errBrokeOff) && json.Valid(whole) {
		return fmt.Errorf("the model's endpoint answered with %.500s", whole)
	}
	return err
}

func (a *answer) readEvents(body io.Reader) error {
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
	if a.finish == "" {
		return brokeOff(cmp.Or(events.Err(), io.EOF))
	}
	return nil
}

func brokeOff(cause error) error { return fmt.Errorf("%w: %.300s", errBrokeOff, cause.Error()) }

func (a *answer) add(data []byte) error {
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return brokeOff(err)
	} else if c.Error != nil && tooLong(string(data)) {
		return errOverflow
	} else if c.Error != nil {
		said, _ := json.Marshal(c.Error) // it came from JSON
		return brokeOff(errors.New(string(said)))
	}
	a.tokens = max(a.tokens, c.Usage.Tokens)
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	d := choice.Delta
	if choice.Message != nil && d.empty() && a.size == 0 && len(a.calls) == 0 { // beside or after deltas, it only repeats them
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
	if text != "" {
		a.show(text)
	}
	a.reasoning.WriteString(string(d.Reasoning))
	a.finish = cmp.Or(choice.Finish, a.finish)
	a.size += len(text) + len(d.Reasoning)
	if a.size > maxAnswer || len(a.calls) > maxCalls {
		return errTooLarge
	}
	return nil
}

// follows tells a new call from more of the last. Some servers give every call the index 0, some give no id, and some do both.
func (p callPiece) follows(last *ipc.ToolCall) bool {
	switch {
	case p.Function.Name == "":
		return false
	case p.ID != "":
		return p.ID != last.Id
	}
	return strings.HasPrefix(string(p.Function.Arguments), "{") && json.Valid([]byte(last.Arguments))
}

func (a *answer) addToCall(piece callPiece) {
	call := a.places[piece.Index]
	if call == nil || piece.follows(call) {
		call = &ipc.ToolCall{Id: cmp.Or(piece.ID, "call_"+rand.Text())}
		a.calls, a.places[piece.Index] = append(a.calls, call), call
	}
	call.Tool, call.Extra = cmp.Or(piece.Function.Name, call.Tool), cmp.Or(string(piece.Extra), call.Extra)
	call.Arguments += string(piece.Function.Arguments)
	a.size += len(piece.Function.Arguments) + len(piece.Extra)
}
