package restore

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"parallax/cow/internal/capture"
	"parallax/cow/internal/index"
	"parallax/cow/internal/planning"
	"parallax/cow/internal/tree"
)

// A BusyError stops a rollback that would change files under those who rely on them.
type BusyError struct {
	Holders map[string]string // by path
}

func (e *BusyError) Error() string {
	var lines []string
	for _, path := range slices.Sorted(maps.Keys(e.Holders)) {
		lines = append(lines, fmt.Sprintf("%q is %s", path, e.Holders[path]))
	}
	return strings.Join(lines, "; ")
}

// Options say how to go about a rollback or an undo.
type Options struct {
	Cause  capture.Cause
	DryRun bool
	Force  bool   // go on despite holders and conflicts, and past damage in the journal
	Expect string // if set, no plan but this one of an earlier Outcome is carried out

	// InUse, if set, says who has a file locked or mapped, and which files programs run from. Both
	// go by the inode number that Stat gives. It is asked before each plan, with no lock held that a change needs.
	InUse func() (holders map[uint64]string, running map[uint64]bool)
	// Progress is called with all locks held, and must not wait.
	Progress func(done, total int)
}

// An Outcome says what a rollback or an undo did, or would do.
type Outcome struct {
	ID                          uint64 // the snapshot that takes it back; 0 if nothing changed
	Restored, Removed, Modified int
	Changes                     []planning.Change
	Problems                    []planning.Problem  // paths that it cannot vouch for
	Notes                       []planning.Problem  // paths that it leaves, or reaches, for a reason
	Conflicts                   []planning.Conflict // of an undo
	Marked                      []planning.Problem  // files in which it writes conflict markers
	Plan                        string              // a digest of what it does, and to which work
	TakesBack                   []index.Snapshot    // newest first
	Stale                       tree.Stale          // also after a failure
}
