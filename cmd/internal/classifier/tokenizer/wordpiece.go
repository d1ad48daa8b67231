package tokenizer

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

type wordPiece struct {
	vocabulary  map[string]int64
	prefix      string
	unknown     int64
	longestWord int
}

func newWordPiece(s *modelSpec) (model, error) {
	w := &wordPiece{prefix: s.Prefix, longestWord: s.LongestWord}
	if err := json.Unmarshal(s.Vocab, &w.vocabulary); err != nil {
		return nil, fmt.Errorf("the vocabulary: %w", err)
	}
	var ok bool
	w.unknown, ok = w.vocabulary[s.UnknownToken]
	if !ok {
		return nil, fmt.Errorf("the vocabulary lacks its unk_token, %q", s.UnknownToken)
	}
	return w, nil
}

// encode takes the longest piece each time. If none fits, the whole word is unknown.
func (w *wordPiece) encode(ids []int64, word string) []int64 {
	if utf8.RuneCountInString(word) > w.longestWord {
		return append(ids, w.unknown)
	}
	start := len(ids)
	for prefix := ""; word != ""; prefix = w.prefix {
		key := prefix + word
		end := len(key)
		for ; end > len(prefix); end-- {
			if id, ok := w.vocabulary[key[:end]]; ok {
				ids = append(ids, id)
				break
			}
		}
		if end == len(prefix) {
			return append(ids[:start], w.unknown)
		}
		word = key[end:]
	}
	return ids
}
