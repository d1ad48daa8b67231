// Package sieve is the first stage of the default model. It scores every segment of a text with a
// linear model of tokens and their pairs, and picks the few that are worth the encoder's time.
// Training has the same steps in train/sieve.py, so a change here needs the model trained again.
package sieve

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"slices"
)

// weights has a signed byte for each token, and then one for each hash of a pair.
//
//go:embed weights.bin
var weights string

const (
	singles, pairBits = 1 << 15, 17
	scale             = 8
	// overhead is what a call of the encoder costs, in tokens.
	overhead = 8
)

// A Suspect is a segment that the encoder should read.
type Suspect struct {
	Place int
	Score float64
}

// Pick returns the most suspect of the segments of a text of size bytes, the worst first, and a
// repeated one once. The budget takes in all of a short text, and about a tenth of a long one.
func Pick(segments [][]int64, size int) []Suspect {
	all := make([]Suspect, len(segments))
	for place, ids := range segments {
		all[place] = Suspect{place, score(ids)}
	}
	slices.SortStableFunc(all, func(a, b Suspect) int { return cmp.Compare(b.Score, a.Score) })
	var picked []Suspect
	seen := map[string]bool{}
	budget := 768 + size/32
	for _, suspect := range all {
		if budget <= 0 {
			break
		}
		ids := segments[suspect.Place]
		if key := fmt.Sprint(ids); !seen[key] {
			seen[key] = true
			picked = append(picked, suspect)
			budget -= len(ids) + overhead
		}
	}
	return picked
}

// score takes the ids of the default encoder's vocabulary, between [CLS] and [SEP].
// Each feature counts once, or a line of dashes would outscore any sentence.
func score(ids []int64) float64 {
	features := make([]uint32, 0, 2*len(ids))
	var before uint32
	for _, id := range ids {
		pair := (before*singles + uint32(id)) * 2654435761 >> (32 - pairBits)
		features = append(features, uint32(id), singles+pair)
		before = uint32(id)
	}
	slices.Sort(features)
	sum := 0
	for _, feature := range slices.Compact(features) {
		sum += int(int8(weights[feature]))
	}
	return float64(sum) / scale / math.Sqrt(float64(len(ids)))
}
