package planning

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"parallax/cow/internal/past"
	"parallax/internal/fspath"
)

// ErrInTheWay reports a file in the place of a directory above a selected path.
var ErrInTheWay = errors.New("it was a directory then, and is not one now")

// selected plans the way down to the selected paths. On the way it changes
// nothing, but for making the directories that are missing.
func (p *planner) selected(s *past.Selection, at string, now, then *past.Node) (*Step, error) {
	if p.pins[now] == foreignMount && !s.Whole {
		p.problem(at, reasonCovered)
		return nil, nil
	}
	if s.Whole {
		if now == nil && then == nil && !slices.ContainsFunc(p.unknown, func(l past.UnknownPath) bool { return fspath.Within(l.Path, at) }) {
			return nil, fmt.Errorf("%q: %w", at, past.ErrNoSuchPath)
		}
		return p.step(at, now, then), nil
	}
	step := &Step{}
	for _, base := range slices.Sorted(maps.Keys(s.Children)) {
		child, err := p.selected(s.Children[base], path.Join(at, base), p.Entry(now, base).Now, p.Entry(then, base).Want)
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
	case now.IsDir():
		step.Action, step.Inode = Keep, now.Inode
	default:
		return nil, fmt.Errorf("%q: %w", at, ErrInTheWay)
	}
	return step, nil
}
