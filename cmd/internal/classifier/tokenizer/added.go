package tokenizer

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// An addedToken, such as [SEP], has its id wherever its text stands.
type addedToken struct {
	ID             int64
	Content        string
	SingleWord     bool `json:"single_word"`
	LStrip, RStrip bool
	Normalized     bool
}

// addedTokens are listed by their first byte, longest first.
type addedTokens [256][]addedToken

func (a *addedTokens) add(token addedToken) {
	if token.Content == "" {
		return
	}
	list := &a[token.Content[0]]
	*list = append(*list, token)
	slices.SortStableFunc(*list, func(x, y addedToken) int { return cmp.Compare(len(y.Content), len(x.Content)) })
}

// cut appends the added tokens in text to ids, and calls plain for what lies between them.
func (a *addedTokens) cut(text string, ids *[]int64, plain func(string)) {
	for at := 0; at < len(text); at++ {
		for _, token := range a[text[at]] {
			rest, found := strings.CutPrefix(text[at:], token.Content)
			if !found {
				continue
			}
			before := text[:at]
			if token.LStrip {
				before = strings.TrimRightFunc(before, unicode.IsSpace)
			}
			if token.RStrip {
				rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
			}
			if before != "" {
				plain(before)
			}
			*ids = append(*ids, token.ID)
			text, at = rest, -1
			break
		}
	}
	if text != "" {
		plain(text)
	}
}
