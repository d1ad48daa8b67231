package modelapi

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Some servers cut a long prompt to their context and answer as if it were whole. The only
// trace is in the count of its tokens.

// SmallestContext is the size, in tokens, of the smallest context that servers use by default.
const SmallestContext = 2048

// LeastTokens is a count that tokenizers hardly get below. They split a text into words,
// short groups of digits and runs of signs, and join none of these but a sign to the word after it.
func LeastTokens(text string) (tokens int64) {
	for text != "" {
		first, _ := utf8.DecodeRuneInString(text)
		run := classOf(first)
		rest := strings.TrimLeftFunc(text, func(r rune) bool { return classOf(r) == run })
		length := utf8.RuneCountInString(text[:len(text)-len(rest)])
		text = rest
		next, _ := utf8.DecodeRuneInString(text)
		if run != spaces && (run != signs || length > 1 || !unicode.IsLetter(next)) {
			tokens += int64(1 + (length-1)/int(run))
		}
	}
	return tokens
}

// A class is a kind of character, and how many of them make one token at most, as a rule.
type class int

const (
	spaces     class = 0
	digits     class = 3
	ideographs class = 4
	letters    class = 12
	signs      class = 64
)

func classOf(r rune) class {
	switch {
	case unicode.IsSpace(r):
		return spaces
	case unicode.IsDigit(r):
		return digits
	case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
		return ideographs
	case unicode.IsLetter(r) || unicode.IsMark(r) || r == '\'':
		return letters
	}
	return signs
}

// FillsContext reports whether a count is that of a prompt cut to a usual context, or to half of one.
func FillsContext(tokens int64) bool {
	const kept = 4 // at the start of a prompt that is cut
	for size := int64(SmallestContext / 2); size <= min(tokens+kept, 1<<30); size *= 2 {
		if tokens <= size+kept {
			return true
		}
	}
	return false
}

// Context returns how many tokens the model that gave an answer takes in, or 0 if its server
// does not tell. Ollama does, on a route of its own, while the model is loaded.
func (c *Client) Context(ctx context.Context, a *Answer) int64 {
	if !a.fromOllama {
		return 0
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.endpoint.JoinPath("../api/ps").String(), nil)
	if err != nil {
		return 0
	} else if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	var loaded struct {
		Models []struct {
			Name    string
			Context int64 `json:"context_length"`
		}
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&loaded) // a gateway may lack the route
	for _, m := range loaded.Models {
		if strings.EqualFold(m.Name, c.Model) || strings.EqualFold(m.Name, c.Model+":latest") {
			return max(m.Context, 0)
		}
	}
	return 0
}
