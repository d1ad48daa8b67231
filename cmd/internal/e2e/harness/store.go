package harness

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Remarks are the problems or the notes of a report.
type Remarks []Remark

// Paths returns the paths in order, joined by spaces.
func (r Remarks) Paths() string {
	var paths []string
	for _, remark := range r {
		paths = append(paths, remark.Path)
	}
	slices.Sort(paths)
	return strings.Join(paths, " ")
}

// Remarked is the report of a rollback or an undo, with what it says of single paths.
type Remarked struct {
	ID              ID
	Problems, Notes Remarks
}

// RollbackNaming rolls back. The report must have problems and notes for just these
// paths, each list in order and joined by spaces, and the exit code must agree.
func (w *Workspace) RollbackNaming(id ID, problems, notes string) (r Remarked) {
	w.t.Helper()
	o := w.Try("rollback", id.String(), "--json")
	if o.Stdout == "" || o.Code != min(len(problems), 1) {
		w.t.Fatalf("want problems with %q, got %v", problems, o)
	}
	w.decode(o.Stdout, &r)
	if r.Problems.Paths() != problems || r.Notes.Paths() != notes {
		w.t.Fatalf("want problems with %q and notes on %q, got %v", problems, notes, o)
	}
	return r
}

// Set changes settings of the workspace, each given as "key value" without "chronicle.".
func (w *Workspace) Set(settings ...string) {
	w.t.Helper()
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, " ")
		w.Run("config", "set", "chronicle."+key, value)
	}
}

// Space is what "status --json" says about the size of history.
type Space struct {
	First    ID `json:"first_snapshot"`
	Last     ID `json:"last_snapshot"`
	Size     int64
	Warnings []string
	Usage    []struct {
		Path        string
		Size        int64
		Regenerable bool
	}
}

// Space runs "parallax status".
func (w *Workspace) Space(flags ...string) (space Space) {
	w.t.Helper()
	w.decode(w.Run(append([]string{"status", "--json"}, flags...)...), &space)
	return space
}

// Collected is the output of "gc --json".
type Collected struct {
	Pruned, Evicted, Dropped, Packed int
	First                            ID
	Before, After                    int64
	OverLimit                        bool `json:"over_limit"`
	Gone                             []struct {
		Path, Reason string
		Files        int
	}
}

// Named returns the paths that are gone, each with its reason, in order and joined by spaces.
func (c Collected) Named() string {
	var names []string
	for _, gone := range c.Gone {
		names = append(names, gone.Path+":"+gone.Reason)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// Collect runs "parallax gc".
func (w *Workspace) Collect(flags ...string) (c Collected) {
	w.t.Helper()
	w.decode(w.Run(append([]string{"gc", "--json"}, flags...)...), &c)
	return c
}

// Findings is the output of "check --json".
type Findings struct {
	OK             bool
	Snapshots      int
	PreImages      int `json:"pre_images"`
	Faults, Mended []string
}

// Findings runs "parallax check", whose exit code must agree with them.
func (w *Workspace) Findings() (f Findings) {
	w.t.Helper()
	o := w.Try("check", "--json")
	if o.Stdout == "" {
		w.t.Fatal(o)
	}
	w.decode(o.Stdout, &f)
	if o.Code != min(len(f.Faults), 1) || f.OK != (o.Code == 0) {
		w.t.Fatal(o)
	}
	return f
}

// ExpectConsistent ends the test if "parallax check" finds anything to report or to mend.
func (w *Workspace) ExpectConsistent() Findings {
	w.t.Helper()
	f := w.Findings()
	if !f.OK || len(f.Mended) > 0 {
		w.t.Fatalf("check found %+v", f)
	}
	return f
}

// Audited returns the data of the audit entries of one type as JSON, oldest first.
func (w *Workspace) Audited(kind string) (all []string) {
	w.t.Helper()
	for line := range strings.Lines(w.Run("audit", "--json", "--type", kind)) {
		var entry struct{ Data json.RawMessage }
		w.decode(line, &entry)
		all = append(all, string(entry.Data))
	}
	return all
}

// SkipVerify is for a test that breaks the audit chain on purpose.
func (w *Workspace) SkipVerify() { w.hasStore = false }

// StoreIsFree reports whether no process has the lock on the store of an unmounted project.
func StoreIsFree(workspace string) bool {
	store, err := os.Open(filepath.Join(workspace, ".openparallax"))
	if err != nil {
		return true
	}
	defer store.Close()
	return unix.Flock(int(store.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
}
