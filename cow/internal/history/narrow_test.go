package history_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"parallax/cow/internal/history"
	"parallax/cow/internal/storetest"
)

// The budget is far less than the records of the neighbour, so a view that needed them would be a full one.
func TestANarrowViewLeavesOutTheNeighbours(t *testing.T) {
	for _, c := range []struct{ name, script string }{
		{"a write", "write d/a second"},
		{"a save by a rename", "write t second; mv t d/a"},
		{"a rename of its directory", "mv d e; write e/a second; mkdir d; write d/a other"},
		{"a write through a link that is older than history", "write link second"},
		{"a write through a later link", "ln d/a new; rm d/a; write new second; rm new"},
		{"a deleted tree", "rm link; rm d/a; rm d"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := storetest.New(t, "d/a=first")
			s.Must(os.Link(s.Path("d/a"), s.Path("link")))
			s.History.Budget = func(int64) int { return 60 }
			for i := range 60 {
				s.Run(fmt.Sprintf("write d/neighbour %d; rm d/neighbour", i))
			}
			s.Run(c.script)
			var got strings.Builder
			s.Must(s.History.Cat(&got, 2, "d/a"))
			_, err := s.History.Touching("never")
			if got.String() != "first" || s.History.Narrowed.Load() != 2 || !errors.Is(err, history.ErrNeverSeen) {
				t.Errorf("it read %q, a path that has never been gave %v, and %d views were narrow", got.String(), err, s.History.Narrowed.Load())
			}
		})
	}
}
