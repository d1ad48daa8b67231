// Package model owns the conversation of Tier 2: the prompt, the fence, the canary and the reading of the answer.
package model

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed" // for the prompt
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/shared"

	"parallax/internal/modelapi"
)

//go:embed prompt.txt
var prompt string

const maxReason = 400 // characters

var (
	// ErrCanary reports an answer without the canary of its request.
	ErrCanary = errors.New("the answer lacks the canary")
	// ErrFormat says that the server has refused to hold the model to JSON. The next request does not ask it to.
	ErrFormat = errors.New("the endpoint has no JSON mode")

	errCut = errors.New("the intent is too long for the model's context, or may be; give the model a larger one")
)

// A BusyError says for how long the server wants no request.
type BusyError struct {
	Status int
	Wait   time.Duration
}

func (e BusyError) Error() string {
	return fmt.Sprintf("the endpoint answered with status %d, and takes no request for %s", e.Status, e.Wait.Round(time.Second))
}

// A Client asks one model.
type Client struct {
	api        *modelapi.Client
	root       string
	timeout    time.Duration
	noJSONMode atomic.Bool
}

// New makes a Client.
func New(endpoint, key, model, root string, timeout time.Duration) (*Client, error) {
	api, err := modelapi.New(endpoint, model, key)
	return &Client{api: api, root: root, timeout: timeout}, err
}

// An Answer is a model's decision: allow, escalate or block.
type Answer struct{ Decision, Reason string }

// Ask sends the fields of an intent, and the rule that escalated it.
func (c *Client) Ask(ctx context.Context, intent map[string]string, rule, reason string) (Answer, error) {
	var data strings.Builder
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(intent); err != nil {
		return Answer{}, err
	}
	// Both are fresh, so an intent can neither close the fence nor hold an answer that passes.
	fence, canary := "DATA-"+rand.Text(), rand.Text()
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	system, user := fmt.Sprintf(prompt, c.root, rule, reason, fence, canary), fence+"\n"+data.String()+fence
	reply, err := c.send(ctx, system, user)
	switch {
	case err != nil:
		return Answer{}, err
	case c.wasCut(ctx, system+user, reply):
		return Answer{}, errCut
	case !slices.Contains([]string{"stop", "eos", "end_turn"}, reply.Finish) || reply.Text() == "":
		return Answer{}, errors.New("the model did not finish an answer")
	}
	answer, err := parse(modelapi.WithoutThoughts(reply.Text()), canary)
	// The canary comes first, where servers cut. Its loss blames the intent only if that surely fitted.
	if errors.Is(err, ErrCanary) && mayNotFit(system+user) {
		return Answer{}, fmt.Errorf("%s, and %w", err.Error(), errCut)
	}
	return answer, err
}

// send never quotes the server, which may quote the key: the error goes to the audit log.
func (c *Client) send(ctx context.Context, system, user string) (*modelapi.Answer, error) {
	request := openai.ChatCompletionNewParams{Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(system), openai.UserMessage(user)}}
	jsonMode := !c.noJSONMode.Load()
	if jsonMode {
		request.ResponseFormat.OfJSONObject = &shared.ResponseFormatJSONObjectParam{}
	}
	reply, err := c.api.Complete(ctx, request, nil)
	refusal, refused := errors.AsType[*modelapi.Refusal](err)
	switch {
	case refused && jsonMode && refusal.Objects("response format", "json object", "json mode"):
		c.noJSONMode.Store(true)
		return nil, ErrFormat
	case refused && refusal.Temporary() && refusal.Wait > 0:
		return nil, BusyError{refusal.Status, refusal.Wait}
	case refused:
		return nil, fmt.Errorf("the endpoint answered with status %d", refusal.Status)
	case errors.Is(err, modelapi.ErrOverflow):
		return nil, errCut
	case err == nil || errors.Is(err, modelapi.ErrUnreachable) || errors.Is(err, modelapi.ErrWebPage):
		return reply, err
	}
	return nil, cmp.Or(ctx.Err(), errors.New("the model did not finish an answer"))
}

// mayNotFit allows a token for each byte but those of our own prose.
func mayNotFit(text string) bool {
	return len(text)-len(prompt)*2/3 > modelapi.SmallestContext
}

// wasCut goes by the server's count. A doubt is enough, since all that it costs is to ask the user.
func (c *Client) wasCut(ctx context.Context, text string, reply *modelapi.Answer) bool {
	if counted := reply.PromptTokens; counted > 0 && mayNotFit(text) && (counted < modelapi.LeastTokens(text) || modelapi.FillsContext(counted)) {
		return true
	} else if reply.TotalTokens < modelapi.SmallestContext {
		return false
	}
	size := c.api.Context(ctx, reply) // long reasoning pushes the prompt out too
	return size > 0 && reply.TotalTokens > size
}

func parse(content, canary string) (Answer, error) {
	if !strings.Contains(content, canary) {
		return Answer{}, ErrCanary
	}
	content = strings.TrimSpace(content)
	if inner, ok := strings.CutPrefix(content, "```"); ok { // small models fence their JSON
		content = strings.TrimSuffix(strings.TrimPrefix(inner, "json"), "```")
	}
	fields, err := object(content)
	answer := Answer{fields["decision"], strings.Join(strings.Fields(fields["reason"]), " ")}
	switch {
	case err != nil || len(fields) != 3 || answer.Reason == "" || answer.Decision != "allow" && answer.Decision != "escalate" && answer.Decision != "block":
		return Answer{}, errors.New("the answer is malformed")
	case fields["canary"] != canary:
		return Answer{}, ErrCanary
	}
	answer.Reason = fmt.Sprintf("%.*s", maxReason, answer.Reason)
	return answer, nil
}

// object reads one object of strings. Unlike json.Unmarshal, it refuses a key that comes twice.
func object(text string) (map[string]string, error) {
	decoder, fields := json.NewDecoder(strings.NewReader(text)), map[string]string{}
	if open, err := decoder.Token(); open != json.Delim('{') {
		return nil, errors.Join(err, errors.New("no object"))
	}
	for decoder.More() {
		key, err := decoder.Token()
		name, _ := key.(string)
		var value string
		if _, twice := fields[name]; err != nil || twice || decoder.Decode(&value) != nil {
			return nil, errors.New("a bad field")
		}
		fields[name] = value
	}
	if _, err := decoder.Token(); err != nil {
		return nil, err
	} else if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text after the object")
	}
	return fields, nil
}
