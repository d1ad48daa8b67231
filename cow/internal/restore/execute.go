package restore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/capture"
	"parallax/cow/internal/chronicle"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/planning"
	"parallax/cow/internal/tree"
)

// An executor carries out a plan.
//
// Names are set right from the top down, so that a directory is in its place
// before anything moves into it. What is in the way may be wanted elsewhere, and
// every change to a directory moves its mtime. So: names and contents, then
// removals, then attributes.
type executor struct {
	capture.Restoration
	chronicle *chronicle.Chronicle
	stale     *tree.Stale
	tree      *tree.Tree
	plan      *planning.Plan

	made     []*tree.Inode          // references to give back
	placed   map[uint32]*tree.Inode // for each file with several names that is done, the inode that stands for it
	doomed   []occupant
	pending  []occupant
	widened  map[*tree.Inode]uint32 // the modes of directories that were in our way
	written  []*tree.Inode
	problems map[*tree.Inode]planning.Problem

	progress func()
}

const pulseEvery = 4096 // paths

type occupant struct {
	name  tree.Name
	inode *tree.Inode
	attrs *tree.Attrs
}

func (a *attempt) execute(tx capture.Restoration) ([]planning.Problem, error) {
	plan, progress := a.plan, a.options.Progress
	done, total := 0, plan.Counts[planning.Restored]+plan.Counts[planning.Removed]+plan.Counts[planning.Modified]
	r := &executor{
		Restoration: tx, chronicle: a.Chronicle, stale: &a.outcome.Stale, tree: a.Tree, plan: plan,
		placed: map[uint32]*tree.Inode{}, widened: map[*tree.Inode]uint32{}, problems: map[*tree.Inode]planning.Problem{},
	}
	r.progress = func() {
		done++
		if done%pulseEvery == 0 {
			tx.Pulse()
		}
		if progress != nil {
			progress(min(done, total), total)
		}
	}
	defer func() {
		for i, event := range r.stale.Events {
			if event.Deleted != nil && r.tree.Top(event.Deleted) == r.tree.Root {
				r.stale.Events[i].Deleted = nil
			}
		}
		for _, n := range r.made {
			r.tree.Release(n, 1)
		}
	}()

	if err := r.finish(r.tree.Root, plan.Root); err != nil {
		return nil, err
	}
	r.DropDescriptors()
	for _, o := range r.doomed {
		if err := r.removeAll(o.name, o.inode); err != nil {
			return nil, err
		}
	}
	for dir, mode := range r.widened {
		if err := r.setAttrs(dir, false, func(f *tree.File) error { return f.SetMode(mode) }); err != nil {
			return nil, r.failed(dir, err)
		}
	}
	for _, o := range r.pending {
		if err := r.setAttrs(o.inode, r.modifies(o), func(f *tree.File) error { return f.SetAttrs(o.attrs) }); err != nil {
			return nil, r.failed(o.inode, err)
		}
	}
	return slices.SortedFunc(maps.Values(r.problems), func(a, b planning.Problem) int { return strings.Compare(a.Path, b.Path) }), r.flush()
}

// flush comes before the End record, after which a power cut no longer reverses the work.
func (r *executor) flush() error {
	const few = 32 // more are quicker all at once
	if len(r.written) > few {
		return r.chronicle.Folder.SyncAll()
	}
	for _, n := range r.written {
		if err := r.tree.With(n, tree.Read, func(f *tree.File) error { return unix.Fdatasync(f.FD) }); err != nil {
			return r.failed(n, err)
		}
	}
	return nil
}

func (r *executor) failed(n *tree.Inode, err error) error {
	return fmt.Errorf("restore %q: %w", r.tree.Path(n), err)
}

// finish does the rest of a step, once n is in its place.
func (r *executor) finish(n *tree.Inode, step *planning.Step) error {
	if step.Attrs != nil {
		r.pending = append(r.pending, occupant{inode: n, attrs: step.Attrs})
	}
	for _, step := range step.Children {
		name := tree.Name{Dir: n, Base: step.Base}
		if step.Action == planning.Remove {
			r.doomed = append(r.doomed, occupant{name: name, inode: step.Inode})
			r.announceStep(name, step, nil)
			continue
		}
		child, err := r.place(name, step)
		if err != nil {
			return fmt.Errorf("restore %q: %w", r.tree.PathOf(name), err)
		}
		if step.Action != planning.Keep || !child.IsDir() {
			r.progress()
			r.announceStep(name, step, child)
		}
		if err := r.finish(child, step); err != nil {
			return err
		}
	}
	return nil
}

// announceStep notes for watchers that name now leads to n, or is about to lead nowhere.
func (r *executor) announceStep(name tree.Name, step *planning.Step, n *tree.Inode) {
	event := tree.Event{Name: name, Path: r.tree.PathOf(name), Is: n, Created: n != nil && step.Action != planning.Keep}
	if step.Was != nil {
		event.Removed, event.Deleted = step.Was.Type(), step.Was
	}
	r.stale.Events = append(r.stale.Events, event)
}

// place makes name lead to the right inode, with the right contents.
func (r *executor) place(name tree.Name, step *planning.Step) (n *tree.Inode, err error) {
	if step.Action != planning.Keep {
		if err := r.vacate(name); err != nil {
			return nil, err
		}
	}
	n, done := r.placed[step.File]
	switch {
	case step.Action == planning.Mkdir:
		return r.make(name, tree.Spec{Mode: newDirMode(step.Attrs)}, step.Origin)
	case step.Action == planning.Keep:
		n = step.Inode
	case done:
		err = r.bring(n, name)
	case step.Action == planning.Make:
		n, err = r.make(name, *cmp.Or(step.Spec, &tree.Spec{Mode: unix.S_IFREG | 0o600}), step.Origin)
	case step.Action == planning.Bring:
		n, err = step.Inode, r.bring(step.Inode, name)
	}
	// A file cannot be moved or linked across devices, nor another user's be linked.
	stuck := errors.Is(err, unix.EXDEV) || errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOENT)
	if (step.Action == planning.Copy && !done) || (stuck && (done || step.Inode != nil && !step.Inode.IsDir())) {
		if !done {
			n = step.Inode
		}
		n, err = r.copy(n, name, step)
	}
	if err != nil || done || n.IsDir() {
		return n, err
	}
	if step.File != 0 {
		r.placed[step.File] = n
	}
	return n, r.patch(n, step.Contents)
}

// newDirMode keeps others out until the end, unless that takes a chmod which may cost
// the set-gid bit that the directory inherits.
func newDirMode(want *tree.Attrs) uint32 {
	if euid != 0 && want.Mode&unix.S_ISGID != 0 {
		return want.Mode | 0o700
	}
	return unix.S_IFDIR | 0o700
}

// vacate frees a name. A file goes into the store, and can be fetched from there.
func (r *executor) vacate(name tree.Name) error {
	delete(r.plan.Surplus, name)
	if err := r.widen(name.Dir); err != nil {
		return err
	}
	n, err := r.tree.Lookup(name, new(unix.Stat_t))
	if errors.Is(err, unix.ENOENT) {
		return nil
	} else if err != nil {
		return err
	}
	r.made = append(r.made, n)
	if !n.IsDir() {
		return r.Remove(name, false)
	}
	aside := tree.Name{Dir: name.Dir, Base: planning.AsideName(r.ID(), len(r.doomed))}
	r.doomed = append(r.doomed, occupant{name: aside, inode: n})
	return r.Rename(name, aside, unix.RENAME_NOREPLACE)
}

// bring moves n from a name that is to go, or else links it.
func (r *executor) bring(n *tree.Inode, to tree.Name) error {
	names, err := r.tree.KnownNames(n)
	if err != nil {
		return err
	}
	for _, from := range names {
		if !n.IsDir() && !r.plan.Surplus[from] && r.tree.Top(from.Dir) != r.tree.Held {
			continue
		}
		// A directory must be writable itself, for its "..".
		if err := errors.Join(r.widen(from.Dir), r.widen(n)); err != nil {
			return err
		}
		return r.Rename(from, to, unix.RENAME_NOREPLACE)
	}
	err = r.Link(n, to)
	if err == nil {
		r.Release(n)
	}
	return err
}

func (r *executor) make(name tree.Name, spec tree.Spec, origin *journal.Origin) (*tree.Inode, error) {
	n, err := r.Remake(name, spec, *cmp.Or(origin, &journal.Origin{}))
	if err == nil {
		r.made = append(r.made, n)
	}
	return n, err
}

func (r *executor) copy(src *tree.Inode, name tree.Name, step *planning.Step) (*tree.Inode, error) {
	if step.Attrs == nil {
		attrs, err := r.tree.Attrs(src)
		if err != nil {
			return nil, err
		}
		step.Attrs = &attrs
	}
	spec, err := r.tree.SpecOf(src)
	if err != nil {
		return nil, err
	}
	n, err := r.make(name, spec, nil)
	if err != nil {
		return nil, err
	}
	if n.Type() == unix.S_IFREG {
		r.written = append(r.written, n)
	}
	return n, r.Fill(n, src)
}

func (r *executor) patch(n *tree.Inode, contents *planning.Contents) error {
	if contents == nil {
		return nil
	}
	r.written = append(r.written, n)
	if err := r.Truncate(n, contents.Size); err != nil {
		return err
	}
	for _, patch := range contents.Patches {
		err := r.Overwrite(n, patch.Span, func(f *tree.File) error {
			old, err := patch.Bytes(r.chronicle.Blobs)
			if err != nil {
				return err
			} else if old == nil {
				return f.Punch(patch.Span)
			}
			_, err = f.WriteAt(old, patch.Start)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// removeAll removes name and all below it, unless only has left there. A nil only matches anything.
func (r *executor) removeAll(name tree.Name, only *tree.Inode) error {
	path := r.tree.PathOf(name)
	n, err := r.tree.Lookup(name, new(unix.Stat_t))
	if errors.Is(err, unix.ENOENT) {
		return nil
	} else if err != nil {
		return fmt.Errorf("remove %q: %w", path, err)
	}
	defer r.Release(n)
	if only != nil && n != only {
		return nil
	}
	if n.IsDir() {
		bases, err := r.tree.List(n)
		if err != nil {
			return fmt.Errorf("remove %q: %w", path, err)
		}
		for _, base := range bases {
			if err := r.removeAll(tree.Name{Dir: n, Base: base}, nil); err != nil {
				return err
			}
		}
		delete(r.widened, n)
	}
	err = r.widen(name.Dir)
	if err == nil {
		err = r.Remove(name, n.IsDir())
	}
	if err != nil {
		return fmt.Errorf("remove %q: %w", path, err)
	}
	r.progress()
	return nil
}

// widen lets us change the names in dir, if it is ours and its mode forbids it.
func (r *executor) widen(dir *tree.Inode) error {
	if euid == 0 || !dir.IsDir() {
		return nil
	}
	var st unix.Stat_t
	if err := r.tree.Stat(dir, &st); err != nil || st.Uid != euid || st.Mode&0o700 == 0o700 {
		return err
	}
	r.tree.Retain(dir)
	r.made = append(r.made, dir)
	r.widened[dir] = st.Mode
	return r.Alter(dir, false, func(f *tree.File) error { return f.Chmod(st.Mode | 0o700) })
}

var euid = uint32(os.Geteuid())

// modifies is false for a directory that only gets its mtime back.
func (r *executor) modifies(o occupant) bool {
	if !o.inode.IsDir() {
		return true
	}
	have, err := r.tree.Attrs(o.inode)
	have.Mtime = o.attrs.Mtime
	return err != nil || !have.Equal(o.attrs)
}

// setAttrs names what only another user could restore, and carries on.
func (r *executor) setAttrs(n *tree.Inode, modifies bool, set func(*tree.File) error) error {
	err := r.Alter(n, modifies, set)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENOTSUP) {
		r.problems[n] = planning.Problem{Path: r.tree.Path(n), Reason: "its owner or attributes could not be set: " + err.Error()}
		return nil
	}
	return err
}
