package history

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

func TestACommandAndItsChildrenAreOneSnapshot(t *testing.T) {
	w := harness.New(t)
	w.Sh(`mkdir src; for i in 1 2 3; do echo $i > src/$i; done; echo old > kept; echo old > moved`)
	w.Mount()
	before, mark := w.Manifest(), w.Mark()

	w.Sh(`rm src/1; rm src/2 src/3; echo new > kept; touch made; mv moved src/moved`)
	w.Mark()

	log := w.Log(mark)
	if len(log) != 2 || log[1].Kind != "mark" {
		t.Fatalf("log is %+v, want the command and a mark", log)
	}
	got := log[0]
	want := harness.Snapshot{ID: got.ID, Kind: "command", Session: got.Session, Command: got.Command, Created: 1, Modified: 1, Deleted: 3, Renamed: 1}
	if got != want || !strings.Contains(got.Command, "rm src/1") {
		t.Errorf("the snapshot is %+v, want %+v with the script as its command", got, want)
	}
	w.RoundTrip(got.ID, before)
}

// A shell without job control keeps all its children in one process group.
func TestChildrenOfAShellOlderThanTheMountAreCommandsOfTheirOwn(t *testing.T) {
	w := harness.New(t)
	w.Check(unix.Mkfifo(w.Outside("go"), 0o600))
	shell := w.Start(w.Scratch, "sh", "-ec", `read -r _ < go; touch project/first; mkdir project/second; true`)
	time.Sleep(50 * time.Millisecond) // start times are counted in 10 ms ticks
	w.Mount()
	mark := w.Mark()

	w.ShIn(w.Scratch, `echo > go`)
	if o := shell.Wait(); o.Code != 0 {
		t.Fatal(o)
	}
	log := w.Log(mark)
	if len(log) != 2 || !strings.HasPrefix(log[0].Command, "touch") || !strings.HasPrefix(log[1].Command, "mkdir") {
		t.Errorf("log is %+v, want touch and mkdir", log)
	}
}

// So does a script that was left running in the background, whose group has lost its leader.
func TestChildrenOfAnOrphanedShellAreCommandsOfTheirOwn(t *testing.T) {
	w := harness.New(t)
	leader := exec.Command("sh", "-c", `exec 3<&0; (read -r _ <&3 && touch project/first && mkdir project/second; : >done) &`)
	start, release, err := os.Pipe()
	w.Check(err)
	defer release.Close()
	leader.Dir, leader.Env, leader.Stdin, leader.SysProcAttr = w.Scratch, w.Env, start, &syscall.SysProcAttr{Setpgid: true}
	w.Check(errors.Join(leader.Run(), start.Close()))
	time.Sleep(50 * time.Millisecond) // start times are counted in 10 ms ticks
	w.Mount()
	mark := w.Mark()

	time.Sleep(50 * time.Millisecond)
	_, err = release.WriteString("\n")
	w.Check(err)
	if !harness.Soon(func() bool { return unix.Access(w.Outside("done"), unix.F_OK) == nil }) {
		t.Fatal("the script did not end")
	}
	if log := w.Log(mark); len(log) != 2 {
		t.Errorf("log is %+v, want touch and mkdir", log)
	}
}

func TestAPauseCutsALongLivedCommand(t *testing.T) {
	w := harness.New(t)
	w.Write("file", "0")
	w.Mount()
	mark, editor := w.Mark(), w.Worker()
	editor.Must(worker.Op{Kind: worker.Open, Path: "file", Flags: unix.O_RDWR, Slot: 1})

	editor.Must(worker.Op{Kind: worker.Write, Slot: 1, Data: []byte("1")})
	time.Sleep(pause + pause/4)
	editor.Must(worker.Op{Kind: worker.Write, Slot: 1, Data: []byte("2")})

	log := w.Log(mark)
	if len(log) != 2 || log[0].Open {
		t.Fatalf("log is %+v, want two snapshots, the first of them closed", log)
	}
	w.Rollback(log[1].ID)
	w.Holds("file", "1")
	w.Rollback(log[0].ID)
	w.Holds("file", "0")
}

// A block is saved once per epoch, so each snapshot that begins must end the
// epoch of a writer that has nothing to do with it.
func TestASteadyWriterHidesNothingFromSnapshotsThatBeginMeanwhile(t *testing.T) {
	stamped := func(n uint64) []byte { return bytes.Repeat(binary.BigEndian.AppendUint64(nil, n), harness.Block/8) }
	w := harness.New(t)
	w.Check(os.WriteFile(w.Path("counter"), stamped(0), 0o644))
	w.Mount()
	writer := w.Worker()
	writer.Must(worker.Op{Kind: worker.Open, Path: "counter", Flags: unix.O_RDWR, Slot: 1})

	var acknowledged atomic.Uint64
	var stopped atomic.Bool
	var wg sync.WaitGroup
	stop := func() { stopped.Store(true); wg.Wait() }
	defer stop()
	wg.Go(func() {
		for n := uint64(1); !stopped.Load(); n++ {
			if result := writer.Do(worker.Op{Kind: worker.Write, Slot: 1, Data: stamped(n)}); result.Errno != 0 {
				t.Errorf("write %d: %v", n, result)
				return
			}
			acknowledged.Store(n)
		}
	})

	// A snapshot began somewhere between two counts, with one more write in flight.
	type window struct {
		id        harness.ID
		low, high uint64
	}
	var windows []window
	for i := range 10 {
		win := window{low: acknowledged.Load()}
		if i%2 == 0 {
			win.id = w.Mark()
			win.high = acknowledged.Load() + 1
		} else {
			name := fmt.Sprint("bystander", i)
			w.Sh(": > " + name)
			win.high = acknowledged.Load() + 1
			for _, s := range w.Log(windows[i-1].id) {
				if strings.Contains(s.Command, name) {
					win.id = s.ID
				}
			}
		}
		if win.id == 0 {
			t.Fatalf("bystander %d has no snapshot", i)
		}
		windows = append(windows, win)
		for acknowledged.Load() <= win.high && !t.Failed() {
			time.Sleep(time.Millisecond)
		}
	}
	stop()

	for _, i := range []int{4, 9, 0, 7, 2, 5, 8, 1, 6, 3} {
		win := windows[i]
		w.Rollback(win.id)
		got := []byte(w.Read("counter"))
		if len(got) != harness.Block {
			t.Fatalf("snapshot %d has %d bytes", win.id, len(got))
		}
		if n := binary.BigEndian.Uint64(got); !bytes.Equal(got, stamped(n)) {
			t.Errorf("snapshot %d has a mixture of writes", win.id)
		} else if n < win.low || n > win.high {
			t.Errorf("snapshot %d has write %d, want one from %d to %d", win.id, n, win.low, win.high)
		}
	}
}
