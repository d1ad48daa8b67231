package fs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

func TestAppendsFromBothSidesAllSurvive(t *testing.T) {
	for name, script := range map[string]string{
		"in turn": `for i in $(seq 50); do echo a >>log; echo b >>"$ABOVE/log"; done`,
		"at once": `for i in $(seq 50); do echo a >>log; done & for i in $(seq 50); do echo b >>"$ABOVE/log"; done; wait`,
		"kept open": `exec 3>>log 4>>"$ABOVE/log"
			for i in $(seq 50); do echo b >&4; echo a >&3; done`,
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Write("log", "")
			beneath := w.MountOver()
			beneath.Sh("ABOVE='" + w.Dir + "'\n" + script)
			got := beneath.Sh("cat log")
			if strings.Count(got, "a\n") != 50 || strings.Count(got, "b\n") != 50 || len(got) != 200 {
				t.Fatalf("the log has %q", got)
			}
			if !harness.Soon(func() bool { return w.Read("log") == got }) {
				t.Errorf("the mount shows %q", w.Read("log"))
			}
		})
	}
}

// namesHolder fails the test unless a command failed, and was told who holds the file.
func namesHolder(t *testing.T, o harness.Outcome, holders ...int) {
	t.Helper()
	named := func(pid int) bool { return strings.Contains(o.Stderr, fmt.Sprintf("by process %d (", pid)) }
	if o.Code == 0 || !slices.ContainsFunc(holders, named) {
		t.Errorf("want a refusal that names a process of %d, got %v", holders, o)
	}
}

var waysToHold = map[string][]worker.Op{
	"flock":   {harness.Hold("busy", unix.O_RDONLY), {Kind: worker.Flock, Slot: 1, Flags: unix.LOCK_EX}},
	"fcntl":   {harness.Hold("busy", unix.O_RDWR), {Kind: worker.Lock, Slot: 1, Flags: unix.F_WRLCK, Len: 1}},
	"mapped":  {{Kind: worker.Map, Path: "busy"}},
	"writing": {harness.Hold("busy", unix.O_WRONLY)},
}

func TestAFileHeldBeneathIsNotDamagedThroughTheMount(t *testing.T) {
	for name, use := range waysToHold {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Sh(`echo precious > busy; echo other > other`)
			beneath := w.MountOver()
			beneath.Must(use...)
			attempts := []string{`echo new > busy`, `echo new 1<> busy`, `truncate -s 2 busy`, `cp other busy`, `fallocate -p -l 4 busy`}
			if name != "writing" { // which goes on in a file that has lost its name, as on any filesystem
				attempts = append(attempts, `rm busy`, `mv busy aside`, `mv other busy`)
			}
			for _, attempt := range attempts {
				namesHolder(t, w.Start(w.Dir, "sh", "-c", attempt).Wait(), beneath.PID)
			}
			w.Worker().Do(worker.Op{Kind: worker.Store, Path: "busy", Data: []byte("new"), Flags: unix.MS_SYNC})
			if got := beneath.Sh("cat busy"); got != "precious\n" {
				t.Fatalf("the file has %q", got)
			}
			if status := w.Try("status").Stdout; !strings.Contains(status, fmt.Sprintf("by process %d (", beneath.PID)) {
				t.Errorf("status does not name the holder:\n%s", status)
			}

			if !harness.Soon(func() bool { return w.Read("busy") == "precious\n" }) { // the refused page is dropped in the background
				t.Fatalf("the mount shows %q", w.Read("busy"))
			}
			w.Sh(`chmod 600 busy; echo more >> busy; echo new > other`)
			w.Holds("busy", "precious\nmore\n")
			beneath.Stop()
			w.Sh(`echo new > busy; rm busy`)
		})
	}
}

func TestAReaderBeneathStopsNothing(t *testing.T) {
	w := harness.New(t)
	w.Write("busy", "old")
	beneath := w.MountOver()
	beneath.Must(harness.Hold("busy", unix.O_RDONLY))
	w.Sh(`echo new > busy; echo NE 1<> busy; mv busy aside; rm aside`)
}

// Nobody is in the project when it is mounted: the holder comes by a hard link.
func TestAHolderThatCameByAnotherWayIsFound(t *testing.T) {
	w := harness.New(t)
	w.Write("busy", "precious")
	w.Check(os.Link(w.Path("busy"), filepath.Join(w.Plain, "busy")))
	w.Mount()
	holder := w.WorkerIn(w.Plain)
	holder.Must(waysToHold["mapped"]...)
	namesHolder(t, w.Start(w.Dir, "sh", "-c", `echo new > busy`).Wait(), holder.PID)
	w.Holds("busy", "precious")
}

func TestALockBeneathKeepsOutWhoeverTakesItThroughTheMount(t *testing.T) {
	for _, locked := range []string{"data/LOCK", "data"} {
		t.Run(locked, func(t *testing.T) {
			w := harness.New(t)
			w.Sh(`mkdir data; touch data/LOCK; echo 1 > data/count`)
			beneath := w.MountOver()
			beneath.Must(harness.Hold(locked, unix.O_RDONLY), worker.Op{Kind: worker.Flock, Slot: 1, Flags: unix.LOCK_EX})
			for _, attempt := range []string{`echo 2 > data/count`, `echo 2 >> data/count`, `rm data/count`, `touch data/new`} {
				namesHolder(t, w.Start(w.Dir, "flock", locked, "-c", attempt).Wait(), beneath.PID)
			}
			w.Holds("data/count", "1\n")

			beneath.Must(worker.Op{Kind: worker.Flock, Slot: 1, Flags: unix.LOCK_SH})
			w.Sh(`flock --shared ` + locked + ` touch data/new`)
			beneath.Must(worker.Op{Kind: worker.Flock, Slot: 1, Flags: unix.LOCK_UN})
			w.Sh(`flock ` + locked + ` -c 'echo 2 > data/count'`)
		})
	}
}

func TestALockThroughTheMountHoldsBeneathUntilItIsLetGo(t *testing.T) {
	w := harness.New(t)
	w.Write("busy", "old")
	beneath, above := w.MountOver(), w.Worker()
	above.Must(waysToHold["flock"]...)
	above.Must(worker.Op{Kind: worker.Mkdir, Path: "work", Mode: 0o755})
	take := worker.Op{Kind: worker.Flock, Slot: 1, Flags: unix.LOCK_EX}
	beneath.Must(harness.Hold("busy", unix.O_RDONLY))
	beneath.Refused(unix.EWOULDBLOCK, take)
	above.Stop()
	if !harness.Soon(func() bool { return beneath.Do(take).Errno == 0 }) {
		t.Error("the lock has outlived its holder")
	}
}

// Both hold the lock for a while, as it is mirrored only with the first change.
func TestALockHolderDoesNotPutBackWhatWasOverwrittenBeneath(t *testing.T) {
	t.Run("in place", func(t *testing.T) { raiseFromBothSides(t, `> count`) })
	t.Run("by a rename", func(t *testing.T) { raiseFromBothSides(t, `> new; exec mv new count`) })
}

func raiseFromBothSides(t *testing.T, save string) {
	w := harness.New(t)
	w.Sh(`touch lock; echo 0 > count`)
	beneath := w.MountOver()
	read, written := filepath.Join(w.Plain, "read"), filepath.Join(w.Plain, "written")
	increment := `read v < count; sleep 0.1; touch "$0"; until [ -e "$1" ]; do sleep 0.02; done; echo $((v+1)) ` + save
	above := w.Start(w.Dir, "flock", "lock", "sh", "-c", increment, read, written)
	if !harness.Soon(func() bool { _, err := os.Stat(read); return err == nil }) {
		t.Fatal("the count is not read")
	}
	beneath.Sh(`flock lock -c 'echo 5 ` + save + `'`)
	w.Check(os.WriteFile(written, nil, 0o644))
	if o := above.Wait(); o.Code == 0 || !strings.Contains(o.Stderr, `"count" has just been written`) {
		t.Errorf("want a refusal, got %v", o)
	}
	if !harness.Soon(func() bool { return w.Read("count") == "5\n" }) {
		t.Fatalf("the mount shows %q", w.Read("count"))
	}

	w.Sh(`flock lock -c 'read v < count; echo $((v+1)) > count'`)
	w.Holds("count", "6\n")
	beneath.Sh(`echo 7 > count`)
	w.Sh(`flock lock -c 'echo 8 ` + save + `'`) // it began later, and has read nothing
}

func TestRollbackNamesAHolderOfTheCoveredFile(t *testing.T) {
	w := harness.New(t)
	w.Write("busy", "old")
	beneath := w.MountOver()
	mark := w.Mark()
	w.Sh(`echo new > busy`)
	beneath.Must(waysToHold["fcntl"]...)
	namesHolder(t, w.Try("rollback", mark.String()), beneath.PID)
	w.Holds("busy", "new\n")
}

func TestAStoreToAMappingBeneathShowsOnceItIsUnmapped(t *testing.T) {
	w := harness.New(t)
	w.Write("busy", "old")
	beneath := w.MountOver()
	beneath.Must(waysToHold["mapped"]...)
	w.Holds("busy", "old")
	beneath.Must(worker.Op{Kind: worker.Poke, Data: []byte("new")})
	beneath.Stop()
	if !harness.Soon(func() bool { return w.Read("busy") == "new" }) {
		t.Error("the mount shows the old bytes, for the next writer to put back")
	}
}
