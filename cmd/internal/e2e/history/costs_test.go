package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
	"parallax/cmd/internal/e2e/worker"
)

// storeUsage returns the disk space of each inode in the unmounted store.
func storeUsage(w *harness.Workspace) map[uint64]int64 {
	usage := map[uint64]int64{}
	w.Check(filepath.Walk(w.Path(manifest.Store), func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			st := info.Sys().(*syscall.Stat_t)
			usage[st.Ino] = st.Blocks * 512
		}
		return err
	}))
	return usage
}

func total(usage map[uint64]int64) (sum int64) {
	for _, size := range usage {
		sum += size
	}
	return sum
}

// hugeFile makes a file of 1 GiB, and a store with one mark. The file has 12 MiB
// of data, which is quick to write and still far too much for a copy to hide.
func hugeFile(w *harness.Workspace) (extent []byte, mark harness.ID) {
	extent = harness.WriteSparse(w, "huge", harness.GiB, 4*harness.MiB, 0, harness.GiB/2, harness.GiB-4*harness.MiB)
	w.Mount()
	mark = w.Mark()
	w.Unmount()
	return extent, mark
}

func readAt(w *harness.Workspace, name string, off int64, size int) []byte {
	file, err := os.Open(w.Path(name))
	w.Check(err)
	defer file.Close()
	data := make([]byte, size)
	_, err = file.ReadAt(data, off)
	w.Check(err)
	return data
}

func TestASmallWriteIntoAHugeFileAddsLittleHistory(t *testing.T) {
	w := harness.New(t)
	extent, mark := hugeFile(w)
	before := total(storeUsage(w))

	w.Mount()
	w.Worker().Must(worker.Op{Kind: worker.Write, Path: "huge", Off: harness.GiB/2 + harness.MiB, Data: make([]byte, 4*harness.KiB)})
	w.Unmount()
	if added := total(storeUsage(w)) - before; added >= 64*harness.KiB {
		t.Errorf("a write of 4 KiB added %d KiB to the store", added/harness.KiB)
	}

	w.Rollback(mark)
	if !slices.Equal(readAt(w, "huge", harness.GiB/2, len(extent)), extent) {
		t.Error("the old bytes are not back")
	}
}

func TestDeletingAHugeFileAndGettingItBackCopiesNothing(t *testing.T) {
	w := harness.New(t)
	extent, mark := hugeFile(w)
	before, old := total(storeUsage(w)), w.Stat("huge")
	expectNoCopy := func(when string) {
		t.Helper()
		// The file is in the store from the start, by the baseline's link. Records and the index may grow by a few blocks.
		if added := total(storeUsage(w)) - before; added >= 256*harness.KiB {
			t.Errorf("%s, the store has grown by %d KiB besides the file", when, added/harness.KiB)
		}
	}

	w.Mount()
	w.Sh(`rm huge`)
	w.Unmount()
	if _, ok := storeUsage(w)[old.Ino]; !ok {
		t.Error("the deleted inode is not in the store")
	}
	expectNoCopy("after the deletion")

	w.Mount()
	w.Rollback(mark)
	w.Unmount()
	expectNoCopy("after the rollback")
	if st := w.Stat("huge"); st.Ino != old.Ino || st.Size != old.Size || st.Nlink != old.Nlink {
		t.Errorf("got inode %d of %d bytes and %d links, want %d of %d and %d", st.Ino, st.Size, st.Nlink, old.Ino, old.Size, old.Nlink)
	}
	if !slices.Equal(readAt(w, "huge", harness.GiB-4*harness.MiB, len(extent)), extent) {
		t.Error("the old bytes are not back")
	}
}

// dataRanges returns the offsets at which a file's data starts and stops.
func dataRanges(w *harness.Workspace, name string) (edges []int64) {
	file, err := os.Open(w.Path(name))
	w.Check(err)
	defer file.Close()
	for off := int64(0); ; {
		start, err := unix.Seek(int(file.Fd()), off, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return edges
		}
		w.Check(err)
		off, err = unix.Seek(int(file.Fd()), start, unix.SEEK_HOLE)
		w.Check(err)
		edges = append(edges, start, off)
	}
}

func TestHolesComeBackAsHoles(t *testing.T) {
	const keep = unix.FALLOC_FL_KEEP_SIZE
	filler := []byte(strings.Repeat("x", 2*harness.MiB))
	for name, change := range map[string]worker.Op{
		"filled":    {Kind: worker.Write, Off: harness.MiB, Data: filler},
		"allocated": {Kind: worker.Fallocate, Len: 8 * harness.MiB},
		"zeroed":    {Kind: worker.Fallocate, Len: 8 * harness.MiB, Flags: unix.FALLOC_FL_ZERO_RANGE | keep},
		"punched":   {Kind: worker.Fallocate, Len: 8 * harness.MiB, Flags: unix.FALLOC_FL_PUNCH_HOLE | keep},
		"rewritten": {Kind: worker.Open, Flags: unix.O_WRONLY | unix.O_TRUNC, Data: filler},
		"deleted":   {Kind: worker.Unlink},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			harness.WriteSparse(w, "sparse", 8*harness.MiB, 64*harness.KiB, 0, 2*harness.MiB, 6*harness.MiB)
			want, blocks := dataRanges(w, "sparse"), w.Stat("sparse").Blocks
			w.Mount()
			before, mark := w.Manifest(), w.Mark()

			change.Path = "sparse"
			w.Worker().Must(change)
			w.Unmount()
			if used := total(storeUsage(w)); used > harness.MiB {
				t.Errorf("the store takes %d KiB, so it holds the holes as zeros", used/harness.KiB)
			}
			w.Mount()
			w.Rollback(mark)
			w.Expect("after the rollback", before)
			if got := dataRanges(w, "sparse"); !slices.Equal(got, want) {
				t.Errorf("data starts and stops at %v, want %v", got, want)
			}

			w.Unmount()
			// Space that was allocated but never written seeks like a hole.
			if got := w.Stat("sparse").Blocks; (got-blocks)*512 > 64*harness.KiB {
				t.Errorf("the file takes %d KiB, and took %d", got/2, blocks/2)
			}
		})
	}
}

// fileLimit is well below the number of files that the next two tests use.
const fileLimit = 256

func TestTheDaemonsDescriptorsDoNotGrowWithTheFilesTouched(t *testing.T) {
	w := harness.New(t)
	w.FileLimit = fileLimit
	w.Mount()
	empty, mark, p := w.Manifest(), w.Mark(), w.Worker()
	touch := func(from, to int) {
		for d := from; d < to; d++ {
			p.Must(worker.Op{Kind: worker.Mkdir, Path: fmt.Sprint(d), Mode: 0o755})
			for f := range 8 {
				p.Must(worker.Op{Kind: worker.Open, Path: fmt.Sprint(d, "/", f), Flags: unix.O_CREAT | unix.O_WRONLY, Mode: 0o644, Data: []byte("text")})
			}
		}
		w.Manifest()
	}

	touch(0, 50)
	warm := w.Descriptors()
	touch(50, 300)
	if n := w.Descriptors(); n > warm+8 {
		t.Errorf("the daemon has %d descriptors after 2,400 files, and had %d after 400", n, warm)
	}
	w.RoundTrip(mark, empty)
	if n := w.Descriptors(); n > warm+8 {
		t.Errorf("the daemon has %d descriptors after rollbacks, and had %d", n, warm)
	}
}

func TestMoreFilesCanBeOpenButDeletedThanTheDaemonHasDescriptors(t *testing.T) {
	const files = 2 * fileLimit
	w := harness.New(t)
	for i := 1; i <= files; i += 2 {
		w.Write(fmt.Sprint(i), "old")
	}
	w.FileLimit = fileLimit
	w.Mount()
	before, mark, p := w.Manifest(), w.Mark(), w.Worker()

	// Half of them are born and die within one snapshot, so history has no use for them.
	for i := 1; i <= files; i++ {
		name := fmt.Sprint(i)
		p.Must(
			worker.Op{Kind: worker.Open, Path: name, Flags: unix.O_CREAT | unix.O_RDWR, Mode: 0o644, Slot: i, Data: []byte("new")},
			worker.Op{Kind: worker.Unlink, Path: name},
		)
	}
	for i := 1; i <= files; i++ {
		p.Must(worker.Op{Kind: worker.Write, Slot: i, Off: 3, Data: fmt.Append(nil, i)})
	}
	for i := 1; i <= files; i++ {
		if got, want := p.Must(worker.Op{Kind: worker.Read, Slot: i}), fmt.Sprint("new", i); got != want {
			t.Fatalf("deleted file %d holds %q, want %q", i, got, want)
		}
	}
	if n := w.Descriptors(); n > fileLimit*3/4 {
		t.Errorf("the daemon has %d descriptors of at most %d", n, fileLimit)
	}
	w.RoundTrip(mark, before)
}
