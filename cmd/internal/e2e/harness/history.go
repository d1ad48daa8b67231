package harness

// A Remark is a conflict, a problem or a note in the output of "undo --json".
type Remark struct {
	Path, Reason string
	Snapshot     ID
}

// Undone is the output of "undo --json", with the exit code.
type Undone struct {
	Code                       int
	ID, Target                 ID
	Conflicts, Problems, Notes []Remark
}

// TryUndo runs an undo that may be refused.
func (w *Workspace) TryUndo(args ...string) (report Undone) {
	w.t.Helper()
	o := w.Try(append([]string{"undo", "--json"}, args...)...)
	if o.Stdout == "" {
		w.t.Fatal(o)
	}
	w.decode(o.Stdout, &report)
	report.Code = o.Code
	return report
}

// Undo runs an undo that must succeed.
func (w *Workspace) Undo(args ...string) Undone {
	w.t.Helper()
	report := w.TryUndo(args...)
	if report.Code != 0 {
		w.t.Fatalf("undo %q: %+v", args, report)
	}
	return report
}

// Did runs a script as one command, which must leave one snapshot, and returns its id.
func (w *Workspace) Did(script string) ID {
	w.t.Helper()
	before := w.Newest()
	w.Sh(script)
	log := w.Log(before)
	if len(log) != 1 {
		w.t.Fatalf("%q left the snapshots %+v", script, log)
	}
	return log[0].ID
}

// Newest returns the id of the newest snapshot, or 0.
func (w *Workspace) Newest() ID {
	w.t.Helper()
	var s Snapshot
	if line := w.Run("log", "--json", "-n", "1"); line != "" {
		w.decode(line, &s)
	}
	return s.ID
}

// InSession starts the processes that work starts in a session of that name.
func (w *Workspace) InSession(name string, work func()) {
	defer func(env []string) { w.Env = env }(w.Env)
	w.Env = append(w.Env[:len(w.Env):len(w.Env)], "PARALLAX_SESSION="+name)
	work()
}
