//go:build root

package faults

import (
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

func TestAMountThatAnotherHidesIsNotTheOneThatIsNamed(t *testing.T) {
	w := harness.New(t)
	harness.MountInWork(w)
	hidden := w.Status().PID
	w.Check(unix.Mount("tmpfs", w.Outside("work"), "tmpfs", 0, "size=64m"))
	defer func() { w.Check(unix.Unmount(w.Outside("work"), unix.MNT_DETACH)) }()

	w.ShIn(w.Scratch, `mkdir work/p; parallax mount work/p`)
	if w.Status().PID == hidden {
		t.Error("status is that of the hidden mount")
	}
	w.Run("unmount")
	harness.FailsSaying(t, w.Try("unmount"), "is not mounted")
}

func TestAPathInABindMountOfAFolderMeansTheFileThatIsThere(t *testing.T) {
	w := harness.New(t)
	w.Sh(`mkdir sub; echo old | tee file >sub/file`)
	w.Mount()
	mark := w.Mark()
	w.Sh(`echo new | tee file >sub/file`)
	w.Check(unix.Mount(w.Path("sub"), w.Plain, "", unix.MS_BIND, ""))
	defer func() { w.Check(unix.Unmount(w.Plain, unix.MNT_DETACH)) }()

	w.ShIn(w.Plain, `parallax rollback `+mark.String()+` file`)
	w.Holds("sub/file", "old\n")
	w.Holds("file", "new\n")
}
