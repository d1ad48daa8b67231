package harness

import "fmt"

// Beneath is a process that entered the project before it was mounted.
type Beneath struct{ *Worker }

// MountOver mounts the project with a process inside it.
func (w *Workspace) MountOver() Beneath {
	w.t.Helper()
	p := w.Worker()
	w.Mount()
	return Beneath{p}
}

// Sh runs a shell script in the covered directory.
func (b Beneath) Sh(script string) string {
	b.w.t.Helper()
	return b.w.ShIn(b.w.Scratch, fmt.Sprintf("cd /proc/%d/cwd\n%s", b.PID, script))
}
