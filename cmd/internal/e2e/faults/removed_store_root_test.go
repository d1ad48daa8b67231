//go:build root

package faults

import (
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// Git enters its work tree by path, so it gets beneath a mount only through a bind mount of the parent.
func TestGitCleanBeneathTheMountIsAnAlarmOnlyIfItTakesHistory(t *testing.T) {
	w := harness.New(t)
	w.Tolerate("ERROR")
	w.Tolerate("WARN")
	w.Sh(harness.Repository)
	_, mark := withSomeHistory(w)
	w.Sh(`git add -A`)
	w.Check(unix.Mount(w.Scratch, w.Plain, "", unix.MS_BIND, ""))
	defer func() { w.Check(unix.Unmount(w.Plain, unix.MNT_DETACH)) }()

	harness.Mentions(t, w.ShIn(w.Plain+"/project", `git clean -fdx`), "audit.jsonl")
	harness.StillCaptures(w)
	w.Run("doctor")
	w.Rollback(mark, "deleted")

	w.ShIn(w.Plain+"/project", `git clean -qffdx`)
	expectBroken(t, w, mark)
	w.SkipVerify()
}
