package cow

import (
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/history"
	"parallax/cow/internal/planning"
)

func TestARollbackIsPlannedAgainIfAPathThatItCoversHasChanged(t *testing.T) {
	for _, c := range []struct {
		paths   []string
		written string
		holds   bool
	}{{nil, "a", false}, {nil, "b", false}, {[]string{"a"}, "b", true}, {[]string{"a", "b"}, "b", false}} {
		b := newBench(t, map[string]string{"a": "old", "b": "old"})
		b.write("a", "new")
		b.changeAfterPlanning(c.paths, c.holds, func() { b.write(c.written, "NEW") })
	}
}

func TestARollbackOfAllIsPlannedAgainIfAFolderGetsANewMtime(t *testing.T) {
	b := newBench(t, map[string]string{"a": "old"})
	b.write("a", "new")
	b.changeAfterPlanning(nil, false, func() {
		b.change(func(tx *Tx) error { return tx.SetTimes(b.Files.Root(), unix.Timespec{}, unix.Timespec{Sec: 1}) })
	})
}

// changeAfterPlanning checks whether the plan for a rollback of paths holds after a change.
func (b *bench) changeAfterPlanning(paths []string, holds bool, change func()) {
	b.t.Helper()
	pin, err := b.recorder.Pin()
	must(b.t, err)
	v := history.NewView(b.chronicle, pin)
	defer v.Close()
	must(b.t, v.Back(0))
	plan, err := planning.Rollback(v.View, planning.Limits{Paths: paths})
	must(b.t, err)
	change()
	changes, err := pin.Tree.Changes()
	must(b.t, err)
	if plan.Reconcile(changes) != holds {
		b.t.Errorf("after changes to %q, the plan for %q holds: %v", changes.Paths, paths, !holds)
	}
}
