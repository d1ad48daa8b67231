//go:build root

package fs

import (
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// Major 60 is set aside for local use, so no driver answers for these nodes.
func TestDeviceNodesKeepTheirNumbersThroughRollbacks(t *testing.T) {
	harness.MountedAndNot(t, func(t *testing.T, w *harness.Workspace, maybeUnmount func()) {
		w.Sh(`mknod old c 60 1`)
		w.Mount()
		w.Sh(`mknod -m 640 new b 60 70000; chown 1234:2345 new; ln new hardlink`)
		if st := w.Stat("new"); st.Mode != unix.S_IFBLK|0o640 || st.Rdev != unix.Mkdev(60, 70000) {
			t.Errorf("the node has mode %#o and device %d,%d", st.Mode, unix.Major(st.Rdev), unix.Minor(st.Rdev))
		}
		before, mark := w.Manifest(), w.Mark()

		w.Sh(`rm old new hardlink; mknod old c 60 2`)
		maybeUnmount()
		w.RoundTrip(mark, before)
	})
}

// An inode on another filesystem cannot move into the store.
func TestRollbackRestoresWhatWasDeletedOnAFilesystemMountedInside(t *testing.T) {
	harness.MountedAndNot(t, func(_ *testing.T, w *harness.Workspace, maybeUnmount func()) {
		w.Sh(`mkdir inner; echo outer > file`)
		w.MountTmpfs("inner")
		w.Sh(`
			cd inner; mkdir dir
			seq 20000 > dir/large; echo old > changed; echo old > replaced; echo linked > one; ln one two
			ln -s changed link; mkfifo fifo; chown 1234:2345 dir/large; chmod 4750 dir/large`)
		before := w.Manifest()
		w.Mount()
		w.Expect("through the mount", before)
		mark := w.Mark()

		w.Sh(`cd inner; rm -r dir one two link fifo; echo new > changed; echo new > next; mv next replaced; mv ../file .`)
		maybeUnmount()
		w.RoundTrip(mark, before)
	})
}
