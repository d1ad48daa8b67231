package tree_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/tree"
)

// A fixture is a tree over a scratch directory, which has its store in "store".
type fixture struct {
	*tree.Tree
	t   *testing.T
	dir string
}

// newFixture makes files that hold their own paths. It keeps two idle descriptors.
func newFixture(t *testing.T, files ...string) *fixture {
	f := &fixture{t: t, dir: t.TempDir()}
	var fds []int
	for _, top := range []string{".", "store/held", "store/limbo"} {
		f.must(os.MkdirAll(f.at(top), 0o755))
		dir, err := os.Open(f.at(top))
		f.must(err)
		t.Cleanup(func() { f.must(dir.Close()) })
		fds = append(fds, int(dir.Fd()))
	}
	for _, name := range files {
		f.must(os.MkdirAll(filepath.Dir(f.at(name)), 0o755))
		f.must(os.WriteFile(f.at(name), []byte(name), 0o644))
	}
	var err error
	f.Tree, err = tree.New(tree.Config{Root: fds[0], Held: fds[1], Limbo: fds[2], Hidden: "store", Descriptors: 2})
	f.must(err)
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) at(path string) string { return filepath.Join(f.dir, path) }

func (f *fixture) inode(path string) *tree.Inode {
	f.t.Helper()
	n, err := f.Resolve(path, new(unix.Stat_t))
	f.must(err)
	return n
}

func (f *fixture) name(path string) tree.Name {
	return tree.Name{Dir: f.inode(filepath.Dir(path)), Base: filepath.Base(path)}
}

func (f *fixture) read(n *tree.Inode) (text string, err error) {
	err = f.With(n, tree.Read, func(file *tree.File) error {
		buf := make([]byte, 64)
		size, _ := file.ReadAt(buf, 0)
		text = string(buf[:size])
		return nil
	})
	return text, err
}

func (f *fixture) inodesInUse() (count int) {
	f.Each(func(*tree.Inode) { count++ })
	return count
}

func TestNoNameLeadsOutOfTheWorkspaceOrIntoTheStore(t *testing.T) {
	f := newFixture(t, "dir/file", "dir/store")
	f.must(os.Symlink("dir", f.at("link")))
	for _, path := range []string{"store", "store/held", "..", "dir/..", "dir/.", "link/file"} {
		if _, err := f.Resolve(path, new(unix.Stat_t)); !tree.IsGone(err) {
			t.Errorf("%s gave %v", path, err)
		}
	}
	names, err := f.List(f.Root)
	slices.Sort(names)
	if err != nil || !slices.Equal(names, []string{"dir", "link"}) {
		t.Errorf("the top lists %q (%v)", names, err)
	}
	if text, err := f.read(f.inode("dir/store")); text != "dir/store" {
		t.Errorf("below the top, a file with the store's name holds %q (%v)", text, err)
	}
}

func TestAnInodeLastsAsLongAsItsReferences(t *testing.T) {
	f := newFixture(t, "dir/file")
	var dropped []string
	f.OnDrop(func(n *tree.Inode) { dropped = append(dropped, f.Path(n)) })
	first := f.inode("dir/file")
	if again := f.inode("dir/file"); again != first || !f.Shared(first) {
		t.Fatal("two lookups do not share one inode")
	}
	f.Release(first, 1)
	if len(dropped) > 0 {
		t.Fatalf("%q went with a reference left", dropped)
	}
	f.Release(first, 1)
	if !slices.Equal(dropped, []string{"dir/file", "dir"}) || f.inodesInUse() != 3 {
		t.Errorf("%q went, and %d inodes stay, the three tops included", dropped, f.inodesInUse())
	}
	if f.inode("dir/file").ID() <= first.ID() {
		t.Error("an id was used again")
	}
}

func TestAPathFollowsItsDirectories(t *testing.T) {
	f := newFixture(t, "a/b/file")
	file, dir := f.inode("a/b/file"), f.inode("a/b")
	from := f.name("a/b")
	for _, move := range []struct {
		to         tree.Name
		real, path string
	}{
		{f.name("c"), "c", "c/file"},
		{tree.Name{Dir: f.Held, Base: "0"}, "store/held/0", "/0/file"},
		{tree.Name{Dir: f.Limbo, Base: "1"}, "store/limbo/1", ""},
	} {
		f.must(f.WithDirs(from.Dir, move.to.Dir, func(a, b int) error { return unix.Renameat(a, from.Base, b, move.to.Base) }))
		f.MoveName(dir, from, move.to)
		from = move.to
		if got := f.Path(file); got != move.path || f.Top(file) != move.to.Dir {
			t.Errorf("in %s, the path is %q", move.real, got)
		}
		if text, err := f.read(file); text != "a/b/file" {
			t.Errorf("in %s, it holds %q (%v)", move.real, text, err)
		}
	}
}

func TestAFileThatTookTheNameIsNotMistakenForTheInode(t *testing.T) {
	f := newFixture(t, "file", "other")
	n := f.inode("file")
	f.must(os.Rename(f.at("file"), f.at("moved")))
	f.must(os.Rename(f.at("other"), f.at("file")))
	if text, err := f.read(n); !errors.Is(err, unix.ESTALE) || !errors.Is(f.Confirm(n), unix.ESTALE) {
		t.Errorf("it holds %q (%v)", text, err)
	}
	if f.inode("moved") != n || f.Path(n) != "moved" || f.Confirm(n) != nil {
		t.Errorf("once it is seen again, its path is %q", f.Path(n))
	}
}

func TestHardLinksAreFoundWithoutHavingBeenSeen(t *testing.T) {
	f := newFixture(t, "file", "deep/down/other")
	f.must(errors.Join(os.Link(f.at("file"), f.at("deep/down/link")), os.Link(f.at("file"), f.at("store/outside"))))
	n := f.inode("file")
	names, err := f.AllNames(n, 3)
	if err != nil || len(names) != 2 || f.PathOf(names[1]) != "deep/down/link" {
		t.Fatalf("it has the names %v (%v)", names, err)
	}
	if other, found, err := f.OtherName(n, names[0]); !found || other != names[1] {
		t.Errorf("its other name is %v (%v)", other, err)
	}
	f.must(os.Remove(f.at("deep/down/link")))
	if other, found, err := f.OtherName(n, names[0]); found || err != nil {
		t.Errorf("with that gone, its other name is %v (%v)", other, err)
	}
}

func TestIdleDescriptorsAreBoundedButForFilesWithoutNames(t *testing.T) {
	f := newFixture(t, strings.Fields("deleted a b c d e f g h")...)
	open := func() int {
		fds, err := os.ReadDir("/proc/self/fd")
		f.must(err)
		return len(fds)
	}
	before, deleted := open(), f.inode("deleted")
	file, err := f.Open(deleted, tree.Read)
	f.must(errors.Join(err, os.Remove(f.at("deleted"))))
	f.DropName(deleted, f.name("deleted"))
	file.Close()
	for _, name := range strings.Fields("a b c d e f g h") {
		if text, err := f.read(f.inode(name)); text != name {
			t.Errorf("%s holds %q (%v)", name, text, err)
		}
	}
	if text, err := f.read(deleted); text != "deleted" {
		t.Errorf("the deleted file holds %q (%v)", text, err)
	}
	if more := open() - before; more > 3 {
		t.Errorf("%d more descriptors are open", more)
	}
}

func TestAFileInLimboGoesWithItsLastReference(t *testing.T) {
	f := newFixture(t, "file")
	n := f.inode("file")
	limbo := f.LimboName(n)
	f.must(os.Rename(f.at("file"), f.at("store/limbo/"+limbo.Base)))
	f.MoveName(n, f.name("file"), limbo)
	var st unix.Stat_t
	f.must(f.Stat(n, &st))
	f.Present(n, &st)
	if st.Nlink != 0 {
		t.Errorf("users see %d links", st.Nlink)
	}
	f.Release(n, 1)
	if left, err := f.List(f.Limbo); len(left) > 0 || err != nil {
		t.Errorf("limbo has %q (%v)", left, err)
	}
}

func TestAListingGoesOnFromAnyOffset(t *testing.T) {
	var want, got []string
	for i := range 200 { // more than one buffer holds
		want = append(want, fmt.Sprintf("a-name-of-some-length-%03d", i))
	}
	f := newFixture(t, want...)
	for offset, count := uint64(0), 7; count == 7; {
		count = 0
		f.must(f.ReadDir(f.Root, offset, func(entry tree.Dirent) bool {
			got, offset = append(got, entry.Name), entry.Next
			count++
			return count < 7
		}))
	}
	slices.Sort(got)
	if !slices.Equal(got, append([]string{".", ".."}, want...)) {
		t.Errorf("it lists %q", got)
	}
}

func TestAPipeIsNeverOpened(t *testing.T) {
	f := newFixture(t)
	f.must(unix.Mkfifo(f.at("pipe"), 0o640))
	n := f.inode("pipe")
	if _, err := f.read(n); !errors.Is(err, unix.EINVAL) {
		t.Errorf("reading it gave %v", err)
	}
	if attrs, err := f.Attrs(n); attrs.Type() != unix.S_IFIFO {
		t.Errorf("it has %+v (%v)", attrs, err)
	}
}
