package restore_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/cow/internal/storetest"
)

// A file with a link outside the workspace is deleted by keeping a copy, so what is
// written to the inode itself from then on is not saved.
func TestAReaderKeepsTheBytesOfAFileThatIsDeletedAndWrittenTo(t *testing.T) {
	for _, linkedAgain := range []bool{false, true} {
		s := storetest.New(t, "a=old")
		s.Must(os.Link(s.Path("a"), filepath.Join(t.TempDir(), "link")))
		n, err := s.Files.Lookup(cow.Name{Dir: s.Files.Root(), Base: "a"}, new(unix.Stat_t))
		s.Must(err)
		overwrite := func(key, text string, offset int64) {
			s.Must(s.Change(&cow.Cause{Key: key}, func(tx *cow.Tx) error {
				_, err := tx.Write(n, []byte(text), offset)
				return err
			}))
		}
		var read strings.Builder
		err = s.History.Compare(cow.Comparison{From: s.Run("write a pinned")}, func(d cow.Difference) error {
			s.Run("rm a")
			if linkedAgain {
				s.Must(s.Change(&cow.Cause{Key: "first"}, func(tx *cow.Tx) error { return tx.Link(n, cow.Name{Dir: s.Files.Root(), Base: "b"}) }))
			}
			overwrite("first", "NEW", 0)
			overwrite("second", "NEW", 3)
			return d.After.Send(&read)
		})
		if err != nil || read.String() != "pinned" {
			t.Errorf("linked again: %v; it reads %q (%v)", linkedAgain, &read, err)
		}
	}
}
