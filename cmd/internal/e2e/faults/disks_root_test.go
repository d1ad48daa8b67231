//go:build root

package faults

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

func onSmallDisk(t *testing.T, setup string) *harness.Workspace {
	w := harness.New(t)
	w.UseDisk(96*harness.MiB, "mkfs.ext4", "-q", "-m", "0", "-b", "4096")
	w.Sh(harness.Noise + setup)
	w.Mount()
	return w
}

func TestOnAFullDiskDeletingRollbackAndGCStillWork(t *testing.T) {
	w := onSmallDisk(t, `mkdir src; for i in $(seq 200); do noise src/$i 8; done; noise edited 64; noise large 20480`)
	w.Tolerate("ERROR") // a write that finds the disk full
	before, mark, p := w.Manifest(), w.Mark(), w.Worker()
	w.Sh(`echo new > edited`)
	w.FillDisk()

	p.Refused(unix.ENOSPC, worker.Op{Kind: worker.Truncate, Path: "large"})
	w.Sh(`rm -r src`)
	w.RoundTrip(mark, before)
	w.ExpectConsistent()

	w.Sh(`rm large`)
	w.Collect("--force", "--max-size", "1MB")
	w.Sh(harness.Noise + `noise edited 4096`)
	w.ExpectConsistent()
}

func TestOnAFullDiskEachWayOutWorksAsTheFirstStep(t *testing.T) {
	for name, step := range map[string]func(*harness.Workspace, harness.ID){
		"unmount":  func(w *harness.Workspace, _ harness.ID) { w.Unmount(); w.Mount() },
		"crash":    func(w *harness.Workspace, _ harness.ID) { w.Kill(); w.FillDisk(); w.Mount() },
		"mount":    func(w *harness.Workspace, _ harness.ID) { w.Unmount(); w.FillDisk(); w.Mount() },
		"gc":       func(w *harness.Workspace, _ harness.ID) { w.Collect() },
		"rollback": func(w *harness.Workspace, mark harness.ID) { w.Rollback(mark, "edited") },
	} {
		t.Run(name, func(t *testing.T) {
			w := onSmallDisk(t, `noise edited 64; noise deleted 64`)
			before, mark := w.Manifest(), w.Mark()
			w.Sh(`echo new > edited; rm deleted`)
			filler := w.FillDisk()

			step(w, mark)
			w.Check(os.Remove(filler))
			w.Sh(`echo new > added`)
			w.RoundTrip(mark, before)
			w.ExpectConsistent()
		})
	}
}

func TestWhatCannotFitOnTheDiskChangesNothingAndTakesNoRoom(t *testing.T) {
	w := onSmallDisk(t, `noise emptied 20480; noise large 20480`)
	w.Tolerate("ERROR")
	before, mark, p := w.Manifest(), w.Mark(), w.Worker()
	w.Sh(`: > emptied; echo new > added`)
	filler := w.FillDisk()
	info, err := os.Stat(filler)
	w.Check(err)
	w.Check(os.Truncate(filler, info.Size()-5*harness.MiB))
	after, free := w.Manifest(), w.Free()

	p.Refused(unix.ENOSPC, worker.Op{Kind: worker.Truncate, Path: "large"})
	harness.FailsNaming(t, w.Try("rollback", mark.String(), "--dry-run"), "space")
	if o := w.Try("rollback", mark.String()); o.Code != 1 || !strings.Contains(o.Stderr, "nothing was changed") {
		t.Error(o)
	}
	w.Expect("after the refusals", after)
	if now := w.Free(); now < free-64*harness.KiB || now > free+64*harness.KiB {
		t.Errorf("the disk had %d bytes free, and has %d", free, now)
	}

	w.Check(os.Remove(filler))
	w.Rollback(mark)
	w.Expect("with room", before)
}

func TestALargeOverwriteSharesExtentsWhereThereAreReflinks(t *testing.T) {
	for _, mkfs := range []string{"mkfs.btrfs", "mkfs.xfs"} {
		t.Run(mkfs, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.UseDisk(512*harness.MiB, mkfs, "-q")
			// A second user of the old extents keeps them, so that a copy of them would show.
			w.Sh(harness.Noise + `noise emptied 12288; echo an odd end >> emptied; noise overwritten 4096; cp --reflink=always emptied overwritten ..`)
			w.Configure("baseline.max_file_size", "1MiB")
			beneath := w.MountOver()
			before, mark := w.Manifest(), w.Mark()
			if b := w.AwaitBaseline(); b.Named() != "" || b.Size > harness.MiB {
				t.Errorf("the baseline is %+v", b)
			}
			beneath.Sh(`printf new 1<> overwritten; rm emptied`)
			w.Rollback(mark)
			w.Expect("from the baseline's clones", before)

			mark, free := w.Mark(), w.Free()

			w.Sh(`echo new > emptied; dd if=/dev/urandom of=overwritten bs=300000 seek=1 count=7 conv=notrunc status=none`)
			if used := free - w.Free(); used > 6*harness.MiB {
				t.Errorf("saving 14 MiB took %d bytes", used)
			}
			w.ExpectConsistent()
			w.RoundTrip(mark, before)

			w.Sh(`echo newer | tee emptied overwritten`)
			if c := w.Collect(); c.Packed == 0 {
				t.Errorf("%+v", c)
			}
			w.ExpectConsistent()
			w.RoundTrip(mark, before)
		})
	}
}

func TestWithNoInodesLeftEachWayOutWorksAsTheFirstStep(t *testing.T) {
	for name, step := range map[string]func(*harness.Workspace, harness.ID){
		"delete":   func(w *harness.Workspace, _ harness.ID) { w.Unmount(); w.Mount(); w.UseUpInodes(); w.Sh(`rm edited`) },
		"crash":    func(w *harness.Workspace, _ harness.ID) { w.Kill(); w.UseUpInodes(); w.Mount() },
		"mount":    func(w *harness.Workspace, _ harness.ID) { w.Unmount(); w.UseUpInodes(); w.Mount() },
		"gc":       func(w *harness.Workspace, _ harness.ID) { w.Collect("--force", "--max-snapshots", "3") },
		"undo":     func(w *harness.Workspace, _ harness.ID) { w.Undo() },
		"rollback": func(*harness.Workspace, harness.ID) {},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.UseDisk(96*harness.MiB, "mkfs.ext4", "-q", "-N", "512")
			w.Tolerate("ERROR")
			w.Sh(`echo old > edited; for i in $(seq 20); do mkdir -p src/$i; echo $i > src/$i/file; done`)
			w.Mount()
			w.Mark()
			w.Mark()
			before, mark := w.Manifest(), w.Mark()
			w.Sh(`echo new > edited; rm -r src`)
			w.UseUpInodes()

			w.Sh(`if touch added 2> ../../said; then exit 1; fi; grep -q "No space" ../../said`)
			step(w, mark)
			w.UseUpInodes()
			w.Rollback(mark)
			w.Same("after the rollback", before.WithoutTimes(), w.Manifest().WithoutTimes())
			w.ExpectConsistent()
		})
	}
}

func TestGCFreesTheInodesOfDeletedFiles(t *testing.T) {
	w := harness.New(t)
	w.UseDisk(96*harness.MiB, "mkfs.ext4", "-q", "-N", "512")
	w.Tolerate("ERROR")
	w.Mount()
	w.Sh(`i=0; while echo $i > $i; do i=$((i + 1)); done 2> /dev/null`)
	w.Mark()
	w.Sh(`rm [0-9]*`)
	w.Collect("--force", "--max-size", "1")
	if !harness.Soon(func() bool { return w.Start(w.Dir, "sh", "-ec", `touch $(seq 200)`).Wait().Code == 0 }) {
		t.Error("there still are no inodes")
	}
	w.ExpectConsistent()
}
