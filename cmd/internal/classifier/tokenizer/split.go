package tokenizer

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A splitter cuts text into words. first says that nothing came before the text.
type splitter func(text string, first bool) []string

type splitterSpec struct {
	Type          string
	Pretokenizers []*splitterSpec

	Replacement    string
	PrependScheme  string `json:"prepend_scheme"`
	AddPrefixSpace *bool  `json:"add_prefix_space"`
	Split          *bool
}

func (s *splitterSpec) build() (splitter, error) {
	if s == nil {
		return func(text string, _ bool) []string { return []string{text} }, nil
	}
	switch s.Type {
	case "Sequence":
		return s.sequence()
	case "BertPreTokenizer":
		return bertWords, nil
	case "WhitespaceSplit":
		return func(text string, _ bool) []string { return strings.Fields(text) }, nil
	case "Metaspace":
		if s.Replacement == "" {
			return nil, errors.New("the Metaspace pre-tokenizer lacks its replacement")
		}
		return s.metaspace, nil
	}
	return nil, unsupported("pre-tokenizer", s.Type)
}

func (s *splitterSpec) sequence() (splitter, error) {
	steps := make([]splitter, len(s.Pretokenizers))
	for i, spec := range s.Pretokenizers {
		var err error
		if steps[i], err = spec.build(); err != nil {
			return nil, err
		}
	}
	return func(text string, first bool) []string {
		words := []string{text}
		for _, step := range steps {
			var finer []string
			for i, word := range words {
				finer = append(finer, step(word, first && i == 0)...)
			}
			words = finer
		}
		return words
	}, nil
}

func bertWords(text string, _ bool) []string {
	var words []string
	for field := range strings.FieldsSeq(text) {
		start := 0
		for at, r := range field {
			if !unicode.IsPunct(r) && (r >= utf8.RuneSelf || !unicode.IsSymbol(r)) {
				continue
			}
			if start < at {
				words = append(words, field[start:at])
			}
			start = at + utf8.RuneLen(r)
			words = append(words, field[at:start])
		}
		if start < len(field) {
			words = append(words, field[start:])
		}
	}
	return words
}

func (s *splitterSpec) metaspace(text string, first bool) []string {
	text = strings.ReplaceAll(text, " ", s.Replacement)
	never := s.PrependScheme == "never" || s.AddPrefixSpace != nil && !*s.AddPrefixSpace
	if !never && (first || s.PrependScheme != "first") && !strings.HasPrefix(text, s.Replacement) {
		text = s.Replacement + text
	}
	if s.Split != nil && !*s.Split {
		return []string{text}
	}
	words := strings.Split(text, s.Replacement)
	for i := 1; i < len(words); i++ {
		words[i] = s.Replacement + words[i]
	}
	if words[0] == "" {
		return words[1:]
	}
	return words
}
