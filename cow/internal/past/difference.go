package past

import (
	"cmp"
	"io"
	"slices"

	"golang.org/x/sys/unix"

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

	untold string // its effect, if history has neither side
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
