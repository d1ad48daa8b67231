package past

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

var errCutShort = errors.New("it was cut short while parallax was not watching")

// Contents turn the present bytes of a file into the past ones.
type Contents struct {
	Size    int64
	Patches []Patch // none overlap
}

// Bytes returns what the patch puts back, or nil for a hole. They are good until
// the next use of store.
func (p Patch) Bytes(store *blobs.Store) ([]byte, error) {
	if p.Blob == (blobs.Ref{}) {
		return nil, nil
	}
	blob, err := store.Get(p.Blob, p.Source.Len())
	if err != nil {
		return nil, err
	}
	return blob[p.Start-p.Source.Start : p.End-p.Source.Start], nil
}

// A filePlan is what holds for a file under all of its names.
type filePlan struct {
	lost     string // why it cannot come back
	contents *Contents
	changed  bool // in contents or attributes
	copy     bool
}

func (p *planner) file(at string, now, then *Node) *Step {
	f := p.files[then]
	if f == nil {
		f = p.planFile(then)
		p.files[then] = f
	}
	if f.lost != "" {
		p.problem(at, f.lost)
		return nil
	}
	if now == then && !f.changed {
		return nil
	}

	step := &Step{Action: Bring, Inode: then.Inode, Contents: f.contents}
	switch {
	case f.copy:
		step.Action = Copy
	case now == then:
		step.Action = Keep
	}
	if f.changed || f.copy {
		step.Attrs = p.pastAttrs(then)
	}
	if now == nil || now.isDir() {
		if now != nil {
			p.discard(at, now)
		}
		p.note(at, Restored, then)
	} else {
		p.note(at, Modified, then)
		p.Affected[now.Inode] = at
		if p.partial() && (now != then || f.contents != nil) {
			step.Attrs = p.pastAttrs(then)
			step.Attrs.Mtime = fresh // or build tools would take it for older than what they made of it
		}
	}
	if !f.copy {
		p.Affected[then.Inode] = at
	}
	return step
}

func (p *planner) planFile(n *Node) *filePlan {
	if n.Inode == nil {
		return &filePlan{lost: "it is gone from the store, or was removed while parallax was not watching"}
	}
	f := &filePlan{}
	if n.attrs != nil {
		var err error
		f.changed = !n.attrs.Equal(p.presentAttrs(n))
		if f.contents, err = p.contents(n, f.changed); errors.Is(err, blobs.ErrDamaged) || errors.Is(err, errCutShort) {
			return &filePlan{lost: err.Error()}
		}
		p.fail(n.Inode, err)
		f.changed = f.changed || f.contents != nil
	}
	if f.changed || p.partial() {
		f.copy = p.mustStay(n, f.changed)
	}
	return f
}

// mustStay reports whether restoring the inode itself would reach a name that the
// rollback has to leave alone.
func (p *planner) mustStay(n *Node, changed bool) bool {
	names := p.names(n)
	if len(names) < int(n.stat.Nlink) {
		return true // the rest are outside the workspace
	}
	selected, others := false, false
	for _, name := range names {
		switch path := p.tree.PathOf(name); {
		case p.tree.Top(name.Dir) != p.tree.Root:
		case p.selection.covers(path):
			selected = true
		case p.find(path, then).then != n:
			return true // it has moved there since
		default:
			others = true
		}
	}
	// Names that were one file then, and still are, cannot but change together.
	return changed && others && !selected
}

// contents returns nil if the bytes are as they were. It reads every pre-image
// that is needed, so that damage shows before anything is changed.
func (p *planner) contents(n *Node, touched bool) (*Contents, error) {
	if n.kind != unix.S_IFREG {
		return nil, nil
	}
	c := &Contents{Size: n.attrs.Size}
	var known spans.Set
	for _, patch := range slices.Backward(n.patches) { // the oldest pre-image of a byte is the one
		span := spans.Span{Start: patch.Start, End: min(patch.End, c.Size)}
		for _, patch.Span = range known.Missing(span) {
			same, err := p.stillHolds(n, patch)
			if err != nil {
				return nil, err
			}
			// Space that is allocated and not yet written passes for a hole.
			if !same || touched && patch.Blob == (blobs.Ref{}) {
				c.Patches = append(c.Patches, patch)
			}
		}
		known.Add(span)
	}
	if len(known.Missing(spans.Span{Start: n.stat.Size, End: c.Size})) > 0 {
		return nil, errCutShort
	}
	if len(c.Patches) == 0 && c.Size == n.stat.Size {
		return nil, nil
	}
	return c, nil
}

func (p *planner) stillHolds(n *Node, patch Patch) (same bool, err error) {
	old, err := patch.Bytes(p.blobs)
	if err != nil {
		return false, err
	}
	err = p.tree.With(n.Inode, tree.Read, func(f *tree.File) error {
		same = true
		err := f.Extents(patch.Span, func(_ spans.Span, hole bool) error {
			same = same && hole == (old == nil)
			return nil
		})
		if err != nil || !same || old == nil {
			return err
		}
		present := make([]byte, len(old))
		size, err := f.ReadAt(present, patch.Start)
		if same = bytes.Equal(present[:size], old); errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return same, err
}
