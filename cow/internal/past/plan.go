package past

import (
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/tree"
)

// An Action is how a name comes to lead to the right inode.
type Action int

// The actions of a step.
const (
	Keep   Action = iota // Inode is there already
	Remove               // Inode is there, and nothing should be
	Bring                // Inode is elsewhere: move or link it here
	Copy                 // Inode must be left as it is: make a copy here
	Mkdir                // make a directory
)

// A Step sets one name right, and then the names below it.
type Step struct {
	Base     string
	Action   Action
	Inode    *tree.Inode
	Contents *Contents   // for a file whose bytes differ
	Attrs    *tree.Attrs // to set at the end, or nil
	Children []*Step
}

// An Effect is what a rollback does to a path, as its user sees it.
type Effect int

// The effects.
const (
	Restored Effect = iota
	Removed
	Modified
)

// A Change is one line of a report. A directory that comes or goes stands for all in it.
type Change struct {
	Path    string
	Effect  Effect
	IsDir   bool
	Entries int // below the directory
}

// A Plan leads from now to then.
type Plan struct {
	Root     *Step // nil if there is nothing to do
	Changes  []Change
	Counts   [3]int // by Effect
	Problems []Problem

	// Surplus has the names of files that are to go, and so may be moved where
	// their file is wanted.
	Surplus map[tree.Name]bool
	// Affected has the files that are to change or to lose a name, with one path each.
	Affected map[*tree.Inode]string
}

type planner struct {
	*View
	Plan
	blobs     *blobs.Store
	selection *selection
	wanted    map[*Node]bool // directories that can move back as a whole
	files     map[*Node]*filePlan
	folded    int // how many directories that come or go lie above the present path
}

// Plan finds the steps that bring back the given paths, or all if there are none.
func (v *View) Plan(store *blobs.Store, paths []string) (*Plan, error) {
	p := &planner{
		View: v, blobs: store, selection: selectPaths(paths),
		Plan:   Plan{Surplus: map[tree.Name]bool{}, Affected: map[*tree.Inode]string{}},
		wanted: map[*Node]bool{}, files: map[*Node]*filePlan{},
	}
	root := v.nodes[v.tree.Root]
	if !p.partial() {
		p.markWanted(root)
	}
	var err error
	if p.Root, err = p.selected(p.selection, ".", root, root); err != nil {
		return nil, err
	}
	slices.Sort(v.doubtful)
	for _, path := range slices.Compact(v.doubtful) {
		if p.selection.covers(path) {
			p.problem(path, "it changed just before a power cut, so its history may have a gap")
		}
	}
	return &p.Plan, v.err
}

// partial reports whether some paths must stay as they are. Directories are then
// restored name by name, as moving one could take something from elsewhere.
func (p *planner) partial() bool { return !p.selection.whole }

func (p *planner) markWanted(dir *Node) {
	p.wanted[dir] = dir.Inode != nil
	for _, e := range dir.entries {
		if _, seen := p.wanted[e.then]; e.then.isDir() && !seen {
			p.markWanted(e.then)
		}
	}
}

func (p *planner) problem(path, reason string) {
	p.Problems = append(p.Problems, Problem{path, reason})
}

func (p *planner) note(path string, effect Effect, n *Node) {
	p.Counts[effect]++
	if p.folded > 0 {
		p.Changes[len(p.Changes)-1].Entries++
	} else {
		p.Changes = append(p.Changes, Change{Path: path, Effect: effect, IsDir: n.isDir()})
	}
}

// fold makes the last change stand for those that are noted until the returned call.
func (p *planner) fold() (unfold func()) {
	p.folded++
	return func() { p.folded-- }
}

// step plans the name at, which leads to now and should lead to then.
func (p *planner) step(at string, now, then *Node) *Step {
	switch {
	case then.isDir():
		return p.directory(at, now, then)
	case then != nil:
		return p.file(at, now, then)
	case now != nil:
		p.discard(at, now)
		return &Step{Action: Remove, Inode: now.Inode}
	}
	return nil
}

// child plans base in the directory that is dir now, and adds it to parent.
func (p *planner) child(parent *Step, dir *Node, base string, step *Step) {
	if step == nil {
		return
	}
	if old := p.entry(dir, base).now; step.Action != Keep && old != nil && !old.isDir() {
		p.Surplus[tree.Name{Dir: dir.Inode, Base: base}] = true
	}
	step.Base = base
	parent.Children = append(parent.Children, step)
}

// discard notes that n, and all in it, goes from the name at.
func (p *planner) discard(at string, n *Node) {
	p.note(at, Removed, n)
	if !n.isDir() {
		p.Affected[n.Inode] = at
		return
	}
	if p.wanted[n] {
		return
	}
	defer p.fold()()
	for _, base := range p.bases(n, true) {
		p.child(&Step{}, n, base, p.step(path.Join(at, base), p.entry(n, base).now, nil))
	}
}

func (p *planner) directory(at string, now, then *Node) *Step {
	// The directory that ends up here is the original if possible, else the one
	// that is here already, so that a shell inside it stays there.
	step, dir := &Step{Action: Mkdir}, (*Node)(nil)
	switch {
	case now == then || (now.isDir() && !p.wanted[now] && !p.wanted[then]):
		step, dir = &Step{Action: Keep, Inode: now.Inode}, now
	case p.wanted[then]:
		step, dir = &Step{Action: Bring, Inode: then.Inode}, then
	}
	attrs := p.dirAttrs(then, dir)
	differs := false
	if step.Action == Keep {
		have := p.presentAttrs(dir)
		differs = !have.Equal(attrs)
		if have.Mtime = attrs.Mtime; !have.Equal(attrs) {
			p.note(at, Modified, then)
		}
	} else {
		if now != nil {
			p.discard(at, now)
		}
		p.note(at, Restored, then)
		defer p.fold()()
	}

	bases := p.bases(then, dir != then)
	if dir != then {
		bases = slices.Compact(slices.Sorted(slices.Values(append(bases, p.bases(dir, true)...))))
	}
	for _, base := range bases {
		p.child(step, dir, base, p.step(path.Join(at, base), p.entry(dir, base).now, p.entry(then, base).then))
	}

	refilled := slices.ContainsFunc(step.Children, func(s *Step) bool { return s.Action != Keep })
	if p.partial() && step.Action == Keep && refilled {
		attrs.Mtime = fresh
	}
	if step.Action != Keep || differs || refilled {
		step.Attrs = attrs
	} else if len(step.Children) == 0 {
		return nil
	}
	return step
}

var fresh = unix.Timespec{Nsec: unix.UTIME_NOW}

func (p *planner) presentAttrs(n *Node) *tree.Attrs {
	attrs, err := p.tree.Attrs(n.Inode)
	p.fail(n.Inode, err)
	return &attrs
}

// pastAttrs returns a copy, for the caller to change.
func (p *planner) pastAttrs(n *Node) *tree.Attrs {
	if n.attrs == nil {
		return p.presentAttrs(n)
	}
	attrs := *n.attrs
	return &attrs
}

// dirAttrs makes do where a directory went behind our back, and left no record.
func (p *planner) dirAttrs(then, standIn *Node) *tree.Attrs {
	switch {
	case then.attrs != nil || then.Inode != nil:
		return p.pastAttrs(then)
	case standIn != nil:
		return p.presentAttrs(standIn)
	}
	return &tree.Attrs{Mode: unix.S_IFDIR | 0o700, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()), Mtime: fresh}
}
