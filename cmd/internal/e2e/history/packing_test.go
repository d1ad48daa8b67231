package history

import (
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

func TestAppendsToALargeLogAddKilobytes(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Noise + `noise log 10240`)
	w.Mount()
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`for i in $(seq 100); do setsid -w sh -c 'for i in 0 1 2 3 4 5 6 7 8 9; do echo line $i >> log; done'; done`)

	if room := w.Space(); room.Last < 100 || room.Size > 100*harness.KiB {
		t.Errorf("history is %+v", room)
	}
	w.RoundTrip(mark, before)
}

func TestRewritesWithTheSameBytesCostOneCopyAfterGC(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Noise + `noise file 5120; cp file ../same`)
	w.Mount()
	before, mark := w.Manifest(), w.Mark()
	for range 10 {
		w.Sh(`cat ../same > file`)
		w.Sh(`cp ../same tmp; mv tmp file`)
	}
	w.Sh(`echo last > file`)

	c := w.Collect()
	w.Unmount()
	if size := total(storeUsage(w)); c.After > 6*harness.MiB || size > 6*harness.MiB {
		t.Errorf("%+v, and the store takes %d bytes", c, size)
	}
	w.ExpectConsistent()
	w.RoundTrip(mark, before)
}

func TestOverwrittenAndDeletedBytesAreStoredOnce(t *testing.T) {
	w := harness.MountedWith(t, harness.Noise+`noise file 5120; cp file ../same`)
	w.Sh(`cat ../same > file`)
	w.Sh(`rm file`)
	c := w.Collect()
	w.Unmount()
	if size := total(storeUsage(w)); c.Packed < 2 || c.After > 6*harness.MiB || size > 6*harness.MiB {
		t.Errorf("%+v, and the store takes %d bytes", c, size)
	}
}

func TestPackedPreImagesComeBackExactly(t *testing.T) {
	harness.MountedAndNot(t, func(t *testing.T, w *harness.Workspace, maybeUnmount func()) {
		w.Sh(`mkdir dir; seq 400000 | tee large rewritten > poked; : > empty; for f in one tagged tool locked dir/file; do seq 9000 > $f; done
			ln one dir/two; ln -s large link; mkfifo fifo; chmod 4750 tool; chmod 400 locked; touch -d 2001-01-01 dir/file`)
		w.Check(unix.Setxattr(w.Path("tagged"), "user.tag", []byte("value"), 0))
		harness.WriteSparse(w, "holey", 16*harness.MiB, 2*harness.Block, 0, 3*harness.MiB, 9*harness.MiB)
		holes := dataRanges(w, "holey")
		w.Mount()
		before, mark := w.Manifest(), w.Mark()
		w.Sh(poke + `echo new > rewritten; poke poked 70000; poke holey 5000000; poke one 0`)
		middle, later := w.Manifest(), w.Mark()
		w.Sh(`rm -rf dir large poked empty one tagged tool locked link fifo holey`)
		maybeUnmount()

		// The kernel lets go of deleted files in its own time.
		if !harness.Soon(func() bool { return w.Collect().After < 2*harness.MiB }) {
			t.Fatalf("history is %+v", w.Space("--usage"))
		}
		if c := w.Collect(); c.Packed != 0 {
			t.Errorf("gc packs again: %+v", c)
		}
		w.ExpectConsistent()
		w.RoundTrip(mark, before)
		if got := dataRanges(w, "holey"); !slices.Equal(got, holes) {
			t.Errorf("the sparse file has data at %v, want %v", got, holes)
		}
		w.Collect()
		w.RoundTrip(later, middle)
		w.ExpectConsistent()
	})
}

func TestADeletedFileThatIsOpenOutlastsPackingAndPruning(t *testing.T) {
	w := harness.New(t)
	w.Write("file", "old")
	w.Mount()
	before, mark, p := w.Manifest(), w.Mark(), w.Worker()
	reads := func(want string) {
		t.Helper()
		if got := p.Must(worker.Op{Kind: worker.Sync, Slot: 1}, worker.Op{Kind: worker.Read, Slot: 1}); got != want {
			t.Errorf("the descriptor reads %q, want %q", got, want)
		}
	}
	unlink := worker.Op{Kind: worker.Unlink, Path: "file"}
	p.Must(harness.Hold("file", unix.O_RDWR), unlink)

	w.Collect()
	p.Must(worker.Op{Kind: worker.Write, Slot: 1, Data: []byte("newer")})
	w.Collect()
	reads("newer")
	w.ExpectConsistent()
	w.Rollback(mark)
	w.Expect("after the rollback", before)

	p.Must(unlink)
	w.Collect("--force", "--max-size", "1")
	p.Must(worker.Op{Kind: worker.Write, Slot: 1, Off: 3, Data: []byte("est")})
	reads("oldest")
	w.ExpectConsistent()
}

func TestADeletedFileWrittenToBeforeItIsPackedComesBackAsItWas(t *testing.T) {
	w := harness.New(t)
	w.Sh(`seq 90000 > file`)
	w.Mount()
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`exec 3<> file; rm file; echo late >&3`)
	w.Unmount()

	if c := w.Collect(); c.After > c.Before/2 {
		t.Errorf("%+v", c)
	}
	w.ExpectConsistent()
	w.RoundTrip(mark, before)
}

func TestKillingTheDaemonDuringGCLosesNothing(t *testing.T) {
	w := harness.New(t)
	w.Sh(`mkdir dir; for i in $(seq 150); do seq $i 9000 > dir/$i; done; seq 300000 > large`)
	w.Mount()
	before, mark := w.Manifest(), w.Mark()
	for _, delay := range []time.Duration{30, 60, 120, 240} {
		w.Sh(`rm -r dir; echo new > large`)
		gc := w.Spawn("gc")
		time.Sleep(delay * time.Millisecond)
		w.Kill()
		gc.Wait()
		w.Mount()
		w.ExpectConsistent()
		w.RollbackNaming(mark, "", "")
		w.Expect("after the rollback", before)
	}
}
