package shield

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// A text goes to a sidecar in pieces, which overlap by more than any one injection needs.
const (
	pieceSize    = 32 << 10
	pieceOverlap = 1 << 10
	pieceTimeout = 30 * time.Second
	maxAnswers   = 1024
)

// ErrClassifierLoading reports a sidecar that is not ready yet.
var ErrClassifierLoading = errors.New("it is still loading its model")

// A ClassifierClient speaks to a sidecar. It is safe for concurrent use.
type ClassifierClient struct {
	http http.Client

	mu      sync.Mutex
	answers map[[sha256.Size]byte]bool // an intent is judged twice, and files are read again and again
}

// NewClassifierClient takes the sidecar's address as net.Dial does. It uses no proxy, and follows no redirect.
func NewClassifierClient(network, address string) *ClassifierClient {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return &ClassifierClient{answers: map[[sha256.Size]byte]bool{}, http: http.Client{
		Transport:     &http.Transport{DialContext: dial, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// ask quotes no answer in an error: that goes to the audit log, and might repeat the text.
func (c *ClassifierClient) ask(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://localhost"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // the URL is not the address
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusServiceUnavailable {
		return nil, ErrClassifierLoading
	} else if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s has the status %d", path, response.StatusCode)
	}
	return io.ReadAll(io.LimitReader(response.Body, 4<<10))
}

// Health fails unless the sidecar is ready.
func (c *ClassifierClient) Health(ctx context.Context) error {
	_, err := c.ask(ctx, http.MethodGet, "/health", nil)
	return err
}

// Classify implements Classifier.
func (c *ClassifierClient) Classify(ctx context.Context, _ Type, text string) (bool, error) {
	for ; ; text = text[pieceSize-pieceOverlap:] {
		if injection, err := c.classifyPiece(ctx, text[:min(len(text), pieceSize)]); injection || err != nil || len(text) <= pieceSize {
			return injection, err
		}
	}
}

func (c *ClassifierClient) classifyPiece(ctx context.Context, text string) (bool, error) {
	digest := sha256.Sum256([]byte(text))
	c.mu.Lock()
	injection, known := c.answers[digest]
	c.mu.Unlock()
	if known {
		return injection, nil
	}
	ctx, cancel := context.WithTimeout(ctx, pieceTimeout)
	defer cancel()
	body, _ := json.Marshal(map[string]string{"text": text})
	body, err := c.ask(ctx, http.MethodPost, "/classify", body)
	if err != nil {
		return false, err
	}
	var answer struct{ Label string }
	if json.Unmarshal(body, &answer) != nil || answer.Label != "INJECTION" && answer.Label != "SAFE" {
		return false, errors.New(`its answer has no label "INJECTION" or "SAFE"`)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.answers) >= maxAnswers {
		clear(c.answers)
	}
	c.answers[digest] = answer.Label == "INJECTION"
	return c.answers[digest], nil
}
