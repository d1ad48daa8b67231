package harness

import (
	"encoding/json"
	"strconv"
	"strings"
)

// ID is the number of a snapshot.
type ID uint64

func (id ID) String() string { return strconv.FormatUint(uint64(id), 10) }

// Count is a JSON number, or the length of a JSON list.
type Count int

// UnmarshalJSON implements json.Unmarshaler.
func (c *Count) UnmarshalJSON(text []byte) error {
	var list []json.RawMessage
	if json.Unmarshal(text, &list) == nil {
		*c = Count(len(list))
		return nil
	}
	return json.Unmarshal(text, (*int)(c))
}

// Status is the output of "status --json".
type Status struct {
	Workspace, State string
	PID              int
}

// Snapshot is a line of "log --json".
type Snapshot struct {
	ID                                  ID
	Kind, Session, Command              string
	Open                                bool
	Created, Modified, Deleted, Renamed Count
}

// Report is the output of "rollback --json".
type Report struct {
	ID, Target                            ID
	Restored, Removed, Modified, Problems Count
}

// Spawn starts "parallax -C PROJECT args..." from outside the project.
func (w *Workspace) Spawn(args ...string) *Process {
	w.t.Helper()
	return w.Start(w.Scratch, append([]string{"parallax", "-C", w.Dir}, args...)...)
}

// Try runs a parallax command that may fail.
func (w *Workspace) Try(args ...string) Outcome {
	w.t.Helper()
	return w.Spawn(args...).Wait()
}

// Run runs a parallax command that must succeed, and returns its output.
func (w *Workspace) Run(args ...string) string {
	w.t.Helper()
	return w.succeed(w.Try(args...))
}

func (w *Workspace) decode(text string, into any) {
	w.t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		w.t.Fatalf("%v in %q", err, text)
	}
}

// Status returns the state of the workspace, whatever the exit code.
func (w *Workspace) Status() (status Status) {
	w.t.Helper()
	o := w.Try("status", "--json")
	if o.Stdout == "" {
		w.t.Fatal(o)
	}
	w.decode(o.Stdout, &status)
	return status
}

// Mark runs "parallax snapshot".
func (w *Workspace) Mark() ID {
	w.t.Helper()
	id, err := strconv.ParseUint(strings.TrimSuffix(w.Run("snapshot"), "\n"), 10, 64)
	w.Check(err)
	return ID(id)
}

// Log returns the snapshots after the given one, oldest first.
func (w *Workspace) Log(after ID) []Snapshot {
	w.t.Helper()
	var log []Snapshot
	for line := range strings.Lines(w.Run("log", "--json")) {
		var s Snapshot
		w.decode(line, &s)
		if s.ID <= after {
			break
		}
		if len(log) > 0 && s.ID >= log[0].ID {
			w.t.Fatalf("log lists %d after %d", s.ID, log[0].ID)
		}
		log = append([]Snapshot{s}, log...)
	}
	return log
}

// Rollback rolls back, with paths or flags. It must report no problem.
func (w *Workspace) Rollback(id ID, args ...string) (report Report) {
	w.t.Helper()
	out := w.Run(append([]string{"rollback", id.String(), "--json"}, args...)...)
	w.decode(out, &report)
	if report.Target != id || report.Problems != 0 {
		w.t.Fatalf("rollback %d reported %s", id, out)
	}
	return report
}

// Verify checks the audit chain.
func (w *Workspace) Verify() {
	w.t.Helper()
	w.Run("audit", "--verify")
}

// Refuses runs a parallax command that must end with that exit code and message.
func (w *Workspace) Refuses(code int, message string, args ...string) Outcome {
	w.t.Helper()
	o := w.Try(args...)
	if o.Code != code || !strings.Contains(o.Stderr, message) {
		w.t.Fatalf("want exit %d and %q from %v", code, message, o)
	}
	return o
}
