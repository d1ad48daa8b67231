package chat

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"
	"google.golang.org/protobuf/proto"

	"parallax/internal/modelapi"
	"parallax/ipc"
)

var errCut = fmt.Errorf("%w, whose server drops a part of it", modelapi.ErrOverflow)

// A window is what a chat has learned of how much its server reads. A count of tokens that
// looks too low only raises a doubt, since servers count in many ways. A probe settles it.
type window struct {
	tokens int64 // the size of the context, if the server tells it
	asked  bool  // for that

	last       prompt // the latest that was read whole
	lastTokens int64
	cutAt      int64 // the least tokens of the shortest prompt that was cut
	countsLow  bool  // it counts too few tokens for whole prompts, as some do when they cache
}

func leastTokens(messages []*ipc.ChatMessage) (tokens int64) {
	for _, m := range messages {
		text := m.Text
		if m.Role == "assistant" { // templates leave out the reasoning of earlier turns
			text = modelapi.WithoutThoughts(text)
		}
		tokens += 1 + modelapi.LeastTokens(text)
	}
	return tokens
}

func (w *window) cutBefore(p prompt) bool { return w.cutAt > 0 && leastTokens(p.messages) >= w.cutAt }

// wasCut reports whether the server answered without reading all of a prompt.
func (m *Model) wasCut(ctx context.Context, p prompt, a *modelapi.Answer) bool {
	w := &m.window
	if !w.asked {
		w.tokens, w.asked = m.client.Context(ctx, a), true
	}
	if a.PromptTokens < modelapi.SmallestContext/4 || w.countsLow { // no cut leaves so little
		return false
	}
	least := leastTokens(p.messages)
	if tooFew := a.PromptTokens < least; tooFew || w.doubts(p, a.PromptTokens) {
		whole, err := m.probe(ctx, p, a.PromptTokens)
		if err == nil && !whole || err != nil && tooFew {
			w.cutAt = least
			return true
		}
		w.countsLow = tooFew
	}
	w.last, w.lastTokens = p, a.PromptTokens
	return false
}

// doubts looks for the cuts that are too small to take a count below the least.
func (w *window) doubts(p prompt, counted int64) bool {
	n := len(w.last.messages)
	if n > 0 && n <= len(p.messages) && slices.EqualFunc(w.last.messages, p.messages[:n], func(a, b *ipc.ChatMessage) bool { return proto.Equal(a, b) }) {
		return counted < w.lastTokens-forgotten(p.messages, n)+leastTokens(p.messages[n:]) || modelapi.FillsContext(counted)
	}
	// With no earlier count to go by, all depends on whether it could have been too long.
	const bytesPerToken, perTool = 3, 128
	most := int64(len(p.tools) * perTool)
	for _, m := range p.messages {
		most += int64(proto.Size(m) / bytesPerToken)
	}
	return w.tokens > 0 && most > w.tokens || most > modelapi.SmallestContext && modelapi.FillsContext(counted)
}

// forgotten is a generous count of the reasoning in the first n messages that a new turn lets a server leave out.
func forgotten(messages []*ipc.ChatMessage, n int) (tokens int64) {
	if !slices.ContainsFunc(messages[n:], func(m *ipc.ChatMessage) bool { return m.Role == "user" }) {
		return 0
	}
	for _, m := range slices.Backward(messages[:n]) {
		if m.Role == "user" {
			break
		}
		tokens += int64(len(m.Reasoning)+len(m.Extra)+len(m.Text)-len(modelapi.WithoutThoughts(m.Text))) / 2
	}
	return tokens
}

// probe sends a prompt again, with padding where servers cut: at its start and in its middle.
// If the count grows by all of that, the server reads the whole.
func (m *Model) probe(ctx context.Context, p prompt, counted int64) (whole bool, _ error) {
	const padding = 16 // tokens
	var places []int
	for i, message := range p.messages {
		if message.Role == "user" || message.Role == "tool" { // templates show these as they are
			places = append(places, i)
		}
	}
	p.messages = slices.Clone(p.messages)
	for nth, i := range places {
		if nth < 2 || nth == len(places)/2 {
			p.messages[i] = proto.CloneOf(p.messages[i])
			p.messages[i].Text += strings.Repeat(" the", padding)
			counted += padding
		}
	}
	request := m.request(p)
	request.MaxTokens = openai.Int(1)
	a, err := m.stream(ctx, request, nil)
	if errors.Is(err, modelapi.ErrOverflow) { // a server that refuses does not cut
		return true, nil
	} else if err == nil && a.PromptTokens == 0 {
		err = errors.New("the server gave no count")
	}
	return a.PromptTokens >= counted-padding/2, err
}
