package chat

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/shared"

	"parallax/internal/modelapi"
	"parallax/ipc"
)

const maxRetries = 3 // of a request that is refused for the moment, or whose answer breaks off

var errSilent = errors.New("the model was silent for longer than chat.timeout")

// A Model is the only holder of its key. It learns its server's ways, and serves one chat.
type Model struct {
	client  *modelapi.Client
	timeout time.Duration
	dialect dialect
	window  window
}

// NewModel sends nothing yet.
func NewModel(url, name, key string, timeout time.Duration) (*Model, error) {
	client, err := modelapi.New(url, name, key)
	return &Model{client: client, timeout: timeout}, err
}

// A prompt is all that one request says.
type prompt struct {
	messages []*ipc.ChatMessage
	tools    []tool
}

func (m *Model) request(p prompt) openai.ChatCompletionNewParams {
	request := openai.ChatCompletionNewParams{Messages: m.convert(p.messages)}
	if !m.dialect.refusesOptions {
		request.StreamOptions.IncludeUsage = openai.Bool(true)
	}
	for _, t := range p.tools {
		request.Tools = append(request.Tools, openai.ChatCompletionFunctionTool(
			shared.FunctionDefinitionParam{Name: t.name, Description: openai.String(t.about), Parameters: t.schema()}))
	}
	return request
}

// complete shows each piece of text as it comes. With an error, it still returns the text so far.
func (m *Model) complete(ctx context.Context, p prompt, show, notice func(string)) (*modelapi.Answer, error) {
	if m.window.cutBefore(p) {
		return &modelapi.Answer{}, errCut
	}
	a, err := m.persist(ctx, p, show, notice)
	if err == nil && m.wasCut(ctx, p, a) {
		notice("the server dropped part of a prompt that was too long for it, so its answer does not count")
		return a, errCut
	}
	return a, err
}

// persist asks again for as long as that may help.
func (m *Model) persist(ctx context.Context, p prompt, show, notice func(string)) (*modelapi.Answer, error) {
	for retries := 0; ; {
		a, err := m.stream(ctx, m.request(p), show)
		refusal, refused := errors.AsType[*modelapi.Refusal](err)
		wait := 500 * time.Millisecond << retries
		switch {
		case refused && m.dialect.learn(refusal):
			continue
		case refused && refusal.Temporary() && refusal.Wait > m.timeout:
			return a, fmt.Errorf("%w; it takes no request for %s, which is longer than chat.timeout", err, refusal.Wait.Round(time.Second))
		case retries == maxRetries:
			return a, err
		case refused && refusal.Temporary():
			if refusal.Wait > 0 {
				wait = refusal.Wait
			}
			notice(fmt.Sprintf("the model's endpoint answered with status %d; asking again in %s", refusal.Status, wait.Round(time.Second/10)))
		case errors.Is(err, modelapi.ErrBrokeOff):
			notice(modelapi.ErrBrokeOff.Error() + "; asking again")
		case !errors.Is(err, modelapi.ErrUnreachable):
			return a, err
		}
		select {
		case <-ctx.Done():
			return a, ctx.Err()
		case <-time.After(wait):
			retries++
		}
	}
}

func (m *Model) stream(ctx context.Context, request openai.ChatCompletionNewParams, show func(string)) (*modelapi.Answer, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(m.timeout, func() { cancel(errSilent) })
	defer silence.Stop()
	a, err := m.client.Complete(ctx, request, &modelapi.Stream{Show: show, Alive: func() { silence.Reset(m.timeout) }})
	if ctx.Err() != nil {
		return a, context.Cause(ctx)
	}
	return a, err
}

func valid(text string) string { return strings.ToValidUTF8(text, "\ufffd") }
