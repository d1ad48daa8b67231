package planning

import (
	"crypto/sha256"
	"hash"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
	"parallax/cow/internal/tree"
)

// view has the questions that only planners ask of a past.View.
type view struct{ *past.View }

type planner struct {
	view
	Plan
	Limits
	selection  *past.Selection
	undoing    bool
	wanted     map[*past.Node]bool // directories that can move back as a whole
	pins       map[*past.Node]pin
	files      map[*past.Node]*filePlan
	numbered   uint32                // files so far
	unrecorded map[*past.Node]string // files with changes that history lacks, which the plan affects at these paths
	unknown    []past.UnknownPath
	folded     int // how many directories that come or go lie above the present path
	digest     hash.Hash
	unsigned   int // how many of those are left out of the digest
}

// Rollback finds the steps back to the oldest moment that the view has seen.
func Rollback(of *past.View, limits Limits) (*Plan, error) {
	v := view{of}
	v.WantAt(v.Earliest)
	limits.Paths = v.wholeDatabases(limits.Paths)
	p := v.newPlanner(limits)
	p.unknown = v.UnknownPathsOfRollback(p.selection, p.Mounts, p.wantsVanished)
	if err := p.plan(); err != nil {
		return nil, err
	}
	p.noteUnseen()
	p.Plan.selection = p.selection
	return new(p.Plan), v.Err // a copy, which keeps no node
}

func (v view) newPlanner(limits Limits) *planner {
	return &planner{
		view: v, Limits: limits, selection: past.SelectPaths(limits.Paths), digest: sha256.New(),
		Plan:       Plan{Surplus: map[tree.Name]bool{}, InUse: map[string]string{}},
		unrecorded: map[*past.Node]string{},
		wanted:     map[*past.Node]bool{}, pins: map[*past.Node]pin{}, files: map[*past.Node]*filePlan{},
	}
}

func (p *planner) plan() (err error) {
	p.spareForgotten()
	if !p.partial() {
		p.markWanted(p.view.Root)
	}
	p.pinMounts()
	p.Root, err = p.selected(p.selection, ".", p.view.Root, p.view.Root)
	p.Digest = p.digest.Sum(nil)
	return err
}

// freshens reports whether other work stays, which makes old mtimes misleading.
func (p *planner) freshens() bool { return p.undoing || p.partial() }

// partial reports whether some paths must stay as they are. Directories are then
// restored name by name, as moving one could take something from elsewhere.
func (p *planner) partial() bool { return !p.selection.Whole }

func (p *planner) markWanted(dir *past.Node) {
	p.wanted[dir] = dir.Inode != nil
	for _, e := range dir.Entries {
		if _, seen := p.wanted[e.Want]; e.Want.IsDir() && !seen {
			p.markWanted(e.Want)
		}
	}
}

func (p *planner) problem(path, reason string) {
	p.Problems = append(p.Problems, Problem{path, reason})
}

func (p *planner) note(at string, effect Effect, n *past.Node) {
	p.Counts[effect]++
	p.sign(len(at), at, effect)
	if isSwap(path.Base(at)) {
		p.Trivial++
	}
	if p.folded > 0 {
		p.Changes[len(p.Changes)-1].Entries++
	} else {
		p.Changes = append(p.Changes, Change{Path: at, Effect: effect, IsDir: n.IsDir()})
	}
}

// affect notes that a file is to change, or to lose a name.
func (p *planner) affect(n *past.Node, at string) {
	p.signFile(n)
	if p.Holder != nil {
		if holder := p.Holder(n.Inode); holder != "" {
			p.InUse[at] = holder
		}
	}
	if p.overrides(n) {
		p.unrecorded[n] = at
	}
}

func originOf(n *past.Node) *journal.Origin {
	if n.Origin == (journal.Origin{}) {
		return nil
	}
	return new(n.Origin)
}

// fold makes the last change stand for those that are noted until the returned call.
func (p *planner) fold() (unfold func()) {
	p.folded++
	return func() { p.folded-- }
}

// step plans the name at, which leads to now and should lead to then.
func (p *planner) step(at string, now, then *past.Node) *Step {
	switch {
	case p.pins[now] != 0:
		return p.pinned(at, now, then)
	case p.pins[then] > aboveMount:
		p.problem(at, reasonMoved)
		return nil
	case then.IsDir():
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
func (p *planner) child(parent *Step, dir *past.Node, base string, step *Step) {
	if step == nil {
		return
	}
	if old := p.Entry(dir, base).Now; step.Action != Keep && old != nil {
		step.Was = old.Inode
		if old.IsFile() {
			p.Surplus[tree.Name{Dir: dir.Inode, Base: base}] = true
		}
	}
	step.Base = base
	parent.Children = append(parent.Children, step)
}

// discard notes that n, and all in it, goes from the name at.
func (p *planner) discard(at string, n *past.Node) {
	p.note(at, Removed, n)
	if !n.IsDir() {
		p.affect(n, at)
		return
	}
	if p.wanted[n] {
		return
	}
	defer p.fold()()
	defer p.unsignGenerated(at)()
	for _, base := range p.Bases(n, true) {
		p.child(&Step{}, n, base, p.step(path.Join(at, base), p.Entry(n, base).Now, nil))
	}
}

func (p *planner) directory(at string, now, then *past.Node) *Step {
	// The directory that ends up here is the original if possible, else the one
	// that is here already, so that a shell inside it stays there.
	step, dir := &Step{Action: Mkdir, Origin: originOf(then)}, (*past.Node)(nil)
	switch {
	case now == then || (now.IsDir() && !p.wanted[now] && !p.wanted[then]):
		step, dir = &Step{Action: Keep, Inode: now.Inode}, now
	case p.wanted[then]:
		step, dir = &Step{Action: Bring, Inode: then.Inode}, then
	}
	if then.MadeUp && len(p.Doubtful) > 0 { // with what was in it, perhaps to another name
		p.problem(at, past.ErrDoubtful.Error())
	}
	attrs := p.dirAttrs(then, dir)
	differs, sameMtime := false, false
	if step.Action == Keep {
		have := *p.AttrsOf(past.State{Node: dir})
		differs, sameMtime = !have.Equal(attrs), have.Mtime == attrs.Mtime
		have.Mtime = attrs.Mtime
		if !have.Equal(attrs) {
			p.note(at, Modified, then)
			p.sign(have.Mode, have.UID, have.GID, have.Xattrs)
		}
	} else {
		if now != nil {
			p.discard(at, now)
		}
		p.note(at, Restored, then)
		defer p.fold()()
	}

	for _, base := range p.BasesOfBoth(dir, then) {
		p.child(step, dir, base, p.step(path.Join(at, base), p.Entry(dir, base).Now, p.Entry(then, base).Want))
	}

	refilled := slices.ContainsFunc(step.Children, func(s *Step) bool { return s.Action != Keep })
	if step.Action == Keep && refilled && (p.partial() || p.undoing && sameMtime) {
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

// wantedAttrs returns a copy, for the caller to change.
func (p *planner) wantedAttrs(n *past.Node) *tree.Attrs {
	attrs := *p.AttrsOf(n.Wanted())
	return &attrs
}

// dirAttrs makes do where a directory went behind our back, and left no record.
func (p *planner) dirAttrs(then, standIn *past.Node) *tree.Attrs {
	switch {
	case then.Want.Attrs != nil || then.Inode != nil:
		return p.wantedAttrs(then)
	case standIn != nil:
		attrs := *p.AttrsOf(past.State{Node: standIn})
		return &attrs
	}
	return &tree.Attrs{Mode: unix.S_IFDIR | 0o700, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()), Mtime: fresh}
}
