package tree_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

const piece = 64 << 10

func (f *fixture) open(path string) *tree.File {
	f.t.Helper()
	file, err := f.Open(f.inode(path), tree.Write)
	f.must(err)
	f.t.Cleanup(file.Close)
	return file
}

// sparse returns a file of a hole, a piece of data and another hole, and its bytes.
func (f *fixture) sparse(path string) (*tree.File, []byte) {
	f.must(os.WriteFile(f.at(path), nil, 0o644))
	file, data := f.open(path), bytes.Repeat([]byte("x"), piece)
	_, err := file.WriteAt(data, piece)
	f.must(errors.Join(err, unix.Ftruncate(file.FD, 3*piece)))
	return file, slices.Concat(make([]byte, piece), data, make([]byte, piece))
}

func (f *fixture) holes(file *tree.File, span spans.Span) (holes []spans.Span) {
	f.must(file.Extents(span, func(part spans.Span, hole bool) error {
		if hole {
			holes = append(holes, part)
		}
		return nil
	}))
	return holes
}

func (f *fixture) sum(file *tree.File) tree.Sum {
	sum, err := file.Sum(nil)
	f.must(err)
	return sum
}

func TestACopyKeepsTheHoles(t *testing.T) {
	f := newFixture(t, "copy")
	source, want := f.sparse("source")
	f.must(os.Truncate(f.at("copy"), 0))
	copied := f.open("copy")
	f.must(copied.CopyFrom(source))
	if got, err := os.ReadFile(f.at("copy")); !bytes.Equal(got, want) {
		t.Errorf("the copy has %d other bytes (%v)", len(got), err)
	}
	holes := f.holes(copied, spans.Span{Start: 10, End: 4 * piece})
	if !slices.Equal(holes, []spans.Span{{Start: 10, End: piece}, {Start: 2 * piece, End: 4 * piece}}) {
		t.Errorf("it has the holes %v", holes)
	}
}

func TestASumGoesByTheBytesAlone(t *testing.T) {
	f := newFixture(t)
	sparse, data := f.sparse("sparse")
	for name, other := range map[string][]byte{
		"filled": data, "longer": append(slices.Clone(data), 0), "shifted": slices.Concat(data[piece:], data[:piece]),
	} {
		f.must(os.WriteFile(f.at(name), other, 0o644))
		if same := f.sum(f.open(name)) == f.sum(sparse); same != (name == "filled") {
			t.Errorf("the %s file has the same sum: %t", name, same)
		}
	}
	if _, err := sparse.Sum(func() bool { return true }); !errors.Is(err, tree.ErrInterrupted) {
		t.Errorf("a sum that was told to stop gave %v", err)
	}
}

func TestSetAttrsLeavesJustThoseThatAreWanted(t *testing.T) {
	f := newFixture(t, "file")
	file, n := f.open("file"), f.inode("file")
	f.must(errors.Join(file.Setxattr("user.changed", []byte("new"), 0), file.Setxattr("user.extra", []byte("1"), 0)))
	want, err := f.Attrs(n)
	f.must(err)
	want.Mode, want.Mtime = unix.S_IFREG|0o500, unix.Timespec{Sec: 1e9, Nsec: 7}
	want.Xattrs = []tree.Xattr{{Name: "user.changed", Value: "old"}, {Name: "user.empty"}}
	f.must(file.SetAttrs(&want))
	if got, err := f.Attrs(n); !got.Equal(&want) {
		t.Errorf("it has %+v (%v), and should have %+v", got, err, want)
	}
}

func TestWhatAStampTakesForAWrite(t *testing.T) {
	old := tree.Stamp{Size: 1, Mtime: 2_500_000_000, Ctime: 3, Ino: 4, Links: 1, Mode: 0o644}
	for _, c := range []struct {
		name    string
		change  func(*tree.Stamp)
		written bool
	}{
		{"nothing", func(*tree.Stamp) {}, false},
		{"another size", func(s *tree.Stamp) { s.Size++ }, true},
		{"another mtime", func(s *tree.Stamp) { s.Mtime++ }, true},
		{"an mtime that was put back", func(s *tree.Stamp) { s.Ctime++ }, true},
		{"a chmod", func(s *tree.Stamp) { s.Ctime, s.Mode = 9, 0o600 }, false},
		{"a new link", func(s *tree.Stamp) { s.Ctime, s.Links = 9, 2 }, false},
		{"a copy that keeps seconds", func(s *tree.Stamp) { s.Ctime, s.Ino, s.Mtime = 9, 5, 2e9 }, false},
		{"a rounded mtime in place", func(s *tree.Stamp) { s.Mtime = 2e9 }, true},
	} {
		later := old
		c.change(&later)
		if old.Matches(later) == c.written {
			t.Errorf("%s counts as a write: %t", c.name, !c.written)
		}
	}
}

func TestEmptyingAFileMovesItsTimeAndFreesItsRoom(t *testing.T) {
	f := newFixture(t, "full", "blank", "reserved")
	f.must(errors.Join(os.Truncate(f.at("blank"), 0), os.Truncate(f.at("reserved"), 0)))
	f.must(unix.Fallocate(f.open("reserved").FD, unix.FALLOC_FL_KEEP_SIZE, 0, piece))
	for _, name := range []string{"full", "blank", "reserved"} {
		file, old := f.open(name), unix.Timespec{Sec: 1}
		var st unix.Stat_t
		f.must(errors.Join(file.SetTimes(old, old), file.Truncate(0), unix.Fstat(file.FD, &st)))
		if st.Size != 0 || st.Blocks != 0 || st.Mtim == old || st.Atim != old {
			t.Errorf("%s is left as %+v", name, st)
		}
	}
}
