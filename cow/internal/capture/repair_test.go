package capture

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/chronicle"
	"parallax/cow/internal/folder"
	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRecorder(t *testing.T) *Recorder {
	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	f, err := folder.Create(root, "test")
	must(t, err)
	c, _, err := chronicle.Open(f, 0, nil)
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(c.Close(), f.Close(), root.Close())) })
	return New(c, "boot")
}

// After a crash, an open rollback is reversed with all that followed it. So if its End cannot
// be written at first, it must come before the next change.
func TestARollbackEndsBeforeAnythingElseIsRecorded(t *testing.T) {
	r := newRecorder(t)
	tx, err := r.BeginRestoration(journal.Cause{Kind: uint8(index.KindRollback)}, new(tree.NewStale()))
	must(t, err)
	failure := error(unix.EIO)
	r.Log.repairLater(func() error { return failure })
	mkdir := func(tx *Tx) error {
		_, err := tx.Make(tree.Name{Dir: r.Tree.Root, Base: "new"}, tree.Spec{Mode: unix.S_IFDIR | 0o700}, new(unix.Stat_t))
		return err
	}
	if ended, changed := tx.End(), r.Change(&Cause{}, mkdir); !errors.Is(ended, failure) || !errors.Is(changed, failure) {
		t.Fatalf("while the journal fails, the end gives %v and a change %v", ended, changed)
	}
	failure = nil
	must(t, r.Change(&Cause{}, mkdir))
	found, err := r.Index.Snapshots(index.Now, 2)
	must(t, err)
	if change, rollback := found[0], found[1]; rollback.End == 0 || rollback.End > change.Start {
		t.Errorf("the rollback ends at %d, and the change begins at %d", rollback.End, change.Start)
	}
}
