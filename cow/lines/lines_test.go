package lines

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// checked returns the edits from a to b, having seen that they lead there.
func checked(t *testing.T, a, b []string) []Edit {
	t.Helper()
	edits := Diff(a, b)
	var got []string
	at := 0
	for i, e := range edits {
		got = append(got, a[at:e.Start]...)
		if i > 0 && e.Start == at || e.NewStart != len(got) || e.Start == e.End && e.NewStart == e.NewEnd {
			t.Fatalf("edit %d, %v, is empty or out of place", i, e)
		}
		got, at = append(got, b[e.NewStart:e.NewEnd]...), e.End
	}
	if !slices.Equal(append(got, a[at:]...), b) {
		t.Fatalf("the edits from %.200q do not lead to %.200q", strings.Join(a, ""), strings.Join(b, ""))
	}
	return edits
}

func randomLines(r *rand.Rand, count, kinds int) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = fmt.Sprintln(r.IntN(kinds))
	}
	return all
}

func TestEditsLeadToTheNewText(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 0))
		size := []int{6, 30, 400}[seed%3]
		kinds := 1 + r.IntN(size)
		checked(t, randomLines(r, r.IntN(size), kinds), randomLines(r, r.IntN(size), kinds))
	}
}

func TestPlaceOfAnEditAmongEqualLines(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want Edit
	}{
		{"x a a y", "x a y", Edit{2, 3, 2, 2}},
		{"x a b y", "x a b a b y", Edit{3, 3, 3, 5}},
		{"a a a", "b a a", Edit{0, 1, 0, 1}},
		{"a a a", "a a b", Edit{2, 3, 2, 3}},
	} {
		if got := checked(t, strings.Fields(c.a), strings.Fields(c.b)); !slices.Equal(got, []Edit{c.want}) {
			t.Errorf("%q to %q: got %v, want %v", c.a, c.b, got, c.want)
		}
	}
}

func TestManyEditsStayApart(t *testing.T) {
	var a, b []string
	for i := range 1000 {
		a = append(a, fmt.Sprint(i), "}", "", "")
		b = append(b, fmt.Sprint(i), "}", "")
	}
	if edits := checked(t, a, b); len(edits) != 1000 {
		t.Errorf("got %d edits, want 1000", len(edits))
	}
}

func TestHostileTextsTakeLittleTime(t *testing.T) {
	const count = 200_000 // squared, this would take minutes
	r := rand.New(rand.NewPCG(1, 0))
	for _, kinds := range []int{2, 1000, count} {
		a, b := randomLines(r, count, kinds), randomLines(r, count, kinds)
		start := time.Now()
		checked(t, a, b)
		if took := time.Since(start); took > 20*time.Second {
			t.Errorf("%d kinds of line took %v", kinds, took)
		}
	}
}
