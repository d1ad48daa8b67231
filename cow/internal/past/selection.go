package past

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"parallax/internal/fspath"
)

// ErrNoSuchPath reports a selected path at which there is nothing to compare or restore.
var ErrNoSuchPath = errors.New("it exists neither now nor at that snapshot")

// A Selection is a tree of names, whose leaves stand for all below them.
type Selection struct {
	Whole    bool
	Children map[string]*Selection
}

// SelectPaths takes no paths for all.
func SelectPaths(paths []string) *Selection {
	root := &Selection{Whole: len(paths) == 0 || slices.Contains(paths, ".")}
	for _, path := range paths {
		s := root
		for base := range strings.SplitSeq(path, "/") {
			if s.Children == nil {
				s.Children = map[string]*Selection{}
			}
			if s.Children[base] == nil {
				s.Children[base] = &Selection{}
			}
			s = s.Children[base]
		}
		s.Whole = true
	}
	return root
}

// Covers reports whether path is one of paths, or below one. No paths stand for all.
func Covers(paths []string, path string) bool {
	return len(paths) == 0 || slices.ContainsFunc(paths, func(dir string) bool { return fspath.Within(path, dir) })
}

// Covers reports whether path is selected, with all below it.
func (s *Selection) Covers(path string) bool {
	for base := range strings.SplitSeq(path, "/") {
		s = s.below(base)
		if s == nil {
			return false
		}
	}
	return s.Whole
}

// Overlaps reports whether path, or something below it, is selected.
func (s *Selection) Overlaps(path string) bool {
	for base := range strings.SplitSeq(path, "/") {
		s = s.below(base)
		if s == nil {
			return false
		}
	}
	return true
}

// leaves lists the selected paths, where s is the selection at the path at.
func (s *Selection) leaves(at string) (paths []string) {
	if s.Whole {
		return []string{at}
	}
	for _, base := range slices.Sorted(maps.Keys(s.Children)) {
		paths = append(paths, s.Children[base].leaves(path.Join(at, base))...)
	}
	return paths
}

// below returns what is selected under base, or nil.
func (s *Selection) below(base string) *Selection {
	if s.Whole {
		return s
	}
	return s.Children[base]
}
