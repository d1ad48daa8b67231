package gitdir

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
)

var someID = strings.Repeat("a", 40)

func TestUnpackTakesThePeeledLineToo(t *testing.T) {
	header, kept := "# pack-refs with: peeled sorted \n", someID+" refs/tags/b\n^"+someID+"\n"
	got := Unpack([]byte(header+someID+" refs/tags/a\n^"+someID+"\n"+kept), func(name string) bool { return name != "refs/tags/b" })
	if string(got) != header+kept {
		t.Errorf("got %q", got)
	}
}

// An undo writes a file for a packed ref, so its name must stay below refs/.
func FuzzPackedRefs(f *testing.F) {
	f.Add("# header\n" + someID + " refs/heads/main\n^" + someID + "\n")
	f.Add(someID + " refs/../hooks/pre-commit\n")
	f.Fuzz(func(t *testing.T, text string) {
		refs, _ := parsePacked([]byte(text))
		for name := range refs {
			if !fs.ValidPath(strings.ToValidUTF8(name, "x")) || !strings.HasPrefix(name, "refs/") {
				t.Errorf("it has the ref %q", name)
			}
		}
	})
}

func FuzzLog(f *testing.F) {
	f.Add(zeros(someID) + " " + someID + " A B <a@example.com> 1 +0000\tcommit: one\nbroken\n")
	f.Fuzz(func(t *testing.T, text string) {
		log := parseLog([]byte(text))
		if again := parseLog(log.Bytes()); !slices.Equal(again, log) {
			t.Errorf("%q is read back as %q", log, again)
		}
		if half := log[len(log)/2:]; len(half.Refilled(log, half, func(Move) bool { return true })) != len(log) {
			t.Errorf("the first half of %q does not come back", log)
		}
	})
}
