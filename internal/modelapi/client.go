// Package modelapi owns one request to an OpenAI-compatible endpoint, and the ways in which
// real servers differ: in their answers, their refusals, and what they do with a long prompt.
package modelapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// ErrUnreachable says that no server has answered.
var ErrUnreachable = errors.New("cannot reach the model")

// A Client asks one model. It is safe for concurrent use.
type Client struct {
	Model string

	service  openai.ChatCompletionService
	http     *http.Client
	endpoint *url.URL
	key      string
}

// New does without openai.NewClient, which would send the endpoint a key from the environment.
func New(endpoint, model, key string) (*Client, error) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the model's URL must start with http:// or https://")
	} else if model == "" {
		return nil, errors.New("the model has no name")
	}
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	options := []option.RequestOption{option.WithBaseURL(endpoint), option.WithMaxRetries(0), option.WithHTTPClient(client)}
	if key != "" {
		options = append(options, option.WithAPIKey(key))
	}
	if strings.HasSuffix("."+strings.ToLower(u.Hostname()), ".openrouter.ai") {
		// For a small model it would cut the middle out of a long prompt. Other servers refuse this field.
		options = append(options, option.WithJSONSet("plugins", []map[string]any{{"id": "context-compression", "enabled": false}}))
	}
	return &Client{model, openai.NewChatCompletionService(options...), client, u, key}, nil
}

// A Stream receives an answer as it comes.
type Stream struct {
	Show  func(text string) // may be nil
	Alive func()            // called at each sign of life, keep-alives included
}

// Complete makes one request, which streams unless stream is nil. With an error, it still
// returns the answer so far. An error may quote the server, and so the key.
func (c *Client) Complete(ctx context.Context, request openai.ChatCompletionNewParams, stream *Stream) (*Answer, error) {
	request.Model = c.Model
	a := &Answer{places: map[int]*Call{}}
	var response *http.Response
	options := []option.RequestOption{option.WithResponseBodyInto(&response)}
	if stream != nil {
		options = append(options, option.WithJSONSet("stream", true))
	}
	_, err := c.service.New(ctx, request, options...)
	if response == nil {
		return a, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return a, refusal(response)
	}
	var body io.Reader = response.Body
	if stream != nil {
		a.show, body = stream.Show, watched{body, stream.Alive}
	}
	if err := a.read(body); err != nil {
		return a, err
	}
	return a, a.failure()
}

type watched struct {
	body  io.Reader
	alive func()
}

func (w watched) Read(into []byte) (int, error) {
	defer w.alive()
	return w.body.Read(into)
}
