//go:build root

package fs

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// The kernel drops the set-gid bit, and reports success, when one outside the group sets a mode.
func TestWithoutRootASetgidBitComesBackOrIsNamed(t *testing.T) {
	ownThread(t)
	w := harness.New(t)
	t.Cleanup(func() { superuser.assume(w) })
	w.Sh(`mkdir -p team/sub/deep narrowed labelled sealed; echo old | tee team/sub/file program mine unreadable sealed/file
		chown -R 1234:2345 *; chgrp 1234 mine; chmod 2775 team team/sub narrowed labelled; chmod 2755 team/sub/deep program mine
		chmod 2555 sealed; chmod 2200 unreadable`)
	user := identity{"alice", alice, []int{alice}}
	user.handOver(t, w)
	user.assume(w)
	w.Start(w.Dir, "sleep", "600") // beneath the mount
	w.Mount()

	// Reading it for its digest would take a chmod, and so would asking who has it open.
	whole := w.Mark()
	w.Sh(`rm unreadable`)
	w.Unmount()
	w.Mount()
	w.Rollback(whole)
	expectFacts(t, w, "unreadable", 0o2200, alice, bob)
	w.Sh(`rm unreadable`)

	before, mark := w.Manifest(), w.Mark()
	w.Sh(`rm -r team/sub; chmod g-s mine`)
	w.Check(unix.Setxattr(w.Path("labelled"), "user.a", []byte("b"), 0))
	w.Rollback(mark)
	w.Expect("after the rollback", before)

	names := func(want []string, args ...string) {
		t.Helper()
		var report struct{ Problems []harness.Remark }
		o := w.Try(append(args, "--json")...)
		w.Check(json.Unmarshal([]byte(o.Stdout), &report))
		var named []string
		for _, problem := range report.Problems {
			if strings.Contains(problem.Reason, "set-gid") {
				named = append(named, problem.Path)
			}
		}
		if o.Code != 1 || !slices.Equal(named, want) {
			t.Error(o)
		}
	}
	w.Sh(`chmod 700 narrowed program`)
	names([]string{"narrowed", "program"}, "undo")
	names([]string{"narrowed", "program"}, "rollback", mark.String())
	expectFacts(t, w, "narrowed", 0o775, alice, bob)
	expectFacts(t, w, "program", 0o755, alice, bob)

	// The file has another name now, so it is replaced, for which its folder has to be opened.
	w.Sh(`echo new > sealed/file; ln sealed/file hardlink`)
	names([]string{"sealed"}, "rollback", mark.String(), "sealed/file")
}
