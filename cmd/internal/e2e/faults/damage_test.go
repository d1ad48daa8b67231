package faults

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
	"parallax/cmd/internal/e2e/opgen"
	"parallax/cmd/internal/e2e/worker"
)

var faultDamages = flag.Int("fault.damages", 14, "how many stores to damage")

// corrupt changes a file as a disk would: its times stay.
func corrupt(w *harness.Workspace, file string, change func(f *os.File) error) {
	info, err := os.Stat(file)
	w.Check(err)
	f, err := os.OpenFile(file, os.O_RDWR, 0)
	w.Check(err)
	defer f.Close()
	w.Check(change(f))
	w.Check(os.Chtimes(file, time.Time{}, info.ModTime()))
}

func flipAt(offset int64, bit int) func(*os.File) error {
	return func(f *os.File) error {
		b := make([]byte, 1)
		if _, err := f.ReadAt(b, offset); err != nil {
			return err
		}
		_, err := f.WriteAt([]byte{b[0] ^ 1<<bit}, offset)
		return err
	}
}

// A sampleStore is a store with every kind of pre-image, and the files at each of its marks.
type sampleStore struct {
	marks    []harness.ID
	trees    map[harness.ID]manifest.Manifest
	files    map[harness.ID]map[string]string
	patches  map[harness.ID]string // from each mark to now
	commands []harness.ID
}

func newSampleStore(w *harness.Workspace, rng *rand.Rand) *sampleStore {
	p := &sampleStore{trees: map[harness.ID]manifest.Manifest{}, files: map[harness.ID]map[string]string{}, patches: map[harness.ID]string{}}
	for _, name := range strings.Fields("a b c d e f") {
		w.Write(name, fmt.Sprintf("%x\n", opgen.Bytes(rng, 1+rng.IntN(6000))))
	}
	w.Mount()
	w.Sh(`echo pruned > first`)
	for i, script := range []string{
		`rm a; echo new > b`,
		`printf edit 1<> c; cp c g; rm d`,
		`mv g e; exec 3<> f; rm f; echo late >&3`,
	} {
		mark := w.Mark()
		p.marks, p.trees[mark], p.files[mark] = append(p.marks, mark), w.Manifest(), map[string]string{}
		for _, e := range p.trees[mark][1:] {
			p.files[mark][e.Path] = w.Read(e.Path)
		}
		p.commands = append(p.commands, w.Did(script))
		if i == 0 {
			w.Unmount() // so that the kernel has let go of all
			w.Collect("--force", "--max-snapshots", "2")
			w.Mount()
		}
	}
	w.Sh(`echo scrap > scrap`)
	w.Sh(`rm scrap`)
	w.Unmount()
	w.Run("forget", "scrap") // which also erases the baseline's old copies, where damage would not matter
	for _, mark := range p.marks {
		p.patches[mark] = w.Run("diff", mark.String(), "now")
	}
	w.ExpectConsistent()
	return p
}

// damage flips a bit in one of a part's files, or cuts it, and says what it did.
func damage(w *harness.Workspace, rng *rand.Rand, part string, cut bool) string {
	var files []string
	w.Check(filepath.WalkDir(w.Path(manifest.Store+"/"+part), func(path string, d fs.DirEntry, err error) error {
		if info, _ := os.Lstat(path); err == nil && d.Type().IsRegular() && info.Size() > 0 {
			files = append(files, path)
		}
		return err
	}))
	file := files[rng.IntN(len(files))]
	data, err := os.ReadFile(file)
	w.Check(err)
	var at int64
	// What has been erased, and is of no use to anyone, reads as zeros.
	for at = rng.Int64N(int64(len(data))); data[at] == 0 && slices.Max(data) > 0; {
		at = rng.Int64N(int64(len(data)))
	}
	if cut {
		corrupt(w, file, func(f *os.File) error { return f.Truncate(at) })
		return fmt.Sprintf("cut %s at %d of %d", file, at, len(data))
	}
	corrupt(w, file, flipAt(at, rng.IntN(8)))
	return fmt.Sprintf("flipped a bit of %s at %d of %d", file, at, len(data))
}

func TestDamageAnywhereInTheStoreIsReportedAndNeverPassesForGoodData(t *testing.T) {
	parts := []string{"chronicle/journal", "chronicle/blobs", "chronicle/held", "chronicle/index", "chronicle/floor", "chronicle/format", "audit.jsonl"}
	eachSeed(t, *faultDamages, 1, func(t *testing.T, seed uint64, _ int) {
		w, rng := harness.New(t), rand.New(rand.NewPCG(seed, 0))
		p, part := newSampleStore(w, rng), parts[seed%uint64(len(parts))]
		w.SkipVerify()
		t.Log(damage(w, rng, part, seed%2 == 0))

		// The index is only rebuilt, and says so if anything that it needed was hit.
		harmless, want := part == "chronicle/index" || part == "audit.jsonl", 1
		if part == "chronicle/index" {
			want = 0
		}
		if o := w.Try("check"); o.Code != want || strings.Contains(o.Stderr, "goroutine ") {
			t.Error(o)
		}
		if rng.IntN(2) == 0 {
			w.Try("gc")
		}
		p.rightOrRefused(t, w, rng, harmless)
	})
}

// rightOrRefused tries every way to old contents. If the damage is harmless, none may be refused.
func (p *sampleStore) rightOrRefused(t *testing.T, w *harness.Workspace, rng *rand.Rand, harmless bool) {
	try := func(args ...string) (out string, ok bool) {
		o := w.Try(args...)
		if o.Code != 0 && (harmless || o.Stdout+o.Stderr == "") || strings.Contains(o.Stderr, "goroutine ") {
			t.Errorf("%v", o)
		}
		return o.Stdout, o.Code == 0
	}
	for _, mark := range p.marks {
		for _, name := range slices.Sorted(maps.Keys(p.files[mark])) {
			if out, ok := try("cat", mark.String(), name); ok && out != p.files[mark][name] {
				t.Errorf("cat %d %s gives other bytes", mark, name)
			}
		}
		if out, ok := try("diff", mark.String(), "now"); ok && out != p.patches[mark] {
			t.Errorf("diff %d gives another patch", mark)
		}
	}
	last := len(p.marks) - 1
	if rng.IntN(2) == 0 {
		if _, ok := try("undo", p.commands[last].String()); ok {
			w.Same("after the undo", p.trees[p.marks[last]].WithoutTimes(), w.Manifest().WithoutTimes())
		}
	}
	for _, i := range rng.Perm(len(p.marks)) {
		mark := p.marks[i]
		if _, ok := try("rollback", mark.String()); ok {
			w.Same(fmt.Sprint("after the rollback to ", mark), p.trees[mark], w.Manifest())
		}
	}
}

// awaitDigest waits until the store beneath the mount has a blob, which can only be a digest.
func awaitDigest(w *harness.Workspace, beneath harness.Beneath) bool {
	return harness.Soon(func() bool {
		return beneath.Sh(`cat `+chronicle+`blobs/*`) != "" && w.Findings().OK // which waits for its record
	})
}

func TestTheDaemonTakesTheDigestOfALargeDeletedFileOnceItIsClosed(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	harness.WriteSparse(w, "file", 64*harness.GiB, harness.Block, 0, 40*harness.GiB)
	beneath := w.MountOver()
	mark, p := w.Mark(), w.Worker()
	p.Must(harness.Hold("file", unix.O_RDWR), worker.Op{Kind: worker.Unlink, Path: "file"})
	w.Collect()
	p.Must(worker.Op{Kind: worker.Chmod, Slot: 1, Mode: 0o600})
	p.Stop()
	if !awaitDigest(w, beneath) {
		t.Fatal("it got no digest")
	}
	w.Kill()
	w.Unmount()

	corrupt(w, storeFile(w, "held/*/*"), flipAt(50*harness.GiB, 3))
	if f := w.Findings(); len(f.Faults) != 1 || !strings.Contains(f.Faults[0], `"file" is damaged`) {
		t.Errorf("check found %+v", f)
	}
	w.RollbackNaming(mark, "file", "")
	if got := w.Manifest(); len(got) != 1 {
		t.Errorf("the workspace has %v", got)
	}
}

func TestTheNextStartTakesTheDigestsThatAKillLeftOut(t *testing.T) {
	w := harness.MountedWith(t, `echo old > file`)
	mark, p := w.Mark(), w.Worker()
	p.Must(harness.Hold("file", unix.O_RDONLY), worker.Op{Kind: worker.Unlink, Path: "file"})
	w.Kill()
	w.Unmount()
	w.ExpectConsistent()

	corrupt(w, storeFile(w, "held/*/*"), flipAt(1, 0))
	w.Collect()
	w.RollbackNaming(mark, "file", "")
}

func TestARollbackThatNeedsNoneOfADamagedFileDoesNotMakeItPassForGood(t *testing.T) {
	w := harness.MountedWith(t, `echo old > file`)
	before, first := w.Manifest(), w.Mark()
	w.Sh(`echo new > file`)
	second := w.Mark()
	w.Sh(`rm file`)
	w.Unmount()
	corrupt(w, storeFile(w, "held/*/*"), flipAt(1, 0))

	w.Rollback(first)
	w.Expect("from the saved blocks", before)
	w.RollbackNaming(second, "file", "")
}

func TestADeletedSymlinkThatPointsElsewhereIsNotRestored(t *testing.T) {
	w := harness.MountedWith(t, `ln -s right link`)
	mark := w.Mark()
	w.Sh(`rm link`)
	w.Unmount()
	w.Sh(`ln -sfn wrong ` + storeFile(w, "held/*/*"))

	if o := w.Try("cat", mark.String(), "link"); o.Code != 1 || w.Findings().OK {
		t.Error(o)
	}
	w.RollbackNaming(mark, "link", "")
}

func TestForgetErasesTheDigestOfADeletedFile(t *testing.T) {
	w := harness.MountedWith(t, `echo hush > secret`)
	w.Sh(`rm secret`)
	w.Unmount()
	blobs := func() string { return strings.Trim(w.Sh(`cat `+chronicle+`blobs/*`), "\x00") }
	if blobs() == "" {
		t.Fatal("it has no digest")
	}
	w.Run("forget", "secret")
	if blobs() != "" {
		t.Errorf("the store keeps %x", blobs())
	}
	w.ExpectConsistent()
}

// A finished rollback that has lost its End looks like one that was cut short.
func TestDamageNeverMakesAStartReverseAFinishedRollback(t *testing.T) {
	w := harness.MountedWith(t, `echo old > file`)
	mark := w.Mark()
	w.Sh(`echo new > file`)
	w.Rollback(mark)
	w.Sh(`echo later > other`)
	w.Unmount()
	var rollback struct{ End int64 }
	w.Check(json.Unmarshal([]byte(w.Audited("snapshot")[2]), &rollback))
	want := w.Manifest()

	corrupt(w, storeFile(w, "journal/*"), flipAt(rollback.End+10, 0))
	w.Check(os.RemoveAll(w.Path(chronicle + "index")))
	if o := w.Try("check"); o.Code != 1 || !strings.Contains(o.Stderr, "could not be reversed") {
		t.Error(o)
	}
	w.Expect("after the next start", want)
}
