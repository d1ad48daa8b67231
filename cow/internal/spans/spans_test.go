package spans

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

const modelSize = 96

// A model has a flag for each byte.
type model [modelSize]bool

// runs lists the longest stretches within s whose flags are as wanted.
func (m *model) runs(s Span, want bool) (all []Span) {
	for i := s.Start; i < s.End; i++ {
		if m[i] != want {
			continue
		} else if n := len(all); n > 0 && all[n-1].End == i {
			all[n-1].End++
		} else {
			all = append(all, Span{i, i + 1})
		}
	}
	return all
}

// draw also returns empty and reversed spans.
func draw(r *rand.Rand, longest int64) Span {
	start := r.Int64N(modelSize)
	return Span{start, min(start+r.Int64N(longest+3)-2, modelSize)}
}

func TestAgainstAModel(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		var set Set
		var m model
		for range 40 {
			s := draw(r, 1+int64(seed%24))
			set.Add(s)
			for i := s.Start; i < s.End; i++ {
				m[i] = true
			}
			asked := draw(r, modelSize)
			if got, want := set.Missing(asked), m.runs(asked, false); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %v lacks %v of %v, want %v", seed, set, got, asked, want)
			}
			if want := m.runs(Span{0, modelSize}, true); !slices.Equal(set, want) {
				t.Fatalf("seed %d: adding %v gives %v, want %v", seed, s, set, want)
			}
		}
	}
}

func TestTheLargestOffset(t *testing.T) {
	const last = math.MaxInt64
	var set Set
	set.Add(Span{last - 1, last})
	set.Add(Span{0, 1})
	if got, want := set.Missing(Span{0, last}), []Span{{1, last - 1}}; !slices.Equal(got, want) {
		t.Errorf("%v lacks %v, want %v", set, got, want)
	}
	set.Add(Span{1, last - 1})
	if want := (Set{{0, last}}); !slices.Equal(set, want) {
		t.Errorf("got %v, want %v", set, want)
	}
}
