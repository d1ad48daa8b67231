// Package model owns the conversation of Tier 2: the prompt, the fence, the canary and the reading of the answer.
package model

import (
	"context"
	"crypto/rand"
	_ "embed" // for the prompt
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"
)

//go:embed prompt.txt
var prompt string

const (
	maxResponse = 1 << 20
	maxReason   = 400 // characters
)

// ErrCanary reports an answer without the canary of its request.
var ErrCanary = errors.New("the answer lacks the canary")

// A Client asks one model.
type Client struct {
	chat        openai.ChatCompletionService
	model, root string
	timeout     time.Duration
}

// New makes a Client. It does without openai.NewClient, which would send the endpoint a key from the environment.
func New(endpoint, key, model, root string, timeout time.Duration) (*Client, error) {
	if u, err := url.Parse(endpoint); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the evaluator's URL must start with http:// or https://")
	} else if model == "" {
		return nil, errors.New("the evaluator needs the name of a model")
	}
	options := []option.RequestOption{
		option.WithBaseURL(endpoint),
		option.WithMaxRetries(0), // each request counts against the budget
		option.WithMiddleware(limitResponse),
		option.WithHTTPClient(&http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}),
	}
	if key != "" {
		options = append(options, option.WithAPIKey(key))
	}
	return &Client{openai.NewChatCompletionService(options...), model, root, timeout}, nil
}

func limitResponse(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponse)
	}
	return response, err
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
	reply, err := c.chat.New(ctx, openai.ChatCompletionNewParams{
		Model: c.model,
		Messages: []openai.ChatCompletionMessageParamUnion{
			openai.SystemMessage(fmt.Sprintf(prompt, c.root, rule, reason, fence, canary)),
			openai.UserMessage(fence + "\n" + data.String() + fence),
		},
		ResponseFormat: openai.ChatCompletionNewParamsResponseFormatUnion{OfJSONObject: &shared.ResponseFormatJSONObjectParam{}},
	})
	// The body of a refusal may quote the key, and the error goes to the audit log.
	if refusal, ok := errors.AsType[*openai.Error](err); ok {
		return Answer{}, fmt.Errorf("the endpoint answered with status %d", refusal.StatusCode)
	} else if err != nil {
		return Answer{}, err
	}
	if reply == nil || len(reply.Choices) != 1 || reply.Choices[0].FinishReason != "stop" || reply.Choices[0].Message.Content == "" {
		return Answer{}, errors.New("the model did not finish an answer")
	}
	return parse(reply.Choices[0].Message.Content, canary)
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
