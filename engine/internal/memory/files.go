// Package memory owns the files in which an agent's notes outlive its session: which
// they are, which changes would reach them, and how a note is added.
package memory

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/fusefs"
)

// Default is the file of a note that names none.
const Default = "MEMORY.md"

// trust is for how long symlinks are taken to stay as they are. Only the owner can change them.
const trust = 100 * time.Millisecond

// Files are the memory files of one workspace. They are safe for concurrent use, and nil has none.
type Files struct {
	root     string
	names    []string
	tops     func() []string
	readlink func(absolute string) (string, error)
	known    atomic.Pointer[ways]
}

// ways holds all that the names lead through.
type ways struct {
	files, folders map[string]bool
	exact          bool // the top folder tells letter cases apart
	tops           int
	found          time.Time
}

// key ignores letter case unless it is known to count, which can differ from folder to folder.
func (w *ways) key(path string) string {
	if w.exact && !strings.Contains(path, "/") {
		return path
	}
	return strings.ToLower(path)
}

// NewFiles takes the names that the settings add. They are guarded at the top of the workspace,
// and in the folders that tops lists, which can only become more.
func NewFiles(root string, more []string, tops func() []string, readlink func(string) (string, error)) *Files {
	names := []string{Default, "USER.md"}
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return &Files{root: root, names: names, tops: tops, readlink: readlink}
}

// Names lists them, from the top of the workspace.
func (f *Files) Names() []string { return f.names }

// Named returns the usual spelling of a file's name.
func (f *Files) Named(name string) (string, error) {
	if name == "" {
		return Default, nil
	}
	i := slices.IndexFunc(f.names, func(known string) bool { return strings.EqualFold(known, filepath.Clean(name)) })
	if i < 0 {
		return "", fmt.Errorf("%.80q is not one of the memory files, %s", name, strings.Join(f.names, ", "))
	}
	return f.names[i], nil
}

// Target returns the path, free of symlinks, of the file that a name leads to.
func (f *Files) Target(name string) (string, error) {
	if target, inside := f.follow(name, func(string, bool) {}); inside {
		return target, nil
	}
	return "", fmt.Errorf("%s leads out of the workspace, or in a circle", name)
}

// follow calls passed for each name in the workspace that the way leads through.
func (f *Files) follow(name string, passed func(path string, isFolder bool)) (target string, inside bool) {
	const maxLinks = 40
	at, rest := f.root, strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		link, err := f.readlink(next)
		rest = rest[1:]
		target, inside = strings.CutPrefix(next, f.root+"/")
		if inside {
			passed(target, err != nil && len(rest) > 0)
		}
		if err != nil {
			at = next
			continue
		}
		links++
		if links > maxLinks {
			return "", false
		} else if filepath.IsAbs(link) {
			at = "/"
		}
		rest = append(strings.Split(link, "/"), rest...)
	}
	return target, inside
}

func (f *Files) ways() *ways {
	tops := f.tops()
	if w := f.known.Load(); w != nil && w.tops == len(tops) && time.Since(w.found) < trust {
		return w
	}
	_, err := f.readlink(filepath.Join(f.root, strings.ToUpper(cow.FolderName))) // the store is sure to be there
	w := &ways{files: map[string]bool{}, folders: map[string]bool{}, exact: errors.Is(err, fs.ErrNotExist), tops: len(tops), found: time.Now()}
	for _, name := range f.namesIn(tops) {
		f.follow(name, func(path string, isFolder bool) {
			path = w.key(path)
			if isFolder {
				w.folders[path] = true
			} else {
				w.files[path] = true
			}
		})
	}
	f.known.Store(w)
	return w
}

func (f *Files) namesIn(tops []string) []string {
	names := slices.Clone(f.names)
	for _, top := range tops {
		for _, name := range f.names {
			names = append(names, top+"/"+name)
		}
	}
	return names
}

// Paths lists the files, and the symlinks on the way to them.
func (f *Files) Paths() (paths []string) {
	if f == nil {
		return nil
	}
	for _, name := range f.namesIn(f.tops()) {
		f.follow(name, func(path string, isFolder bool) {
			if !isFolder {
				paths = append(paths, path)
			}
		})
	}
	return paths
}

// Is reports whether a path is a memory file, or a symlink on the way to one.
func (f *Files) Is(path string) bool {
	if f == nil {
		return false
	}
	w := f.ways()
	return w.files[w.key(path)]
}

// Above reports whether a path is a folder on the way to one.
func (f *Files) Above(path string) bool {
	if f == nil {
		return false
	}
	w := f.ways()
	return w.folders[w.key(path)]
}

// Reached reports whether a change would alter what one of the names shows. A folder on
// the way may be made, changed and, once empty, removed, but not swapped for another.
func (f *Files) Reached(c fusefs.Change) bool {
	swaps := c.Op == fusefs.OpMove || c.Op == fusefs.OpCreate && c.Type != unix.S_IFDIR
	return f.Is(c.Path) || f.Is(c.To) || swaps && (f.Above(c.Path) || f.Above(c.To))
}
