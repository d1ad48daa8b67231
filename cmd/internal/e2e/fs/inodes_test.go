package fs

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"parallax/cmd/internal/e2e/harness"
)

// git, make and backup tools take a new inode number for a new file.
func TestInodeNumbersSurviveRenamesAndRemounts(t *testing.T) {
	w := harness.New(t)
	w.Sh(`mkdir -p before/dir; touch before/old; ln -s old before/link`)
	w.Mount()
	w.Sh(`touch before/new; mkfifo before/fifo`)
	numbers := func(parent string) map[uint64]string {
		names := map[uint64]string{}
		for _, name := range []string{".", "dir", "old", "link", "new", "fifo"} {
			names[w.Stat(parent+"/"+name).Ino] = name
		}
		return names
	}
	want := numbers("before")
	if len(want) != 6 {
		t.Fatalf("six inodes share these numbers: %v", want)
	}
	expect := func(when string) {
		t.Helper()
		if diff := cmp.Diff(want, numbers("after")); diff != "" {
			t.Errorf("after %s (-want +got):\n%s", when, diff)
		}
	}

	w.Sh(`mkdir after; mv before/old after; mv after/old before; mv -T before after`)
	expect("renames")
	w.Unmount()
	w.Mount()
	w.Stat("after/fifo") // numbers handed out in order of lookup would now differ
	expect("a remount")
}
