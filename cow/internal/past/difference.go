package past

import (
	"cmp"
	"io"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/merge"
	"parallax/cow/internal/tree"
)

// A File is a file or a directory at one moment. It is good until its view is closed.
type File struct {
	view *View
	State
}

func (v *View) fileAt(m Moment, n *Node) *File {
	if n == nil {
		return nil
	}
	return &File{v, m.file(n)}
}

// Open returns what was at path, or nil. It fails if history cannot tell which.
func (v *View) Open(m Moment, path string) (*File, error) {
	n := v.Root
	if path != "." {
		n = m.name(v.Find(path, m.name))
	}
	if !n.IsDir() && !m.file(n).Doubtful {
		if unknownPaths := v.unknownPaths(m.pos, Now, []string{path}, false); len(unknownPaths) > 0 {
			return nil, cmp.Or(v.Err, unknownPaths[0].Reason)
		}
		n = m.name(v.Find(path, m.name)) // it may have turned out to be new
	}
	return v.fileAt(m, n), v.Err
}

// Attrs has only the type for a file that has gone without a trace.
func (f *File) Attrs() tree.Attrs {
	attrs := *cmp.Or(f.view.AttrsOf(f.State), &tree.Attrs{Mode: f.Node.Kind})
	if f.unseen && f.described() { // the last stamp is nearer the truth than what came after
		stamp, _ := f.Node.observationAt(f.pos)
		attrs.Size, attrs.Mode = stamp.Size, cmp.Or(uint32(stamp.Mode), attrs.Mode)
	}
	return attrs
}

// described reports whether history knows the size and the mode of f.
func (f *File) described() bool {
	return f.view.AttrsOf(f.State) != nil && (!f.unseen || !f.Node.overdue(f.pos))
}

// IsDir reports whether f is a directory.
func (f *File) IsDir() bool { return f.Node.IsDir() }

// Send writes the contents of a regular file, or the target of a symlink.
func (f *File) Send(w io.Writer) error { return f.view.write(w, f.State) }

// Text returns the contents of a regular file, if they are known and small enough to be merged. A nil f has none.
func (f *File) Text() (text []byte, ok bool) {
	if f == nil || f.Doubtful || f.unseen {
		return nil, false
	}
	return f.view.Text(f.State, merge.MaxSize)
}

// Unknown says why a regular file cannot be read, as far as the records tell. Unlike Fault, it reads no contents.
func (v *View) Unknown(s State) error {
	if s.unseen {
		return ErrUnproven
	} else if s.Attrs == nil && s.Node.Inode == nil {
		return cmp.Or(s.Node.Erased, ErrLost)
	}
	return nil
}

// Fault says why the contents of a file cannot be compared, if they cannot.
func (v *View) Fault(s State) (err error) {
	switch {
	case s.unseen:
		err = ErrUnproven
	case s.Node.Kind == unix.S_IFREG:
		_, err = v.LayoutOf(s)
	}
	return err
}

// What can become of a path.
const (
	EffectCreated  = "created"
	EffectModified = "modified"
	EffectDeleted  = "deleted"
	EffectRenamed  = "renamed"
	EffectOutside  = "outside" // something that did not pass the mount
)

// A Difference is the net change to a path.
type Difference struct {
	Path          string
	From          string // where it was, if it has moved
	Before, After *File  // nil where there is none
	Edited        bool   // its contents differ, or may
	Carried       bool   // it has only moved along with its directory
	Unknown       error  // why history cannot say how the contents differ

	Ignored bool  // by git; only Comparison.MarkIgnored has it set
	Fold    *Fold // set if it stands for all the changes in a folder

	untold string // its effect, if history has neither side
}

// A Fold sums up the changes in a folder that a reviewer need not read.
type Fold struct {
	Kind     string
	Files    int
	Activity []string // of git
}

// Untold is the difference of a path whose change was not captured.
func Untold(path, effect string, folder bool, reason error) Difference {
	n := &Node{Kind: unix.S_IFREG, contents: &contents{rarities: &rarities{Erased: reason}}}
	if folder {
		n.Kind = unix.S_IFDIR
	}
	ghost := &File{&View{}, State{Node: n}}
	d := Difference{Path: path, Before: ghost, After: ghost, Unknown: reason, untold: effect}
	switch effect {
	case EffectCreated:
		d.Before = nil
	case EffectDeleted:
		d.After = nil
	}
	return d
}

// IsDir reports whether d is of a directory.
func (d Difference) IsDir() bool { return cmp.Or(d.After, d.Before).IsDir() }

// Present returns the file that is now at the path, or nil.
func (d Difference) Present() *File { return d.presentAt(d.Path) }

func (d Difference) presentAt(path string) *File {
	v := cmp.Or(d.After, d.Before).view
	if v.Tree == nil {
		return nil
	}
	return v.fileAt(At(Now), v.Find(path, AsNow).Now)
}

// IsUndone reports whether the path is now as it was before the change.
func (d Difference) IsUndone() bool {
	v, now := cmp.Or(d.After, d.Before).view, d.Present()
	switch {
	case v.Tree == nil || d.Unknown != nil:
		return false
	case d.Before == nil:
		return now == nil
	case d.From != "":
		return now == nil && d.presentAt(d.From) != nil
	case now == nil:
		return false
	case d.After != nil && now.Node == d.After.Node && now.Attrs().Mtime == d.After.Attrs().Mtime && d.Edited:
		return false // which saves reading it
	}
	return v.Same(now.State, d.Before.State)
}

// Narrowed returns d as it looks where only some paths are seen. A move into them
// or out of them is then a creation or a deletion. It is not ok if nothing of it is seen.
func (d Difference) Narrowed(seen func(path string) bool) (_ Difference, ok bool) {
	there, here := d.From != "" && seen(d.From), seen(d.Path)
	switch {
	case d.From == "" || there == here:
		return d, here
	case here:
		return Difference{Path: d.Path, After: d.After, Unknown: d.Unknown}, true
	}
	return Difference{Path: d.From, Before: d.Before, Unknown: d.Unknown}, true
}

// Effect says in a word what became of the path.
func (d Difference) Effect() string {
	switch {
	case d.Before == nil:
		return EffectCreated
	case d.After == nil:
		return EffectDeleted
	case d.From != "":
		return EffectRenamed
	}
	return cmp.Or(d.untold, EffectModified)
}

// Aspects lists what is known to differ between the two sides. The mtime does not count.
func (d Difference) Aspects() (aspects []string) {
	if d.Before == nil || d.After == nil {
		return nil
	}
	before, after := d.Before.Attrs(), d.After.Attrs()
	known := d.Before.described() && d.After.described()
	add := func(name string, differs bool) {
		if differs {
			aspects = append(aspects, name)
		}
	}
	add("contents", d.Edited && d.Unknown == nil)
	add("type", before.Type() != after.Type())
	add("mode", known && before.Type() == after.Type() && before.Mode != after.Mode)
	add("owner", known && (before.UID != after.UID || before.GID != after.GID))
	add("xattrs", known && !slices.Equal(before.Xattrs, after.Xattrs))
	return aspects
}
