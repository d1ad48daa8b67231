package chat

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"

	"parallax/ipc"
)

const (
	maxRetries = 3 // of a request that is refused for the moment, or whose answer breaks off
	maxAnswer  = 4 << 20
	maxCalls   = 64
)

var (
	errOverflow = errors.New("the conversation is too long for the model")
	errSilent   = errors.New("the model was silent for longer than chat.timeout")
	errBrokeOff = errors.New("the model's answer broke off")
)

// A Model is the only holder of its key.
type Model struct {
	service  openai.ChatCompletionService
	name     string
	patience time.Duration
}

// NewModel does without openai.NewClient, which would send the endpoint a key from the environment.
func NewModel(url, name, key string, patience time.Duration) *Model {
	options := []option.RequestOption{
		option.WithBaseURL(url), option.WithMaxRetries(maxRetries),
		option.WithHTTPClient(&http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}),
	}
	if key != "" {
		options = append(options, option.WithAPIKey(key))
	}
	return &Model{openai.NewChatCompletionService(options...), name, patience}
}

// An answer is a message as it comes in.
type answer struct {
	text   strings.Builder
	calls  []*ipc.ToolCall
	places map[int64]*ipc.ToolCall // by the index that its pieces have
	size   int
	finish string
	tokens int64
}

// complete shows each piece of text as it comes. With an error, it still returns the text so far.
func (m *Model) complete(ctx context.Context, messages []*ipc.ChatMessage, offered []tool, show, notice func(string)) (*answer, error) {
	request := openai.ChatCompletionNewParams{
		Model: m.name, Messages: convert(messages), StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	}
	for _, t := range offered {
		request.Tools = append(request.Tools, openai.ChatCompletionFunctionTool(
			shared.FunctionDefinitionParam{Name: t.name, Description: openai.String(t.about), Parameters: t.schema()}))
	}
	for tries := 0; ; tries++ {
		a := &answer{places: map[int64]*ipc.ToolCall{}}
		err := m.stream(ctx, request, a, show)
		if !errors.Is(err, errBrokeOff) || tries == maxRetries {
			return a, err
		}
		notice(errBrokeOff.Error() + "; asking again")
		select {
		case <-ctx.Done():
			return a, ctx.Err()
		case <-time.After(250 * time.Millisecond << tries):
		}
	}
}

func (m *Model) stream(ctx context.Context, request openai.ChatCompletionNewParams, a *answer, show func(string)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(m.patience, func() { cancel(errSilent) })
	defer silence.Stop()
	stream := m.service.NewStreaming(ctx, request)
	defer stream.Close()
	began := stream.Err() == nil
	for stream.Next() {
		silence.Reset(m.patience)
		if piece := a.add(stream.Current()); piece != "" {
			show(piece)
		}
		if a.size > maxAnswer || len(a.calls) > maxCalls {
			return fmt.Errorf("the model's answer is over the limit of %d MiB and %d tool calls", maxAnswer>>20, maxCalls)
		}
	}
	switch err := stream.Err(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !began:
		return describe(err)
	case err != nil && tooLong(err.Error()):
		return errOverflow
	case err != nil:
		return fmt.Errorf("%w: %.300s", errBrokeOff, err.Error())
	case a.finish == "":
		return errBrokeOff
	}
	return nil
}

func describe(err error) error {
	refusal, answered := errors.AsType[*openai.Error](err)
	if !answered {
		return fmt.Errorf("cannot reach the model at chat.url: %w", err)
	}
	said := refusal.Message
	if said == "" {
		body, _ := io.ReadAll(io.LimitReader(refusal.Response.Body, 1<<10))
		said = strings.TrimSpace(string(body))
	}
	if refusal.StatusCode != http.StatusTooManyRequests && tooLong(refusal.Code+" "+said) {
		return errOverflow
	}
	return fmt.Errorf("the model's endpoint answered with status %d: %.500s", refusal.StatusCode, said)
}

// tooLong goes by the words, as each server has a status and a code of its own for this.
func tooLong(message string) bool {
	message = strings.ToLower(strings.ReplaceAll(message, "_", " "))
	return slices.ContainsFunc([]string{"context length", "context size", "context window", "prompt is too long"}, func(words string) bool {
		return strings.Contains(message, words)
	})
}

func (a *answer) add(chunk openai.ChatCompletionChunk) (text string) {
	a.tokens = max(a.tokens, chunk.Usage.TotalTokens)
	if len(chunk.Choices) == 0 {
		return ""
	}
	choice := chunk.Choices[0]
	if choice.FinishReason != "" {
		a.finish = choice.FinishReason
	}
	for _, piece := range choice.Delta.ToolCalls {
		call := a.places[piece.Index]
		// Some servers give every call the index 0, and some give no id.
		if call == nil || piece.ID != "" && piece.ID != call.Id && piece.Function.Name != "" {
			if call = (&ipc.ToolCall{Id: valid(piece.ID)}); call.Id == "" {
				call.Id = "call_" + rand.Text()
			}
			a.calls, a.places[piece.Index] = append(a.calls, call), call
		}
		if piece.Function.Name != "" {
			call.Tool = valid(piece.Function.Name)
		}
		call.Arguments += valid(piece.Function.Arguments)
		a.size += len(piece.Function.Arguments)
	}
	text = valid(choice.Delta.Content + choice.Delta.Refusal)
	a.text.WriteString(text)
	a.size += len(text)
	return text
}

func valid(text string) string { return strings.ToValidUTF8(text, "\ufffd") }
