package audit

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func FuzzLine(f *testing.F) {
	log, err := os.ReadFile("testdata/v1/store/" + FileName)
	check(f, err)
	for line := range bytes.SplitSeq(log, []byte("\n")) {
		f.Add(line)
	}
	f.Add([]byte(`{"v":2}` + "\r"))
	f.Fuzz(func(t *testing.T, input []byte) {
		e, ok := parseEntry(input)
		if !bytes.Equal(e.Raw, input) || ok != (e.Seq > 0) || ok && !json.Valid(input) {
			t.Fatalf("parsed as %+v, %v", e, ok)
		}

		// No content may be mistaken for the fields around it.
		body, err := encodeEvent(Event{Type: "fuzz", Session: string(input), Data: map[string]string{"hash": string(input)}})
		check(t, err)
		line, head := appendLine(nil, genesis, time.Now(), body)
		line = line[:len(line)-1]
		var got frame
		if bytes.ContainsAny(line, "\n\x00") || !got.parse(line) || !got.intact() || got.link != head || !got.follows(genesis) {
			t.Fatalf("cannot read back %q", line)
		}
		e, _ = parseEntry(line)
		equal(t, "session", e.Session, string([]rune(string(input))))
	})
}

// The lengths lie around the sizes of the scanners' buffers.
func TestScannersAgreeWithSplit(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	length := func() int { return []int{2, 300, chunk, maxLine}[rng.IntN(4)] + rng.IntN(4) - 2 }
	for range 60 {
		var text strings.Builder
		var want, forwards, backwards [][2]int64
		for range rng.IntN(7) {
			n := length()
			text.WriteString(strings.Repeat("x", n) + "\n")
			if n < maxLine {
				want = append(want, [2]int64{int64(n), int64(text.Len())})
			}
		}
		text.WriteString(strings.Repeat("x", length()))
		r := strings.NewReader(text.String())

		s := newScanner(r, 0, toEOF)
		for s.next() {
			if !s.span.long && !s.span.unfinished {
				forwards = append(forwards, [2]int64{int64(len(s.span.text)), s.span.end})
			}
		}
		check(t, s.err)
		equal(t, "forwards", forwards, want)
		equal(t, "end", s.pos, r.Size())

		check(t, scanBack(r, r.Size(), func(line []byte, end int64) bool {
			backwards = append(backwards, [2]int64{int64(len(line)), end})
			return true
		}))
		slices.Reverse(backwards)
		equal(t, "backwards", backwards, want)
	}
}
