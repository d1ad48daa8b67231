package harness

import (
	"slices"
	"strings"
)

// Baseline is what "status --json" says of it.
type Baseline struct {
	Files, Bytes, Pending, Size int64
	Uncovered                   []struct{ Path, Reason string }
}

// Named returns the uncovered paths, each with its reason, in order and joined by spaces.
func (b Baseline) Named() string {
	var names []string
	for _, u := range b.Uncovered {
		names = append(names, u.Path+":"+u.Reason)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// AwaitBaseline returns once the baseline has nothing left to read. It stands for the
// moment that a person takes between two saves of a file.
func (w *Workspace) AwaitBaseline() Baseline {
	w.t.Helper()
	var status struct{ Baseline *Baseline }
	current := func() bool {
		status.Baseline = nil
		w.decode(w.Run("status", "--json"), &status)
		return status.Baseline != nil && status.Baseline.Pending == 0
	}
	if !Soon(current) {
		w.t.Fatalf("the baseline stays at %+v", status.Baseline)
	}
	return *status.Baseline
}

// Configure changes a setting for all projects of the scratch home, mounted or yet to be.
func (w *Workspace) Configure(key, value string) {
	w.t.Helper()
	w.Run("config", "set", "--user", key, value)
}

// CopyNothing leaves the baseline with names and attributes, as on a disk that is nearly full.
func (w *Workspace) CopyNothing() {
	w.t.Helper()
	w.Configure("baseline.max_size", "0")
}
