package task

import "testing"

// A loop that is woken to stop must not take that for more work, or it waits again for good.
func TestNoWaitSucceedsOnceTheGroupStops(t *testing.T) {
	g, s := NewGroup(), NewSignal()
	g.Stop()
	for range 100 {
		s.Raise()
		if g.Await(s) || g.Sleep(0) {
			t.Fatal("the group is said to be running")
		}
	}
}
