package planning

import (
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/past"
)

const reasonForgotten = "it was forgotten, and is left as it is"

// claimForgotten keeps an undo away from the forgotten paths, and names those that the work had changed.
func (u *undoer) claimForgotten() {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(u.Forgotten))) {
		e := u.Find(path, past.AsNow)
		u.claimed[e] = true
		switch made, changed := u.didTo(e); {
		case changed:
			u.problems = append(u.problems, Problem{path, reasonForgotten})
		case made:
			u.notes = append(u.notes, Problem{path, reasonForgotten})
		}
	}
}

// didTo reports whether the work began by making e, or by changing what was there.
func (u *undoer) didTo(e *past.Entry) (made, changed bool) {
	first := int64(past.Now)
	for _, event := range e.Events {
		if u.mine(event.Snapshot) {
			first, made, changed = event.Pos, event.Before == nil, event.Before != nil
		}
	}
	for _, n := range e.Occupants() {
		edited := slices.ContainsFunc(n.Captures, func(c past.Capture) bool { return c.Pos < first && u.mine(c.Snapshot) })
		changed = changed || n.IsFile() && edited
	}
	return made, changed
}

// spareForgotten wants each forgotten path as it is now.
func (p *planner) spareForgotten() {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(p.Forgotten))) {
		present := p.Find(path, past.AsNow).Now
		e := p.Find(path, func(e *past.Entry) *past.Node {
			if present != nil && !e.Want.IsDir() {
				e.Want = e.Now
				if !e.Now.IsDir() || len(e.Now.NamesIn(past.AsWanted)) > 1 {
					e.Want = p.NewNode(unix.S_IFDIR)
					e.Want.AddPlace(e)
				}
			}
			return e.Want
		})
		existed := e.Want != nil || present != nil && present.Exists()
		switch {
		case !p.pin(e, present) || !p.selection.Overlaps(path):
		case existed:
			p.problem(path, reasonForgotten)
		default:
			p.Notes = append(p.Notes, Problem{path, reasonForgotten})
		}
	}
}

// pin wants n at e as it is now, and reports whether that is news.
func (p *planner) pin(e *past.Entry, n *past.Node) (news bool) {
	news, e.Want = e.Want != n, n
	if n == nil {
		return news
	}
	n.AddPlace(e)
	for _, other := range n.Places {
		if other != e && other.Want == n && (other.Now != n || n.IsDir()) {
			news, other.Want = news || other.InWorkspace(), nil
		}
	}
	news, n.Want = news || n.IsFile() && n.Want.Attrs != nil, past.Version{}
	for _, child := range n.Entries {
		news = p.pin(child, child.Now) || news
	}
	return news
}
