package tree_test

import (
	"errors"
	"io"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// rename keeps the order of a real change: preserve, change, tell the tree.
func (f *fixture) rename(from, to string) {
	n, source, destination := f.inode(from), f.name(from), f.name(to)
	f.PreserveName(source)
	f.PreserveName(destination)
	f.must(os.Rename(f.at(from), f.at(to)))
	f.MoveName(n, source, destination)
	for _, held := range []*tree.Inode{n, source.Dir, destination.Dir} {
		f.Release(held, 1)
	}
}

// rewrite gives a file other contents, and preserves all of the old.
func (f *fixture) rewrite(path, text string) {
	n := f.inode(path)
	old, err := os.ReadFile(f.at(path))
	f.must(err)
	f.Preserve(n)
	f.PreserveBytes(n, spans.Span{End: int64(len(old))}, func() ([]byte, error) { return old, nil })
	f.must(os.WriteFile(f.at(path), []byte(text), 0o644))
}

func readPinned(pin *tree.Pin, n *tree.Inode) (string, error) {
	data, err := io.ReadAll(io.NewSectionReader(pin.Contents(n), 0, 1<<10))
	return string(data), err
}

func TestAPinKeepsTheNamesOfItsMoment(t *testing.T) {
	f := newFixture(t, "dir/moved", "dir/still")
	pin := f.Pin()
	if pin.Changed() {
		t.Error("a new pin has changes")
	}
	f.rename("dir/moved", "dir/new")
	f.rename("dir", "elsewhere")
	dir, err := pin.Lookup(tree.Name{Dir: pin.Root, Base: "dir"}, new(unix.Stat_t))
	f.must(err)
	names, err := pin.List(dir)
	slices.Sort(names)
	if !slices.Equal(names, []string{"moved", "still"}) {
		t.Errorf("the directory had %q (%v)", names, err)
	}
	for _, base := range names {
		n, err := pin.Lookup(tree.Name{Dir: dir, Base: base}, new(unix.Stat_t))
		f.must(err)
		if text, err := readPinned(pin, n); text != "dir/"+base || pin.Path(n) != text {
			t.Errorf("%s was at %q, and held %q (%v)", base, pin.Path(n), text, err)
		}
		pin.Release(n)
	}
	if _, err := pin.Lookup(tree.Name{Dir: dir, Base: "new"}, new(unix.Stat_t)); !errors.Is(err, unix.ENOENT) {
		t.Errorf("a later name gave %v", err)
	}
	pin.Release(dir)
	pin.Close()
	if f.Pinned() || f.inodesInUse() != 3 {
		t.Errorf("the closed pin leaves %d inodes, the three tops included", f.inodesInUse())
	}
}

func TestEachPinKeepsTheBytesOfItsOwnMoment(t *testing.T) {
	f := newFixture(t, "file")
	n, pins := f.inode("file"), map[string]*tree.Pin{}
	sums, last := map[string]tree.Sum{}, "file"
	for _, text := range []string{"a longer text", "cut", "", "the last"} {
		pins[last], sums[last] = f.Pin(), f.sum(f.open("file"))
		f.rewrite("file", text)
		last = text
	}
	for want, pin := range pins {
		if got, err := readPinned(pin, n); got != want {
			t.Errorf("the pin of %q reads %q (%v)", want, got, err)
		}
		if attrs, err := pin.Attrs(n); attrs.Size != int64(len(want)) {
			t.Errorf("the pin of %q has the size %d (%v)", want, attrs.Size, err)
		}
		if sum, err := pin.Sum(n); sum != sums[want] {
			t.Errorf("the pin of %q has another sum (%v)", want, err)
		}
	}
}

// On another filesystem, a deleted file has only its descriptor to be reached by.
func TestAPinReadsADeletedFileFromItsCopyAndKeepsNoDescriptor(t *testing.T) {
	f := newFixture(t, "file")
	n, name, pin := f.inode("file"), f.name("file"), f.Pin()
	f.rewrite("file", "a longer text")
	f.PreserveName(name)
	f.must(os.WriteFile(f.at("store/held/1"), []byte("a longer text"), 0o644))
	f.must(os.Remove(f.at("file")))
	f.PreserveCopy(n, f.inode("/1"))
	f.DropName(n, name)
	f.Release(n, 2)
	if _, err := f.read(n); !tree.IsGone(err) {
		t.Errorf("the deleted inode is still open (%v)", err)
	}
	if text, err := readPinned(pin, n); text != "file" {
		t.Errorf("it reads %q (%v)", text, err)
	}
}

// Moves beneath the mount, and those of new directories, are not preserved first.
func TestAPinGivesNoPathToDirectoriesThatItFindsInsideEachOther(t *testing.T) {
	f := newFixture(t, "a/b/file")
	_, b, pin := f.inode("a"), f.inode("a/b"), f.Pin()
	f.Preserve(b)
	f.must(os.Rename(f.at("a/b"), f.at("b")))
	f.must(os.Rename(f.at("a"), f.at("b/a")))
	f.inode("b/a")
	if path := pin.PathOf(tree.Name{Dir: b, Base: "file"}); path != "" {
		t.Errorf("the path is %q", path)
	}
}

func TestAPinFindsAllNamesOfAFileThatChangedBeforeTheCensus(t *testing.T) {
	f := newFixture(t, "a", "dir/other")
	f.must(os.Link(f.at("a"), f.at("dir/link")))
	n, pin := f.inode("a"), f.Pin()
	f.Preserve(n)
	_, err := f.AllNames(n, 2)
	f.must(err)
	if names, err := pin.AllNames(n, 2); len(names) != 2 {
		t.Errorf("its names were %v (%v)", names, err)
	}
}

func TestAPinListsItsChangesByTheOldPaths(t *testing.T) {
	f := newFixture(t, "a/edited", "a/still", "b/still")
	pin := f.Pin()
	f.rename("a", "c")
	f.rewrite("c/edited", "new")
	changes, err := pin.Changes()
	f.must(err)
	paths := slices.Compact(slices.Sorted(slices.Values(changes.Paths)))
	if !slices.Equal(paths, []string{"a", "a/edited", "c"}) || !pin.Changed() {
		t.Errorf("the changed paths are %q", paths)
	}
	if !changes.Inodes[f.inode("c/edited")] || changes.Inodes[f.inode("c/still")] || !changes.Above[f.inode("c")] || changes.Above[f.inode("b")] {
		t.Errorf("the changes are %+v", changes)
	}
}
