package shield

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"parallax/shield/internal/glob"
)

// Labels give the files of a workspace their levels, by path. The zero Labels give none.
type Labels struct {
	levels [LevelCritical + 1]struct{ files, exceptions []glob.Pattern }
}

// Add gives a level to what a pattern matches, and all beneath it. A name without a
// slash is at any depth. With "!" in front, it is an exception to that level.
func (l *Labels) Add(level Level, pattern string) error {
	text, except := strings.CutPrefix(pattern, "!")
	text = strings.TrimSuffix(text, "/")
	names := glob.Split(path.Clean("/" + text))
	if len(names) == 0 || slices.Contains(glob.Split(text), "..") || level > LevelCritical {
		return fmt.Errorf("%.80q names nothing in the workspace", pattern)
	}
	if !strings.Contains(text, "/") {
		names = append([]string{glob.AnyDepth}, names...)
	}
	compiled, err := glob.New(append(names, glob.AnyDepth))
	if err != nil {
		return fmt.Errorf("%.80q: %w", pattern, err)
	}
	if own := &l.levels[level]; except {
		own.exceptions = append(own.exceptions, compiled)
	} else {
		own.files = append(own.files, compiled)
	}
	return nil
}

// Of returns the highest level that a path has. The path is clean, and relative to the workspace.
func (l *Labels) Of(path string) Level {
	names := glob.Split(path)
	matches := func(p glob.Pattern) bool { return p.Match(names, false) }
	for level := LevelCritical; level > LevelPublic; level-- {
		if own := &l.levels[level]; slices.ContainsFunc(own.files, matches) && !slices.ContainsFunc(own.exceptions, matches) {
			return level
		}
	}
	return LevelPublic
}

// Alike reports whether every name would have the same level in one directory as in the other.
func (l *Labels) Alike(dir, other string) bool {
	a, b := glob.Split(dir), glob.Split(other)
	differs := func(p glob.Pattern) bool {
		inA, inB := p.Walk(p.Start(), a, false), p.Walk(p.Start(), b, false)
		return inA != inB && (!p.Matched(inA) || !p.Matched(inB))
	}
	for _, own := range l.levels {
		if slices.ContainsFunc(own.files, differs) || slices.ContainsFunc(own.exceptions, differs) {
			return false
		}
	}
	return true
}
