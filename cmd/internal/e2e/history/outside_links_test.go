package history

import (
	"os"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// linkOutside gives the project a file that shares its inode with one in
// w.Plain, as package managers do with their caches.
func linkOutside(w *harness.Workspace) {
	w.ShIn(w.Plain, `printf 'old bytes' > cached; ln cached ../project/file`)
}

func TestADeletedFileIsSafeFromChangesThroughAnOutsideLink(t *testing.T) {
	for name, remove := range map[string]string{
		"unlinked":     `rm file`,
		"renamed over": `echo other > other; mv other file`,
	} {
		t.Run(name, func(t *testing.T) {
			harness.MountedAndNot(t, func(t *testing.T, w *harness.Workspace, maybeUnmount func()) {
				linkOutside(w)
				w.Mount()
				old, mark := w.Stat("file"), w.Mark()

				w.Sh(remove)
				w.ShIn(w.Plain, `printf NEW 1<> cached; chmod 600 cached`)
				outside := w.ManifestOf(w.Plain)
				maybeUnmount()
				w.Rollback(mark)

				w.Holds("file", "old bytes")
				if st := w.Stat("file"); st.Mode != old.Mode || st.Mtim != old.Mtim {
					t.Errorf("file has mode %#o and mtime %v, want %#o and %v", st.Mode, st.Mtim, old.Mode, old.Mtim)
				}
				w.Same("outside", outside, w.ManifestOf(w.Plain))
			})
		})
	}
}

func TestRollbackNeverWritesThroughAnOutsideLink(t *testing.T) {
	harness.MountedAndNot(t, func(t *testing.T, w *harness.Workspace, maybeUnmount func()) {
		linkOutside(w)
		w.Mount()
		mark := w.Mark()

		w.Sh(`printf NEW 1<> file; chmod 600 file`)
		outside := w.ManifestOf(w.Plain)
		maybeUnmount()
		expectOutside := func(when string) {
			t.Helper()
			// The project may part from the inode, which then has one link fewer.
			got := w.ManifestOf(w.Plain)
			got[1].Links = outside[1].Links
			w.Same("outside, "+when, outside, got)
		}

		undo := w.Rollback(mark).ID
		w.Holds("file", "old bytes")
		if perm := os.FileMode(w.Stat("file").Mode).Perm(); perm != 0o644 {
			t.Errorf("file has mode %v", perm)
		}
		expectOutside("after the rollback")

		w.Rollback(undo)
		w.Holds("file", "NEW bytes")
		expectOutside("after taking it back")
	})
}
