package modelapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ErrOverflow says that the server has refused a prompt for its length.
var ErrOverflow = errors.New("the conversation is too long for the model")

// A Refusal is an answer with a status other than 2xx.
type Refusal struct {
	Status int
	// Wait is for how long the server wants no request, or 0 if it does not say.
	Wait time.Duration

	message, body string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("the model's endpoint answered with status %d: %.500s", r.Status, r.message)
}

// Temporary reports whether the same request may succeed later. A spent account is 429 too.
func (r *Refusal) Temporary() bool {
	return slices.Contains([]int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}, r.Status) && !mentions(r.body, "insufficient quota") ||
		r.Status >= http.StatusInternalServerError
}

// Objects reports whether the server finds fault with the request, in any of these words.
func (r *Refusal) Objects(words ...string) bool {
	return (r.Status == http.StatusBadRequest || r.Status == http.StatusUnprocessableEntity) && mentions(r.body, words...)
}

// mentions takes words in lower case, with spaces for underscores.
func mentions(text string, words ...string) bool {
	text = strings.ToLower(strings.ReplaceAll(text, "_", " "))
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// tooLong goes by the words, as each server has a status and a code of its own for this.
func tooLong(message string) bool {
	return mentions(message, "context length", "context size", "context window", "context limit", "prompt is too long", "prompt too long",
		"input is too long", "maximum prompt length", "maximum model length", "exceeds the maximum number of tokens",
		"reduce the length of the messages", "model token limit", "prompt tokens exceeded", "range of input length")
}

func refusal(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	r := &Refusal{Status: response.StatusCode, body: strings.TrimSpace(string(body)), Wait: retryAfter(response.Header)}
	if r.Status == http.StatusRequestEntityTooLarge || r.Status != http.StatusTooManyRequests && tooLong(r.body) {
		return ErrOverflow
	}
	var usual struct {
		Error struct {
			Message  string
			Metadata struct{ Raw string }          // OpenRouter's, with the provider's own words
			Details  []struct{ RetryDelay string } // Gemini's
		}
	}
	_ = json.Unmarshal([]byte(strings.Trim(r.body, "[]")), &usual) // Gemini puts it in a list; any other form is quoted whole
	r.message = cmp.Or(strings.TrimSpace(usual.Error.Message+" "+usual.Error.Metadata.Raw), r.body)
	for _, detail := range usual.Error.Details {
		if delay, err := time.ParseDuration(detail.RetryDelay); err == nil {
			r.Wait = max(r.Wait, min(delay, maxWait))
		}
	}
	return r
}

const maxWait = 24 * time.Hour

func retryAfter(header http.Header) time.Duration {
	var seconds float64
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		seconds = ms / 1000
	} else if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = time.Until(at).Seconds()
	} else {
		seconds, _ = strconv.ParseFloat(header.Get("Retry-After"), 64) // 0 without one
	}
	if seconds > 0 {
		return time.Duration(min(seconds, maxWait.Seconds()) * float64(time.Second))
	}
	return 0
}
