//go:build root

package fs

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// The main tree is prepared, so each call is the first to touch its subject in the branch.
func TestCallsOnWhatIsHollowEndAsOnAPlainDirectory(t *testing.T) {
	for _, user := range []identity{superuser, ownerInGroup} {
		t.Run(user.name, func(t *testing.T) {
			ownThread(t)
			w := harness.New(t)
			t.Cleanup(func() { superuser.assume(w) })
			// In a branch, each name of a hard link is a file of its own, and only root has devices.
			cases := slices.DeleteFunc(posixCases(user), func(c posixCase) bool {
				return c.links > 1 || c.subject&unix.S_IFMT == unix.S_IFBLK && user.uid != root
			})
			for i, c := range cases {
				w.Check(errors.Join(c.prepare(filepath.Join(w.Plain, strconv.Itoa(i))), c.prepare(w.Path(strconv.Itoa(i)))))
			}
			if user.uid != root {
				user.handOver(t, w)
			}
			user.assume(w)
			w.Mount()
			observeCalls(t, w.Branch("x"), user, cases, true)
		})
	}
}
