// Package tokenizer turns text into token ids, as Hugging Face's tokenizers library does with
// the same tokenizer.json. It knows BERT's WordPiece and SentencePiece's Unigram, and refuses
// a file with any part that it lacks: wrong ids would give wrong verdicts, and no error.
package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
)

// A Tokenizer is safe for concurrent use.
type Tokenizer struct {
	// Added tokens are looked for in the text as given, or once it is normalised.
	raw, normalised addedTokens
	normalise       normaliser
	split           splitter
	model           model
	before, after   []int64
}

// A model appends the ids of one word.
type model interface {
	encode(ids []int64, word string) []int64
}

// Load reads a tokenizer.json. Its padding and truncation are left to the caller.
func Load(path string) (*Tokenizer, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func parse(data []byte) (*Tokenizer, error) {
	var file struct {
		Added         []addedToken    `json:"added_tokens"`
		Normalizer    *normaliserSpec `json:"normalizer"`
		PreTokenizer  *splitterSpec   `json:"pre_tokenizer"`
		PostProcessor *frameSpec      `json:"post_processor"`
		Model         modelSpec       `json:"model"`
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	var t Tokenizer
	var err error
	if t.model, err = file.Model.build(); err != nil {
		return nil, err
	}
	if t.normalise, err = file.Normalizer.build(); err != nil {
		return nil, err
	}
	if t.split, err = file.PreTokenizer.build(); err != nil {
		return nil, err
	}
	if t.before, t.after, err = file.PostProcessor.build(); err != nil {
		return nil, err
	}
	for _, token := range file.Added {
		switch {
		case token.SingleWord:
			return nil, unsupported("option of an added token", "single_word")
		case token.Normalized:
			token.Content = t.normalise(token.Content)
			t.normalised.add(token)
		default:
			t.raw.add(token)
		}
	}
	return &t, nil
}

func unsupported(part, kind string) error {
	return fmt.Errorf("the %s %q is not supported; use a model with a tokenizer like BERT's or DeBERTa-v3's", part, kind)
}

// Encode returns the ids of all of text, without those that frame a model's input.
func (t *Tokenizer) Encode(text string) []int64 {
	var ids []int64
	first := true
	t.raw.cut(strings.ToValidUTF8(text, "\uFFFD"), &ids, func(plain string) {
		t.normalised.cut(t.normalise(plain), &ids, func(plain string) {
			for _, word := range t.split(plain, first && len(ids) == 0) {
				ids = t.model.encode(ids, word)
			}
			first = false
		})
	})
	return ids
}

// Frame puts the special tokens, such as [CLS] and [SEP], around a copy of ids.
func (t *Tokenizer) Frame(ids []int64) []int64 {
	framed := make([]int64, 0, len(t.before)+len(ids)+len(t.after))
	return append(append(append(framed, t.before...), ids...), t.after...)
}

type modelSpec struct {
	Type         string
	Vocab        json.RawMessage
	UnknownToken string `json:"unk_token"`
	UnknownID    *int64 `json:"unk_id"`
	Prefix       string `json:"continuing_subword_prefix"`
	LongestWord  int    `json:"max_input_chars_per_word"`
	ByteFallback bool   `json:"byte_fallback"`
}

func (s *modelSpec) build() (model, error) {
	// Older files do not name the type.
	switch {
	case s.Type == "WordPiece", s.Type == "" && s.LongestWord > 0:
		return newWordPiece(s)
	case s.Type == "Unigram", s.Type == "" && s.UnknownID != nil:
		return newUnigram(s)
	}
	return nil, unsupported("model", s.Type)
}

type frameSpec struct {
	Type   string
	Single []struct {
		SpecialToken *struct{ ID string }
	}
	SpecialTokens map[string]struct{ IDs []int64 } `json:"special_tokens"`
	CLS, SEP      [2]any
}

func (s *frameSpec) build() (before, after []int64, err error) {
	switch {
	case s == nil:
		return nil, nil, nil
	case s.Type == "BertProcessing", s.Type == "RobertaProcessing":
		cls, hasCLS := s.CLS[1].(float64)
		sep, hasSEP := s.SEP[1].(float64)
		if !hasCLS || !hasSEP {
			return nil, nil, errors.New("the post-processor lacks the id of cls or sep")
		}
		return []int64{int64(cls)}, []int64{int64(sep)}, nil
	case s.Type != "TemplateProcessing":
		return nil, nil, unsupported("post-processor", s.Type)
	}
	side := &before
	for _, item := range s.Single {
		if item.SpecialToken == nil {
			side = &after
			continue
		}
		token, ok := s.SpecialTokens[item.SpecialToken.ID]
		if !ok {
			return nil, nil, fmt.Errorf("the post-processor lacks the id of %s", item.SpecialToken.ID)
		}
		*side = append(*side, token.IDs...)
	}
	return before, after, nil
}
