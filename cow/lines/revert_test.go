package lines

import (
	"slices"
	"testing"
)

func TestChosenEditsAreRevertedAndFoundToBe(t *testing.T) {
	before, after := Split([]byte("a\nb\nc\nd\ne\nf")), Split([]byte("new\na\nb\nC\nd\ne\n"))
	edits := Diff(before, after)
	for want, chosen := range map[string][]int{
		"new\na\nb\nC\nd\ne\n":  nil,
		"a\nb\nC\nd\ne\n":       {0},
		"new\na\nb\nc\nd\ne\nf": {1, 2},
		"a\nb\nc\nd\ne\nf":      {0, 1, 2},
	} {
		got := Revert(before, after, edits, chosen)
		if string(got) != want {
			t.Errorf("without %v it is %q, and should be %q", chosen, got, want)
		}
		if found := Reverted(before, Split(got), edits); !slices.Equal(found, chosen) {
			t.Errorf("%q seems to lack %v, and lacks %v", got, found, chosen)
		}
	}
}

func TestADigestTellsWhereOneTextEnds(t *testing.T) {
	if Digest([]byte("ab"), []byte("c")) == Digest([]byte("a"), []byte("bc")) {
		t.Error("two pairs have one digest")
	}
}
