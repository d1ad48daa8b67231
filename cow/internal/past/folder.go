package past

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// maxRead is the size of the largest file that a Folder reads whole.
const maxRead = 256 << 20

var errNotPlain = errors.New("it is no regular file of a size that can be read")

// A Folder reads what was below a directory at one moment. Names are relative to that directory.
type Folder struct {
	view   *View
	moment Moment
	top    *Node
	texts  map[*Node][]byte // of small files that no record has changed
}

// Folder returns dir at a moment. One that is no directory is empty.
func (v *View) Folder(m Moment, dir *Node) Folder { return Folder{v, m, dir, map[*Node][]byte{}} }

// FolderAt is Folder for the directory that had a path at that moment.
func (v *View) FolderAt(m Moment, path string) Folder { return v.Folder(m, v.Root).Sub(path) }

// At returns the same directory at another moment.
func (f Folder) At(m Moment) Folder {
	f.moment = m
	return f
}

// Sub returns a directory below f.
func (f Folder) Sub(name string) Folder {
	f.top = f.node(name)
	return f
}

func (f Folder) node(name string) *Node {
	n := f.top
	if name == "." || name == "" {
		return n
	}
	for base := range strings.SplitSeq(name, "/") {
		n = f.child(n, base)
	}
	return n
}

func (f Folder) child(dir *Node, base string) *Node {
	if !dir.IsDir() || base == "" || base == "." || base == ".." {
		return nil
	}
	return f.moment.name(f.view.Entry(dir, base))
}

// Has reports whether anything was at name.
func (f Folder) Has(name string) bool { return f.node(name) != nil }

// IsDir reports whether a directory was at name.
func (f Folder) IsDir(name string) bool { return f.node(name).IsDir() }

// List returns the names that were in a directory, in order.
func (f Folder) List(name string) (bases []string) {
	dir := f.node(name)
	for _, base := range f.view.Bases(dir, true) {
		if f.child(dir, base) != nil {
			bases = append(bases, base)
		}
	}
	return bases
}

// State returns what was at name, if anything.
func (f Folder) State(name string) State { return f.stateOf(f.node(name)) }

func (f Folder) stateOf(n *Node) State {
	if n == nil {
		return State{}
	}
	return f.moment.file(n)
}

// Open fails with fs.ErrNotExist where there was no file, and otherwise as View.Reader does.
func (f Folder) Open(name string) (*io.SectionReader, error) { return f.view.Reader(f.State(name)) }

// Read returns all of a file, which the caller must not change. It fails as Open does.
func (f Folder) Read(name string) ([]byte, error) {
	s := f.State(name)
	r, err := f.view.Reader(s)
	if err != nil {
		return nil, err
	}
	if text, known := f.texts[s.Node]; known {
		return text, nil
	}
	if r.Size() > maxRead {
		return nil, errNotPlain
	}
	text := make([]byte, r.Size())
	if _, err := io.ReadFull(r, text); err != nil {
		return nil, err
	}
	if len(s.Node.Captures) == 0 && len(text) < 1<<10 {
		f.texts[s.Node] = text
	}
	return text, nil
}

// Changed lists the files at or below name whose contents differ in later, or that only one of the two has.
func (f Folder) Changed(later Folder, name string) (names []string) {
	entered := map[[2]*Node]bool{}
	var walk func(at string, was, is *Node)
	walk = func(at string, was, is *Node) {
		if (was.IsFile() || is.IsFile()) && !f.view.SameContents(f.stateOf(was), later.stateOf(is)) {
			names = append(names, at)
		}
		if pair := [2]*Node{was, is}; (was.IsDir() || is.IsDir()) && !entered[pair] {
			entered[pair] = true
			for _, base := range f.view.BasesOfBoth(was, is) {
				walk(path.Join(at, base), f.child(was, base), later.child(is, base))
			}
		}
	}
	walk(name, f.node(name), later.node(name))
	return names
}

// Reader returns the contents of a regular file, if history can vouch for them.
func (v *View) Reader(s State) (*io.SectionReader, error) {
	switch {
	case !s.Node.IsFile():
		return nil, fs.ErrNotExist
	case s.Node.Kind != unix.S_IFREG:
		return nil, errNotPlain
	case s.Doubtful:
		return nil, ErrDoubtful
	case s.unseen:
		return nil, ErrUnproven
	}
	l, err := v.LayoutOf(s)
	if err != nil {
		return nil, err
	}
	if l.based && s.Node.Altered {
		return nil, ErrAltered
	}
	return io.NewSectionReader(layoutReader{l}, 0, l.Size), nil
}

// A layoutReader relies on a SectionReader to keep within the file.
type layoutReader struct{ layout *Layout }

func (r layoutReader) ReadAt(buf []byte, offset int64) (int, error) {
	if err := r.layout.Read(buf, offset); err != nil {
		return 0, err
	}
	return len(buf), nil
}
