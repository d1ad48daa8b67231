package home

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// showAll also takes away what earlier sessions were shown, unless one of them may still need it.
func (h *Home) showAll(s *Session) (err error) {
	var earlier map[string]string
	h.recall("shown", &earlier)
	// By path, so that a folder comes before what it holds.
	for _, g := range slices.SortedStableFunc(slices.Values(s.Grants), byPath) {
		for _, name := range s.User.names(g.Path) {
			err = errors.Join(err, h.grant(name, g))
		}
	}
	maps.DeleteFunc(earlier, func(name, _ string) bool { return h.shown[name] != "" })
	for name, target := range earlier {
		if _, placed := h.placed[name]; placed {
			continue
		} else if !h.alone {
			h.shown[name] = target
		} else if present, failure := h.root.Readlink(name); failure == nil && present == target {
			err = errors.Join(err, unlink(h.root, name))
		}
	}
	return errors.Join(err, h.remember("shown", h.shown))
}

func byPath(a, b Grant) int { return strings.Compare(a.Path, b.Path) }

func (h *Home) grant(name string, g Grant) error {
	isWork := slices.ContainsFunc(workFolders, func(dir string) bool { return within(name, dir) })
	if !g.Writable && (isCache(name) || isWork && !g.Named && !matchesAny(inWorkFolders, "/"+name)) {
		return nil
	}
	return h.Show(name, g.Path, g.Writable)
}

// Show makes a file or folder of the user's appear at name, for as long as sessions ask for it.
func (h *Home) Show(name, target string, writable bool) error {
	if covered, err := h.makeWay(filepath.Dir(name), filepath.Dir(target)); covered || err != nil {
		return err
	}
	return h.show(name, target, writable)
}

// Reserve keeps Show away from name and all below it, which the caller has furnished.
func (h *Home) Reserve(name string) { h.placed[name] = false }

// makeWay makes the folders down to dir, unless a link to the user's folder already leads there.
func (h *Home) makeWay(dir, target string) (covered bool, err error) {
	if isDir, placed := h.placed[dir]; placed || h.ways[dir] {
		return placed && !isDir, nil
	} else if h.shown[dir] != "" {
		return true, nil
	} else if covered, err := h.makeWay(filepath.Dir(dir), filepath.Dir(target)); covered || err != nil {
		return covered, err
	} else if present, _ := h.root.Readlink(dir); present == target && !h.alone {
		return true, nil
	}
	h.ways[dir] = true
	return false, h.makeDir(dir)
}

// show yields to what was placed. A folder that the home has too shows the entries of both,
// unless the session may write the user's: then what it makes there must reach the user.
func (h *Home) show(name, target string, writable bool) (err error) {
	needed, placed := h.placed[name]
	if placed && !needed {
		return nil
	}
	info, missing := h.root.Lstat(name)
	if !needed && (writable || missing != nil || !info.IsDir() || !isDir(target)) {
		if h.shown[name] = target; writable {
			h.noteWritable(name, target)
		}
		return h.link(name, target)
	}
	entries, _ := os.ReadDir(target) // what cannot be listed has nothing to show
	for _, entry := range entries {
		if below := filepath.Join(name, entry.Name()); writable || !slices.Contains(workFolders, below) && !isCache(below) {
			err = errors.Join(err, h.show(below, filepath.Join(target, entry.Name()), writable))
		}
	}
	return err
}

// isCache reports whether the home has its own of the user's folder, in place of a link.
func isCache(name string) bool {
	return name == goBuildCache || name == gradleCache || slices.ContainsFunc(caches, func(c cache) bool { return c.name == name })
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
