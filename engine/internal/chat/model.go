package chat

import (
	"context"
	"encoding/json"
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

const maxRetries = 3 // of a request that is refused for the moment, or whose answer breaks off

var (
	errOverflow = errors.New("the conversation is too long for the model")
	errSilent   = errors.New("the model was silent for longer than chat.timeout")
	errBrokeOff = errors.New("the model's answer broke off")
	errFiltered = errors.New("the provider's content filter has stopped the model's answer")
)

// A Model is the only holder of its key.
type Model struct {
	service openai.ChatCompletionService
	name    string
	timeout time.Duration
}

// NewModel does without openai.NewClient, which would send the endpoint a key from the environment.
func NewModel(url, name, key string, timeout time.Duration) *Model {
	options := []option.RequestOption{
		option.WithBaseURL(url), option.WithMaxRetries(maxRetries),
		option.WithHTTPClient(&http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}),
	}
	if key != "" {
		options = append(options, option.WithAPIKey(key))
	}
	return &Model{openai.NewChatCompletionService(options...), name, timeout}
}

// complete shows each piece of text as it comes. With an error, it still returns the text so far.
func (m *Model) complete(ctx context.Context, messages []*ipc.ChatMessage, offered []tool, show, notice func(string)) (*answer, error) {
	request := openai.ChatCompletionNewParams{
		Model: m.name, Messages: m.convert(messages), StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	}
	for _, t := range offered {
		request.Tools = append(request.Tools, openai.ChatCompletionFunctionTool(
			shared.FunctionDefinitionParam{Name: t.name, Description: openai.String(t.about), Parameters: t.schema()}))
	}
	for tries := 0; ; tries++ {
		a := &answer{places: map[int]*ipc.ToolCall{}, show: show}
		err := m.stream(ctx, request, a)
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

func (m *Model) stream(ctx context.Context, request openai.ChatCompletionNewParams, a *answer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(m.timeout, func() { cancel(errSilent) })
	defer silence.Stop()
	var response *http.Response
	_, err := m.service.New(ctx, request, option.WithJSONSet("stream", true), option.WithResponseBodyInto(&response))
	if response != nil {
		defer response.Body.Close()
	}
	switch {
	case response == nil:
		err = fmt.Errorf("cannot reach the model at chat.url: %w", err)
	case response.StatusCode/100 != 2:
		err = refusal(response)
	default:
		err = a.read(watched{response.Body, func() { silence.Reset(m.timeout) }})
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && a.finish == "content_filter":
		return errFiltered
	}
	return err
}

// A watched body reports each sign of life, keep-alives included.
type watched struct {
	body  io.Reader
	alive func()
}

func (w watched) Read(into []byte) (int, error) {
	defer w.alive()
	return w.body.Read(into)
}

func refusal(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	said := strings.TrimSpace(string(body))
	if response.StatusCode != http.StatusTooManyRequests && tooLong(said) {
		return errOverflow
	}
	var usual struct{ Error struct{ Message string } }
	if json.Unmarshal([]byte(strings.Trim(said, "[]")), &usual) == nil && usual.Error.Message != "" { // Gemini puts it in a list
		said = usual.Error.Message
	}
	return fmt.Errorf("the model's endpoint answered with status %d: %.500s", response.StatusCode, said)
}

// tooLong goes by the words, as each server has a status and a code of its own for this.
func tooLong(message string) bool {
	message = strings.ToLower(strings.ReplaceAll(message, "_", " "))
	wordings := []string{"context length", "context size", "context window", "prompt is too long", "exceeds the maximum number of tokens"}
	return slices.ContainsFunc(wordings, func(words string) bool { return strings.Contains(message, words) })
}

func valid(text string) string { return strings.ToValidUTF8(text, "\ufffd") }
