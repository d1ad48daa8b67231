package engine

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/audit"
)

// Any parent of a workspace can be renamed while it is open, and another project put at
// its path. So the engine holds descriptors, and asks the kernel whenever it needs a path.

const eventMoved = "moved"

type movedData struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// pathOf returns where an open directory is now, unless it has been removed.
func pathOf(dir *os.File) (path string, exists bool) {
	path, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", dir.Fd()))
	return path, err == nil && strings.HasPrefix(path, "/") && !removed(dir, path)
}

// removed does not go by the kernel's suffix alone, as a name may end like that.
func removed(dir *os.File, path string) bool {
	var st unix.Stat_t
	return strings.HasSuffix(path, " (deleted)") && (unix.Fstat(int(dir.Fd()), &st) != nil || st.Nlink == 0)
}

// path returns where the workspace is now.
func (w *workspace) path() string {
	if w.top == nil {
		return w.known.Path
	}
	path, exists := pathOf(w.top)
	if !exists {
		return w.known.Path
	}
	return path
}

// statePath returns where the state directory is now, or should be made again.
func (w *workspace) statePath() string {
	dir, err := w.state().Open(".")
	if err != nil {
		return w.stateDir
	}
	defer dir.Close()
	path, exists := pathOf(dir)
	if !exists {
		return w.stateDir
	}
	return path
}

// followMove has Shield judge by the present path, before a call that may name it.
func (e *engine) followMove() error {
	if e.daemon == nil || *e.daemon.judgedAt.Load() == e.path() {
		return nil
	}
	return e.withSettings(e.reloadPolicy)
}

// recordMove comes before Shield takes dir for the workspace, so that the paths in the log can be read.
func (e *engine) recordMove(dir string) error {
	former := e.daemon.judgedAt.Load()
	if former == nil || *former == dir {
		return nil
	}
	return e.record(audit.Event{Type: eventMoved, Data: movedData{*former, dir}})
}
