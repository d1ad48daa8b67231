// Package place owns the meaning of a path: which file it names, and whether a
// change to that file can be undone.
package place

import (
	"path"
	"slices"
	"strings"

	"parallax/shield/internal/fold"
	"parallax/shield/internal/glob"
)

// Hole stands for text that is known only once a command runs.
const Hole = "\x1a"

// A path past either limit is unknown.
const (
	MaxPath  = 4096 // bytes, as in Linux
	maxNames = 128
)

// A Zone says what a change to a file costs.
type Zone uint8

// The zones.
const (
	Unknown   Zone = iota // the path starts with a Hole
	Workspace             // it can be undone
	Scratch               // temporary files and caches, which nobody misses
	Outside
)

// A Path is a resolved path.
type Path struct {
	Abs   string
	Names []string // of Abs
	Zone  Zone
	Wild  bool // its wildcards are those of a shell, and not part of a name
	// Views are the spellings that built-in rules see, all folded to lower case: as resolved,
	// as written, and each from "~" if it lies in the home directory of any user.
	Views [][]string
	// Resolved is how many of the views, from the first, are of the resolved path.
	Resolved int
}

// A Lookup says how to read a name.
type Lookup struct {
	Dir      string            // where a relative name starts
	Links    map[string]string // symlinks that do not exist yet
	NoFollow bool              // a symlink at the end is itself the file
	Wild     bool
}

// Locate resolves a name.
func (w *World) Locate(name string, how Lookup) Path {
	name = w.absolute(name, how.Dir)
	if len(name) > MaxPath || strings.Count(name, "/") > maxNames {
		name = Hole
	}
	p := Path{Wild: how.Wild && glob.IsWild(name) || strings.Contains(name, Hole)}
	written := strings.ReplaceAll(name, Hole, "*")
	if !path.IsAbs(name) {
		p.Abs = written
		// Where it starts is not known, so only its later names can match anything.
		_, later, _ := strings.Cut(written, "/")
		p.Views = [][]string{viewOf(Hole + "/" + later)}
		return p
	}
	p.Abs = w.resolve(written, how)
	p.Names, p.Zone = glob.Split(p.Abs), w.zone(p.Abs)
	p.Views = w.views(nil, p.Abs)
	p.Resolved = len(p.Views)
	written = path.Clean(written)
	if written != p.Abs {
		p.Views = w.views(p.Views, written)
	}
	// All that is in a directory is as much as the directory.
	if dir, last := path.Split(p.Abs); p.Wild && last == "*" && p.Zone != Workspace {
		p.Views = w.views(p.Views, dir)
	}
	return p
}

func (w *World) absolute(name, dir string) string {
	if folded := fold.Text(name); folded != name && strings.IndexAny(folded, "/~") == 0 && strings.IndexAny(name, "/~") != 0 {
		name = folded
	}
	name = fromWindows(name)
	first, rest, _ := strings.Cut(name, "/")
	switch {
	case path.IsAbs(name) || strings.HasPrefix(name, Hole):
		return name
	case first == "~" || first == "$HOME" || first == "${HOME}":
		return w.Home + name[len(first):]
	case strings.HasPrefix(first, "~") && len(first) > 1 && !strings.ContainsAny(first, "$."):
		return HomeOf(first[1:]) + "/" + rest
	}
	return dir + "/" + name
}

// HomeOf is where the home directory of a user is by convention.
func HomeOf(user string) string {
	if user == "root" {
		return "/root"
	}
	return "/home/" + user
}

// viewOf takes a last name of "*" for some file, and not for each file that a rule names there.
func viewOf(file string) []string {
	names := slices.DeleteFunc(glob.Split(fold.Lower(file)), func(name string) bool { return name == glob.AnyDepth })
	if last := len(names) - 1; last >= 0 && names[last] == "*" {
		names[last] = Hole
	}
	return names
}

func (w *World) views(list [][]string, abs string) [][]string {
	names := viewOf(abs)
	list = append(list, names)
	if depth := w.homeDepth(names); depth > 0 {
		list = append(list, append([]string{"~"}, names[depth:]...))
	}
	return list
}

// homeDepth is the number of names that lead to a home directory, or 0.
func (w *World) homeDepth(names []string) int {
	switch n := len(w.homeNames); {
	case n > 0 && len(names) >= n && slices.Equal(names[:n], w.homeNames):
		return n
	case len(names) >= 2 && (glob.Names(names[0], "home") || names[0] == "users"):
		return 2
	case len(names) >= 1 && names[0] == "root":
		return 1
	case len(names) >= 4 && names[0] == "mnt" && names[2] == "users":
		return 4
	}
	return 0
}

// Holds reports whether dir, given as names, is p or lies beneath it.
func (p *Path) Holds(dir []string) bool {
	return p.Zone != Unknown && len(p.Names) <= len(dir) && p.shares(dir, len(p.Names))
}

// In reports whether p is dir, given as names, or lies beneath it.
func (p *Path) In(dir []string) bool { return len(p.Names) >= len(dir) && p.shares(dir, len(dir)) }

func (p *Path) shares(dir []string, n int) bool {
	for i, name := range p.Names[:n] {
		if name != dir[i] && (!p.Wild || name == glob.AnyDepth || !glob.Names(name, dir[i])) {
			return false
		}
	}
	return true
}
