package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// unknownPenalty is how much less likely than the rarest piece SentencePiece holds an unknown one.
const unknownPenalty = 10

type piece struct {
	id    int64
	score float64
}

type unigram struct {
	pieces  map[string]piece
	unknown piece
	longest int
}

func newUnigram(s *modelSpec) (model, error) {
	if s.ByteFallback {
		return nil, unsupported("option of the model", "byte_fallback")
	}
	var vocabulary [][2]any
	if err := json.Unmarshal(s.Vocab, &vocabulary); err != nil {
		return nil, fmt.Errorf("the vocabulary: %w", err)
	}
	if s.UnknownID == nil {
		return nil, errors.New("the model lacks its unk_id")
	}
	u := &unigram{pieces: make(map[string]piece, len(vocabulary)), unknown: piece{id: *s.UnknownID}}
	for id, entry := range vocabulary {
		text, isText := entry[0].(string)
		score, isScore := entry[1].(float64)
		if !isText || !isScore {
			return nil, fmt.Errorf("entry %d of the vocabulary is not a piece and a score", id)
		}
		u.pieces[text] = piece{int64(id), score}
		u.longest = max(u.longest, len(text))
		u.unknown.score = min(u.unknown.score, score-unknownPenalty)
	}
	return u, nil
}

// encode finds the likeliest pieces by Viterbi's algorithm. A run of unknown ones becomes one.
func (u *unigram) encode(ids []int64, word string) []int64 {
	// best[i] is the last step of the best way through word[:i], with the score of the whole way.
	type step struct {
		piece
		length int
	}
	best := make([]step, len(word)+1)
	offer := func(start, length int, p piece) {
		p.score += best[start].score
		if old := &best[start+length]; old.length == 0 || p.score > old.score {
			*old = step{p, length}
		}
	}
	for start, r := range word {
		for length := 1; length <= min(u.longest, len(word)-start); length++ {
			if p, ok := u.pieces[word[start:start+length]]; ok {
				offer(start, length, p)
			} else if length == utf8.RuneLen(r) {
				offer(start, length, u.unknown)
			}
		}
		if size := utf8.RuneLen(r); size > u.longest {
			offer(start, size, u.unknown)
		}
	}
	first := len(ids)
	for end := len(word); end > 0; end -= best[end].length {
		if id := best[end].id; id != u.unknown.id || len(ids) == first || ids[len(ids)-1] != id {
			ids = append(ids, id)
		}
	}
	slices.Reverse(ids[first:])
	return ids
}
