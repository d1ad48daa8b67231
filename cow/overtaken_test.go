package cow

import (
	"testing"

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
		pin, err := b.recorder.Pin()
		must(t, err)
		v := history.NewView(b.chronicle, pin)
		must(t, v.Back(0))
		plan, err := planning.Rollback(v.View, planning.Limits{Paths: c.paths})
		must(t, err)
		b.write(c.written, "NEW")
		changes, err := pin.Tree.Changes()
		must(t, err)
		if plan.Reconcile(changes) != c.holds {
			t.Errorf("after a write to %s, the plan for %q holds: %v", c.written, c.paths, !c.holds)
		}
		v.Close()
	}
}
