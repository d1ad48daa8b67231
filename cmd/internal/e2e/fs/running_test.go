package fs

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

func TestAnOpenDescriptorHasTheRestoredSizeAndBytes(t *testing.T) {
	old := strings.Repeat("old ", 3*harness.Block)
	for name, script := range map[string]string{
		"shorter": `echo new > file`, "longer": `seq 50000 > file`, "deleted": `echo new > file; rm file`,
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Write("file", old)
			w.Mount()
			mark := w.Mark()
			file, err := os.OpenFile(w.Path("file"), os.O_RDWR|os.O_APPEND, 0)
			w.Check(err)
			defer file.Close()
			// No stat comes first, which would refresh the size.
			read := func() string {
				buf := make([]byte, harness.MiB)
				n, err := unix.Pread(int(file.Fd()), buf, 0)
				w.Check(err)
				return string(buf[:n])
			}
			w.Sh(script)
			if read() == old {
				t.Fatal("the descriptor misses the change")
			}

			w.Rollback(mark)
			if got := read(); got != old {
				t.Errorf("the descriptor reads %d bytes, %.20q", len(got), got)
			}
			_, err = file.WriteString("end")
			w.Check(err)
			if end, err := file.Seek(0, unix.SEEK_END); err != nil || int(end) != len(old)+3 {
				t.Errorf("the end is at %d (%v)", end, err)
			}
			w.Holds("file", old+"end")
		})
	}
}

func TestAProcessInAFolderThatMovesBackHasItsOldPath(t *testing.T) {
	goingBackBothWays(t, func(t *testing.T, w *harness.Workspace, back func(harness.ID)) {
		w.Sh(`mkdir -p src/deep other`)
		w.Mount()
		mark, p := w.Mark(), w.WorkerIn(w.Path("src/deep"))
		w.Sh(`mv src other/moved`)

		back(mark)
		if cwd, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", p.PID)); err != nil || cwd != w.Path("src/deep") {
			t.Errorf("the process is in %q (%v)", cwd, err)
		}
		p.Must(worker.Op{Kind: worker.Open, Path: "../file", Flags: unix.O_CREAT | unix.O_WRONLY, Mode: 0o644, Data: []byte("text")})
		w.Holds("src/file", "text")
	})
}

func TestARunningProgramIsReplacedAndNotPatched(t *testing.T) {
	w := harness.New(t)
	w.Sh(`printf '#!/bin/sh\necho old\n' > tool; chmod +x tool`)
	w.Mount()
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`cat /bin/sh > tool`)
	program := w.Read("tool")
	p := w.Start(w.Dir, "./tool", "-c", `echo $$ > ../pid; until [ -e ../go ]; do sleep 0.02; done; echo survived`)
	var pid []byte
	if !harness.Soon(func() bool { pid, _ = os.ReadFile(w.Outside("pid")); return len(pid) > 0 }) {
		t.Fatal("the program has not started")
	}

	undo := w.Rollback(mark).ID
	w.Expect("after the rollback", before)
	if image, err := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/exe"); err != nil || string(image) != program {
		t.Errorf("the running program has changed, to %d bytes (%v)", len(image), err)
	}
	w.Sh(`touch ../go`)
	if o := p.Wait(); o.Stdout != "survived\n" {
		t.Error(o)
	}
	w.Rollback(undo)
	w.Holds("tool", program)
}

func TestTerminatingABusyMountKeepsDirtyMappedPages(t *testing.T) {
	w := harness.New(t)
	w.Write("file", "old")
	w.Mount()
	mark, p := w.Mark(), w.Worker()
	p.Must(worker.Op{Kind: worker.Map, Path: "file"}, worker.Op{Kind: worker.Poke, Data: []byte("new")})

	w.Signal(unix.SIGTERM)
	if state := w.Status().State; state != "dead" {
		t.Errorf("the workspace is %s", state)
	}
	p.Stop()
	w.Mount()
	w.Holds("file", "new")
	w.RollbackNaming(mark, "", "")
	w.Holds("file", "old")
}

// The writer appends 1, 2, 3 and so on to a log, and then puts the same number over a whole block.
func TestAWriterThatGoesOnDuringRollbacksLeavesWhatHistoryExplains(t *testing.T) {
	w := harness.New(t)
	filled := func(n int) string { return strings.Repeat(fmt.Sprintf("%8d", n), harness.Block/8) }
	w.Write("log", "")
	w.Write("block", filled(0))
	w.Mount()
	mark, p := w.Mark(), w.Worker()
	p.Must(harness.Hold("log", unix.O_WRONLY|unix.O_APPEND))

	var written atomic.Int64
	var stop atomic.Bool
	done := make(chan struct{})
	go func() {
		defer close(done)
		for n := 1; !stop.Load(); n++ {
			if p.Do(worker.Op{Kind: worker.Append, Slot: 1, Data: fmt.Appendln(nil, n)}).Errno != 0 ||
				p.Do(worker.Op{Kind: worker.Write, Path: "block", Data: []byte(filled(n))}).Errno != 0 {
				t.Errorf("write %d failed", n)
				return
			}
			written.Store(int64(n))
		}
	}()
	halt := func() { stop.Store(true); <-done }
	defer halt()
	goOn := func() {
		if from := written.Load(); !harness.Soon(func() bool { return written.Load() > from+10 }) {
			t.Fatal("the writer is stuck")
		}
	}
	var rollbacks []harness.ID
	for range 4 {
		goOn()
		rollbacks = append(rollbacks, w.RollbackNaming(mark, "", "").ID)
	}
	goOn()
	halt()
	p.Stop()

	// Each rollback took away one stretch of the log. Together, they have every line once.
	next := 1
	for _, id := range append(rollbacks, w.Mark()) {
		w.RollbackNaming(id, "", "")
		for line := range strings.Lines(w.Read("log")) {
			if line != strconv.Itoa(next)+"\n" {
				t.Fatalf("before %d, the log has %.40q in place of line %d", id, line, next)
			}
			next++
		}
		if got := w.Read("block"); got != filled(next-1) && got != filled(next-2) {
			t.Errorf("before %d, the log ends with %d and the block has %.16q", id, next-1, got)
		}
	}
	if int64(next-1) != written.Load() {
		t.Errorf("history has %d of %d lines", next-1, written.Load())
	}
	for _, id := range rollbacks {
		w.RollbackNaming(id+1, "", "")
		w.Holds("log", "")
		w.Holds("block", filled(0))
	}
}
