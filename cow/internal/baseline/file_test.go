package baseline

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/folder"
	"parallax/cow/internal/gitobjects"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
	"parallax/cow/internal/wire"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *table) add(name string, kind uint32) *node {
	n := t.newNode(kind)
	n.stale, n.unknown = false, false
	if n.dir != nil {
		n.dir.children, n.dir.judged = map[string]*node{}, true
	}
	p, _ := t.locate(name)
	t.attach(n, p)
	return n
}

// example has every field that is stored.
func example() *table {
	t := newTable(7, false)
	t.root.dir.children = map[string]*node{}
	t.add("dir", unix.S_IFDIR)
	t.omit(t.add("node_modules", unix.S_IFDIR), Regenerable)
	copied := t.add("dir/\xff copied", unix.S_IFREG)
	copied.status = status{mode: unix.S_IFREG | 0o640, uid: 1, gid: 2, links: 2, size: 9, ctime: 4, btime: 5, mtime: unix.Timespec{Sec: -6, Nsec: 7}, ino: 8}
	copied.racy, copied.rare = true, &rare{xattrs: []tree.Xattr{{Name: "user.a", Value: "b"}}}
	pieces := []blobs.Piece{{Span: spans.Span{End: 4}}, {Span: spans.Span{Start: 4, End: 9}, Ref: blobs.Ref{Pos: 1, Digest: "digest", Packed: 3}}}
	t.setContents(copied, &contents{size: 9, pieces: pieces, outdated: spans.Set{{Start: 1, End: 2}}, doubted: true})
	t.attach(copied, place{t.root, "twin"})
	t.add("clean", unix.S_IFREG).contents = &contents{size: 3, object: &gitobjects.Object{ID: gitobjects.ID{1, 2}, File: 3, Index: 4}}
	t.add("large", unix.S_IFREG).contents = &contents{size: 1 << 40, link: 5, clone: true}
	t.add("symlink", unix.S_IFLNK).rare = &rare{target: "nowhere"}
	t.add("device", unix.S_IFCHR).rare = &rare{device: 259}
	t.attach(t.newNode(unix.S_IFREG), place{t.root, "new"})
	return t
}

func (t *table) spell() string {
	lines := []string{fmt.Sprint(t.pos, t.stored)}
	for n := range t.root.all() {
		names := n.paths()
		slices.Sort(names)
		line := fmt.Sprintf("%q %+v %+v", names, n.status, n.extras())
		line += fmt.Sprint(n.omitted, n.stale, n.unknown, n.racy, n.listed(), n.dir != nil && n.dir.judged)
		if c := n.contents; c != nil {
			line += fmt.Sprint(c.size, c.pieces, c.object, c.link, c.clone, c.outdated, c.doubted)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func newFile(t *testing.T) *file {
	workspace, err := os.OpenRoot(t.TempDir())
	must(t, err)
	store, err := folder.Create(workspace, "test")
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(store.Close(), workspace.Close())) })
	return &file{folder: store}
}

// threeBatches returns the bytes of a file, and the table as of the end of each of its batches.
func threeBatches() (data []byte, tables map[int]string) {
	t, tables := example(), map[int]string{}
	save := func(all bool) {
		data = append(data, frame(wire.Append(nil, t.batch(all)))...)
		tables[len(data)] = t.spell()
		t.unsaved, t.pos = map[*node]bool{}, t.pos+1
	}
	save(true)
	t.add("dir/empty", unix.S_IFDIR)
	t.attach(t.detach(place{t.root, "dir"}), place{t.add("above", unix.S_IFDIR), "moved"})
	t.drop(place{t.root, "clean"})
	save(false)
	t.drop(place{t.root, "above"})
	t.omit(t.find("twin"), Forgotten)
	save(false)
	return data, tables
}

func (f *file) loadFrom(t *testing.T, data []byte) (spelled string, err error) {
	must(t, f.folder.Root.WriteFile(folder.BaselineFile, data, 0o600))
	loaded, err := f.load(false)
	if loaded != nil {
		spelled = loaded.spell()
	}
	return spelled, err
}

func TestTheFileReadsAsOfItsLastWholeBatch(t *testing.T) {
	f, want := newFile(t), ""
	data, tables := threeBatches()
	for size := range len(data) + 1 {
		table, whole := tables[size]
		if whole {
			want = table
		}
		got, err := f.loadFrom(t, data[:size])
		if got != want || errors.Is(err, ErrDamaged) != (want == "") {
			t.Fatalf("%d bytes read as\n%s\n(%v), and not as\n%s", size, got, err, want)
		}
		if f.outgrown() == whole {
			t.Fatalf("after %d bytes, the next batch would replace the file: %t", size, f.outgrown())
		}
	}
	if got, err := f.loadFrom(t, append(data, make([]byte, 4096)...)); got != want || err != nil || !f.outgrown() {
		t.Errorf("with the zeros of a power cut, it reads as\n%s\n(%v)", got, err)
	}
}

func TestAFlippedBitCostsItsBatchAndTheLaterOnes(t *testing.T) {
	f, want, start := newFile(t), "", 0
	data, tables := threeBatches()
	for i := range data {
		if table, whole := tables[i]; whole {
			want, start = table, i
		}
		damaged := slices.Clone(data)
		damaged[i] ^= 1 << (i % 8)
		got, err := f.loadFrom(t, damaged)
		if got != want || !f.outgrown() {
			t.Fatalf("with byte %d damaged, it reads as\n%s\nand not as\n%s", i, got, want)
		}
		// A crash can tear the last batch, and a wrong length makes any batch look like the last.
		_, size := decodeBatch(nil, damaged[start:min(start+headerSize, len(data))])
		if start+size < len(data) && !errors.Is(err, ErrDamaged) {
			t.Fatalf("the damage to byte %d is not reported (%v)", i, err)
		}
	}
}

func TestWhatACrashLeftOfANewFileGoesWithTheNext(t *testing.T) {
	f, leftover := newFile(t), folder.Chronicle+"/.baseline123"
	must(t, f.folder.Root.WriteFile(leftover, nil, 0o600))
	must(t, f.write(nil, true))
	if _, err := f.folder.Root.Lstat(leftover); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("it is still there (%v)", err)
	}
}

// FuzzBatch wants a tree from any bytes, as a store may come from anywhere, and the same tree once that is stored again.
func FuzzBatch(f *testing.F) {
	f.Add(wire.Append(nil, example().batch(true)), false)
	f.Add(wire.Append(nil, newTable(0, true).batch(true)), true)
	decode := func(data []byte, folds bool) *table {
		var b batch
		if wire.Decode(data, &b) != nil {
			return nil
		}
		listings := map[uint64][]entry{}
		for _, l := range b.listings {
			listings[l.id] = l.entries
		}
		return b.table(listings, folds)
	}
	f.Fuzz(func(t *testing.T, data []byte, folds bool) {
		first := decode(data, folds)
		if first == nil {
			return
		}
		for n := range first.root.all() {
			if first.find(n.path()) != n || n.contents != nil && !n.isRegular() {
				t.Fatalf("%q is not what it should be:\n%s", n.path(), first.spell())
			}
		}
		if second := decode(wire.Append(nil, first.batch(true)), folds); second == nil || second.spell() != first.spell() {
			t.Fatalf("this table does not come back:\n%s", first.spell())
		}
		first.unlist(first.root)
		if first.stored != 0 {
			t.Errorf("an empty table takes %d bytes", first.stored)
		}
	})
}
