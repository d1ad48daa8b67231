package past

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"parallax/internal/fspath"
)

// Errors about a path that was selected.
var (
	ErrNoSuchPath = errors.New("it exists neither now nor at that snapshot")
	ErrInTheWay   = errors.New("it was a directory then, and is not one now")
)

// A selection is a tree of names, whose leaves stand for all below them.
type selection struct {
	whole    bool
	children map[string]*selection
}

func selectPaths(paths []string) *selection {
	root := &selection{whole: len(paths) == 0 || slices.Contains(paths, ".")}
	for _, path := range paths {
		s := root
		for base := range strings.SplitSeq(path, "/") {
			if s.children == nil {
				s.children = map[string]*selection{}
			}
			if s.children[base] == nil {
				s.children[base] = &selection{}
			}
			s = s.children[base]
		}
		s.whole = true
	}
	return root
}

// Covers reports whether path is one of paths, or below one. No paths stand for all.
func Covers(paths []string, path string) bool {
	return len(paths) == 0 || slices.ContainsFunc(paths, func(dir string) bool { return fspath.Within(path, dir) })
}

func (s *selection) covers(path string) bool {
	for base := range strings.SplitSeq(path, "/") {
		s = s.below(base)
		if s == nil {
			return false
		}
	}
	return s.whole
}

// overlaps reports whether path, or something below it, is selected.
func (s *selection) overlaps(path string) bool {
	for base := range strings.SplitSeq(path, "/") {
		s = s.below(base)
		if s == nil {
			return false
		}
	}
	return true
}

// leaves lists the selected paths, where s is the selection at the path at.
func (s *selection) leaves(at string) (paths []string) {
	if s.whole {
		return []string{at}
	}
	for _, base := range slices.Sorted(maps.Keys(s.children)) {
		paths = append(paths, s.children[base].leaves(path.Join(at, base))...)
	}
	return paths
}

// below returns what is selected under base, or nil.
func (s *selection) below(base string) *selection {
	if s.whole {
		return s
	}
	return s.children[base]
}

// selected plans the way down to the selected paths. On the way it changes
// nothing, but for making the directories that are missing.
func (p *planner) selected(s *selection, at string, now, then *Node) (*Step, error) {
	if p.pins[now] == foreignMount && !s.whole {
		p.problem(at, reasonCovered)
		return nil, nil
	}
	if s.whole {
		if now == nil && then == nil && !slices.ContainsFunc(p.lapses, func(l lapse) bool { return fspath.Within(l.path, at) }) {
			return nil, fmt.Errorf("%q: %w", at, ErrNoSuchPath)
		}
		return p.step(at, now, then), nil
	}
	step := &Step{}
	for _, base := range slices.Sorted(maps.Keys(s.children)) {
		child, err := p.selected(s.children[base], path.Join(at, base), p.entry(now, base).now, p.entry(then, base).want)
		if err != nil {
			return nil, err
		}
		p.child(step, now, base, child)
	}
	switch {
	case len(step.Children) == 0:
		return nil, nil
	case now == nil:
		step.Action, step.Attrs = Mkdir, p.dirAttrs(then, nil)
	case now.isDir():
		step.Action, step.Inode = Keep, now.Inode
	default:
		return nil, fmt.Errorf("%q: %w", at, ErrInTheWay)
	}
	return step, nil
}
