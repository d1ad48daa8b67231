package planning

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
	"parallax/cow/internal/spans"
)

// Contents turn the present bytes of a file into the wanted ones.
type Contents struct {
	Size    int64
	Patches []past.Patch // none overlap
}

// A filePlan is what holds for a file under all of its names.
type filePlan struct {
	number   uint32 // as in Step
	lost     error  // why it cannot come back
	contents *Contents
	changed  bool // in contents or attributes
	copy     bool
	anew     bool // it is made of saved bytes alone
}

func (p *planner) file(at string, now, then *past.Node) *Step {
	f := p.files[then]
	if f == nil {
		f = p.planFile(at, then)
		f.number = p.numberFor(then)
		if f.number != 0 || p.overrides(then) {
			p.files[then] = f
		}
	}
	onlyMtime := p.undoing && now == then && f.changed && f.lost == nil && p.Same(past.State{Node: now}, then.Wanted())
	switch {
	case errors.Is(f.lost, past.ErrForgotten):
		p.problem(at, f.lost.Error())
		return nil
	case f.lost != nil:
		p.problem(at, f.lost.Error())
		if now == then || !p.isSelected(then) {
			return nil
		}
		then.Want = past.Version{} // it moves back as it is, or it would go with its new name
	case then.Want.Doubtful:
		p.problem(at, past.ErrDoubtful.Error())
		if now == then && !f.changed {
			return nil
		}
	case now == then && !f.changed:
		return nil
	case then.Altered && !then.Want.Baseless:
		p.problem(at, past.ErrAltered.Error())
	case onlyMtime && p.heldOtherBytes(then):
		return nil // with its old mtime, build tools would keep what they made of those
	}

	step := &Step{Action: Bring, File: f.number, Inode: then.Inode, Contents: f.contents}
	switch {
	case f.anew:
		step.Action, step.Inode, step.Origin, step.Spec = Make, nil, originOf(then), then.Spec
	case f.copy:
		step.Action = Copy
	case now == then:
		step.Action = Keep
	}
	if f.changed || f.copy {
		step.Attrs = p.wantedAttrs(then)
	}
	if now.IsFile() {
		p.note(at, Modified, then)
		if onlyMtime {
			p.Trivial++
		}
		p.affect(now, at)
		if p.freshens() && (now != then || f.contents != nil) && !p.isGitIndex(then) {
			step.Attrs = p.wantedAttrs(then)
			step.Attrs.Mtime = fresh // or build tools would take it for older than what they made of it
		}
	} else {
		if now != nil {
			p.discard(at, now)
		}
		p.note(at, Restored, then)
	}
	if step.Action == Keep || step.Action == Bring {
		p.affect(then, at)
	}
	return step
}

// heldOtherBytes reports whether n has had other contents than now, in the records that were replayed.
func (p *planner) heldOtherBytes(n *past.Node) bool {
	return slices.ContainsFunc(n.Captures, func(c past.Capture) bool { return !p.SameContents(n.At(c.Pos), past.State{Node: n}) })
}

// numberFor returns 0 for a file that is wanted under one name, which then needs no memory of it.
func (p *planner) numberFor(n *past.Node) uint32 {
	if len(n.Places) == 1 && n.Present().Links <= 1 {
		return 0
	}
	p.numbered++
	return p.numbered
}

func (p *planner) planFile(at string, n *past.Node) *filePlan {
	if n.Spec != nil {
		return &filePlan{anew: true, changed: true}
	}
	if n.Inode == nil && (n.Kind != unix.S_IFREG || n.Want.Attrs == nil) {
		return &filePlan{lost: cmp.Or(n.Erased, past.ErrLost)}
	}
	// A damaged inode stays in the store, even if none of its bytes is wanted. Patching
	// it would save them as good ones.
	f := &filePlan{anew: n.Inode == nil || p.DamageOf(n) != nil}
	if f.anew && (n.Want.Attrs == nil || n.Kind != unix.S_IFREG) {
		return &filePlan{lost: n.Damage}
	}
	if n.Want.Attrs != nil {
		f.changed = f.anew || !n.Want.Attrs.Equal(p.AttrsOf(past.State{Node: n}))
		f.contents, f.lost = p.contents(n, f)
		if f.lost != nil {
			return f
		}
		f.changed = f.changed || f.contents != nil
	}
	if !f.anew && (f.changed || p.partial()) {
		running := f.contents != nil && p.Running != nil && p.Running(n.Inode)
		f.copy = running || p.mustStay(at, n, f.changed)
		if f.copy {
			p.Bytes += p.roomOf(n)
		}
	}
	return f
}

// mustStay reports whether restoring the inode itself would reach a name that the
// rollback has to leave alone.
func (p *planner) mustStay(at string, n *past.Node, changed bool) bool {
	names := p.Names(n)
	if len(names) < int(n.Present().Links) {
		return true // the rest are outside the workspace
	}
	selected, others := false, []Problem(nil)
	for _, name := range names {
		switch path := p.Tree.PathOf(name); {
		case path == "" || journal.IsHeld(path):
		case p.selection.Covers(path):
			selected = true
		case p.Find(path, past.AsWanted).Want != n:
			return true // it has moved there since
		default:
			others = append(others, Problem{path, fmt.Sprintf("it changes too, as it is a hard link to %q", at)})
		}
	}
	// Names that were one file then, and still are, cannot but change together.
	if changed && selected {
		p.Notes = append(p.Notes, others...)
	}
	return changed && len(others) > 0 && !selected
}

// contents returns nil if the bytes are as wanted. It reads every pre-image that
// is needed, so that damage shows before anything is changed.
func (p *planner) contents(n *past.Node, f *filePlan) (*Contents, error) {
	if n.Kind != unix.S_IFREG {
		return nil, nil
	}
	l, err := p.LayoutOf(n.Wanted())
	if err != nil {
		return nil, err
	}
	c := &Contents{Size: l.Size}
	for _, patch := range l.Patches {
		old, err := patch.Bytes(p.Blobs)
		if errors.Is(err, blobs.ErrDamaged) {
			return nil, err
		}
		p.Err = cmp.Or(p.Err, err)
		// Space that is allocated and not yet written passes for a hole.
		if f.anew || f.changed && patch.IsHole() || !p.holds(n, patch.Span, old) {
			c.Patches = append(c.Patches, patch)
			// What is overwritten is saved first. What lies past the end takes new room.
			p.Bytes += int64(len(old))
		}
	}
	if len(c.Patches) == 0 && c.Size == n.Present().Size {
		return nil, nil
	}
	if cut := n.Present().Size - c.Size; cut > 0 {
		p.Bytes += min(cut, p.roomOf(n))
	}
	return c, nil
}

// holds reports whether span of n has the bytes old, or is a hole if they are nil.
func (p *planner) holds(n *past.Node, span spans.Span, old []byte) bool {
	same, err := p.Tree.Contents(n.Inode).Holds(span, old)
	p.Fail(n.Inode, err)
	return same
}

// roomOf is what the contents of n take on the disk.
func (p *planner) roomOf(n *past.Node) int64 {
	var st unix.Stat_t
	p.Fail(n.Inode, p.Tree.Stat(n.Inode, &st))
	return st.Blocks * 512
}
