package hunks

import (
	"fmt"
	"slices"
	"testing"
)

const (
	header = "diff --git a/f b/f\n--- a/f\n+++ b/f\n"
	first  = "@@ -1,5 +1,6 @@\n a\n-b\n+B\n+BB\n c\n--- d\n+++ d\n e\n"
	second = "@@ -20 +21 @@\n-z\n\\ No newline at end of file\n+z\n"
	third  = "@@ -30,0 +32 @@\n+@@ -1 +1 @@\n"
)

func TestHunksKeepTheirTextAndNumberTheirEdits(t *testing.T) {
	gotHeader, all := Parse(header + first + second + third)
	if gotHeader != header || fmt.Sprint(all) != fmt.Sprint([]string{first, second, third}) {
		t.Fatalf("got %q and %q", gotHeader, all)
	}
	for i, want := range [][]uint32{{0, 1}, {2}, {3}} {
		if !slices.Equal(all[i].Edits, want) {
			t.Errorf("hunk %d has the edits %v, want %v", i, all[i].Edits, want)
		}
	}
}

func TestSplitHunksShareTheirContext(t *testing.T) {
	_, all := Parse(header + first)
	want := []string{"@@ -1,3 +1,4 @@\n a\n-b\n+B\n+BB\n c\n", "@@ -3,3 +4,3 @@\n c\n--- d\n+++ d\n e\n"}
	if got := all[0].Split(); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzEachEditIsInOnePart(f *testing.F) {
	for _, patch := range []string{header + first + second + third, "@@ -", "@@ -x\n\\\n\n-\n", ""} {
		f.Add(patch)
	}
	f.Fuzz(func(t *testing.T, patch string) {
		_, all := Parse(patch)
		next := uint32(0)
		for _, h := range all {
			for _, part := range h.Split() {
				if !slices.Equal(part.Edits, []uint32{next}) || len(part.runs()) != 1 {
					t.Fatalf("edit %d is %v in %q", next, part.Edits, part)
				}
				next++
			}
		}
	})
}
