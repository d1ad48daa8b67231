package past

import (
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// An Action is how a name comes to lead to the right inode.
type Action uint8

// The actions of a step.
const (
	Keep   Action = iota // Inode is there already
	Remove               // Inode is there, and nothing should be
	Bring                // Inode is elsewhere: move or link it here
	Copy                 // Inode must be left as it is: make a copy here
	Make                 // make a regular file of Contents alone
	Mkdir                // make a directory
)

// A Step sets one name right, and then the names below it.
type Step struct {
	Base     string
	Action   Action
	File     uint32 // the same for all names of one file, or 0 if it has no other
	Inode    *tree.Inode
	Was      *tree.Inode     // what has to make way
	Origin   *journal.Origin // of what is made, if it has one
	Contents *Contents       // for a file whose bytes differ
	Attrs    *tree.Attrs     // to set at the end, or nil
	Children []*Step
}

// Inodes counts those that s and the steps below it make, at most.
func (s *Step) Inodes() (count int64) {
	if s.Action == Copy || s.Action == Make || s.Action == Mkdir {
		count++
	}
	for _, child := range s.Children {
		count += child.Inodes()
	}
	return count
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
	Counts   [3]int    // by Effect
	Trifles  int       // of those: a new mtime alone, or an editor's swap file
	Problems []Problem // paths that it cannot vouch for
	Notes    []Problem // paths that it leaves, or reaches, for a reason
	Bytes    int64     // about how much room the contents need

	// Surplus has the names of files that are to go, and so may be moved where
	// their file is wanted.
	Surplus map[tree.Name]bool
	// InUse says, by path, who relies on files that are to change or to lose a name.
	InUse map[string]string

	repositories map[*tree.Inode]bool // git directories, which go back whole
	selection    *selection           // of a rollback
}

// A Problem is something to be said about a path.
type Problem struct{ Path, Reason string }

// Limits say how far a plan may go.
type Limits struct {
	Paths  []string // none means all
	Spared []string // by an undo
	// Running reports whether a program runs from a file, which then is replaced, not patched.
	Running func(*tree.Inode) bool
	// Holder says who has a file locked or mapped, if anyone has.
	Holder func(*tree.Inode) string
	// Mounts has the mount points, each with the position from which records tell of what is there.
	Mounts map[string]int64
}

type planner struct {
	*View
	Plan
	Limits
	selection  *selection
	undoing    bool
	wanted     map[*Node]bool // directories that can move back as a whole
	pins       map[*Node]pin
	files      map[*Node]*filePlan
	numbered   uint32           // files so far
	unrecorded map[*Node]string // files with changes that history lacks, which the plan affects at these paths
	lapses     []lapse
	folded     int // how many directories that come or go lie above the present path
}

// aim sets out for the moment before the record at pos.
func (v *View) aim(pos int64) {
	for _, n := range v.nodes {
		n.want = n.at(pos).version
		for _, e := range n.entries {
			e.want = e.at(pos)
		}
	}
}

// Rollback finds the steps back to the oldest moment that the view has seen.
func (v *View) Rollback(limits Limits) (*Plan, error) {
	v.aim(v.earliest)
	limits.Paths = v.wholeDatabases(limits.Paths)
	p := v.newPlanner(limits)
	p.findLapses()
	if err := p.plan(); err != nil {
		return nil, err
	}
	p.noteUnseen()
	p.Plan.selection = p.selection
	return new(p.Plan), v.err // a copy, which keeps no node
}

func (v *View) newPlanner(limits Limits) *planner {
	return &planner{
		View: v, Limits: limits, selection: selectPaths(limits.Paths),
		Plan:       Plan{Surplus: map[tree.Name]bool{}, InUse: map[string]string{}},
		unrecorded: map[*Node]string{},
		wanted:     map[*Node]bool{}, pins: map[*Node]pin{}, files: map[*Node]*filePlan{},
	}
}

func (p *planner) plan() (err error) {
	p.spareForgotten()
	if !p.partial() {
		p.markWanted(p.root)
	}
	p.pinMounts()
	p.Root, err = p.selected(p.selection, ".", p.root, p.root)
	return err
}

// freshens reports whether other work stays, which makes old mtimes misleading.
func (p *planner) freshens() bool { return p.undoing || p.partial() }

// partial reports whether some paths must stay as they are. Directories are then
// restored name by name, as moving one could take something from elsewhere.
func (p *planner) partial() bool { return !p.selection.whole }

func (p *planner) markWanted(dir *Node) {
	p.wanted[dir] = dir.Inode != nil
	for _, e := range dir.entries {
		if _, seen := p.wanted[e.want]; e.want.isDir() && !seen {
			p.markWanted(e.want)
		}
	}
}

func (p *planner) problem(path, reason string) {
	p.Problems = append(p.Problems, Problem{path, reason})
}

func (p *planner) note(at string, effect Effect, n *Node) {
	p.Counts[effect]++
	if isSwap(path.Base(at)) {
		p.Trifles++
	}
	if p.folded > 0 {
		p.Changes[len(p.Changes)-1].Entries++
	} else {
		p.Changes = append(p.Changes, Change{Path: at, Effect: effect, IsDir: n.isDir()})
	}
}

// affect notes that a file is to change, or to lose a name.
func (p *planner) affect(n *Node, at string) {
	if p.Holder != nil {
		if holder := p.Holder(n.Inode); holder != "" {
			p.InUse[at] = holder
		}
	}
	if p.overrides(n) {
		p.unrecorded[n] = at
	}
}

func (n *Node) originOf() *journal.Origin {
	if n.origin == (journal.Origin{}) {
		return nil
	}
	return new(n.origin)
}

// fold makes the last change stand for those that are noted until the returned call.
func (p *planner) fold() (unfold func()) {
	p.folded++
	return func() { p.folded-- }
}

// step plans the name at, which leads to now and should lead to then.
func (p *planner) step(at string, now, then *Node) *Step {
	switch {
	case p.pins[now] != 0:
		return p.pinned(at, now, then)
	case p.pins[then] > aboveMount:
		p.problem(at, reasonMoved)
		return nil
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
	if old := p.entry(dir, base).now; step.Action != Keep && old != nil {
		step.Was = old.Inode
		if old.isFile() {
			p.Surplus[tree.Name{Dir: dir.Inode, Base: base}] = true
		}
	}
	step.Base = base
	parent.Children = append(parent.Children, step)
}

// discard notes that n, and all in it, goes from the name at.
func (p *planner) discard(at string, n *Node) {
	p.note(at, Removed, n)
	if !n.isDir() {
		p.affect(n, at)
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
	step, dir := &Step{Action: Mkdir, Origin: then.originOf()}, (*Node)(nil)
	switch {
	case now == then || (now.isDir() && !p.wanted[now] && !p.wanted[then]):
		step, dir = &Step{Action: Keep, Inode: now.Inode}, now
	case p.wanted[then]:
		step, dir = &Step{Action: Bring, Inode: then.Inode}, then
	}
	if then.madeUp && len(p.doubtful) > 0 { // with what was in it, perhaps to another name
		p.problem(at, ErrDoubtful.Error())
	}
	attrs := p.dirAttrs(then, dir)
	differs, sameMtime := false, false
	if step.Action == Keep {
		have := *p.attrsOf(state{node: dir})
		differs, sameMtime = !have.Equal(attrs), have.Mtime == attrs.Mtime
		have.Mtime = attrs.Mtime
		if !have.Equal(attrs) {
			p.note(at, Modified, then)
		}
	} else {
		if now != nil {
			p.discard(at, now)
		}
		p.note(at, Restored, then)
		defer p.fold()()
	}

	for _, base := range p.basesOfBoth(dir, then) {
		p.child(step, dir, base, p.step(path.Join(at, base), p.entry(dir, base).now, p.entry(then, base).want))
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
func (p *planner) wantedAttrs(n *Node) *tree.Attrs {
	attrs := *p.attrsOf(n.wanted())
	return &attrs
}

// dirAttrs makes do where a directory went behind our back, and left no record.
func (p *planner) dirAttrs(then, standIn *Node) *tree.Attrs {
	switch {
	case then.want.attrs != nil || then.Inode != nil:
		return p.wantedAttrs(then)
	case standIn != nil:
		attrs := *p.attrsOf(state{node: standIn})
		return &attrs
	}
	return &tree.Attrs{Mode: unix.S_IFDIR | 0o700, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()), Mtime: fresh}
}
