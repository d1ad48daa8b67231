package sandbox

import (
	"slices"
	"strings"

	"parallax/engine/internal/proc"
	"parallax/engine/internal/session"
	"parallax/internal/fspath"
)

// widening says how to open a path for reading or writing, for one session and for the project.
func (b *Sandbox) widening(kind, target, path string) string {
	switch {
	case path == "" && b.project != "" && fspath.Within(target, b.project):
		return "it lies in the main tree, and the session's branch is at " + b.manager.Workspace.Dir.Path()
	case path == "" && strings.Contains(target, "/parallax/branches/"):
		return "it lies in a branch, which only its own sessions can use"
	case path == "":
		return "it holds parallax's keys or settings, which nothing opens"
	case kind == session.RefusedWrite && b.Session.OffRecord:
		return "off the record, nothing can be written"
	}
	flag := "--" + kind + " " + proc.Quote(path)
	if strings.Contains(path, ",") { // a setting would split it there
		return flag
	}
	settings := b.manager.Workspace.Settings.Current().Sandbox
	open := settings.Read
	if kind == session.RefusedWrite {
		open = settings.Write
	}
	all := strings.Join(append(slices.Clip(open), path), ", ")
	return flag + ", or for this project: parallax config set sandbox." + kind + " " + proc.Quote(all)
}
