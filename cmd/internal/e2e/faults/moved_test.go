package faults

import (
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

func TestAMovedMountEndsAndLeavesTheOneAtItsOldPath(t *testing.T) {
	for name, end := range map[string]func(*harness.Workspace){
		"unmount": (*harness.Workspace).Unmount,
		"SIGTERM": func(w *harness.Workspace) { w.Signal(unix.SIGTERM) },
		"dead":    func(w *harness.Workspace) { w.Kill(); w.Unmount() },
		"revived": func(w *harness.Workspace) { w.Kill(); w.Mount(); harness.StillCaptures(w); w.Unmount() },
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Tolerate("WARN")
			harness.MountInWork(w)
			successor := harness.MoveAndReplace(w)
			end(w)
			if w.Mounted() || !successor.Mounted() {
				t.Fatalf("the old one is mounted: %v, the new one: %v", w.Mounted(), successor.Mounted())
			}
			w.Holds("file", "old")
			harness.StillCaptures(successor)
		})
	}
}

func TestAMovedMountEndsWithNothingAtItsOldPath(t *testing.T) {
	w := harness.New(t)
	harness.MountInWork(w)
	w.MoveTo("work", "deep/er (deleted)")
	harness.FailsSaying(t, w.Start(w.Scratch, "parallax", "unmount", "work/p").Wait(), "no such file")
	w.Worker()
	harness.FailsSaying(t, w.Try("unmount"), w.Dir+" is in use", "by process")
	w.Unmount()
	w.Mount()
	harness.StillCaptures(w)
}

func TestHistoryCommandsActOnTheMovedProject(t *testing.T) {
	w := harness.New(t)
	harness.MountInWork(w)
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`rm file; echo junk >junk`)
	successor := harness.MoveAndReplace(w)
	untouched, watcher := successor.Manifest(), w.Watch(".")

	if got := w.Status(); got.Workspace != w.Dir || got.PID == successor.Status().PID {
		t.Errorf("status is %+v", got)
	}
	harness.Mentions(t, w.Run("log"), "junk")
	w.Rollback(mark, w.Path("file"), "junk")
	w.Same("after the rollback", before.WithoutTimes(), w.Manifest().WithoutTimes())
	harness.ExpectEvents(t, watcher, "create file", "delete junk")

	successor.Expect("in the new project", untouched)
	if log := successor.Log(0); len(log) > 0 {
		t.Errorf("the new project has the history %+v", log)
	}
}

func TestAMarkFlushesTheMappingsOfAMovedProject(t *testing.T) {
	w := harness.New(t)
	harness.MountInWork(w)
	harness.MoveAndReplace(w)
	p := w.Worker()
	p.Must(worker.Op{Kind: worker.Map, Path: "file"}, worker.Op{Kind: worker.Poke, Data: []byte("map")})
	mark := w.Mark()
	p.Stop()
	w.Sh(`echo wrecked >file`)
	w.Rollback(mark)
	w.Holds("file", "map")
}

func TestAShellStaysInItsMovedProject(t *testing.T) {
	harness.InEachShell(t, "shell-init", func(t *testing.T, w *harness.Workspace, term *harness.Terminal) {
		term.Enter(0, "cd ..")
		harness.MountInWork(w)
		term.Enter(0, "cd work/p")
		successor := harness.MoveAndReplace(w)
		term.Enter(0, "parallax unmount")
		term.Enter(0, "echo here >mine")
		if w.Mounted() || !successor.Mounted() {
			t.Fatalf("the old one is mounted: %v, the new one: %v", w.Mounted(), successor.Mounted())
		}
		w.Holds("mine", "here\n")
	})
}

func TestAProjectThatLostItsStoreIsNotTakenForTheOneAroundIt(t *testing.T) {
	w := harness.New(t)
	inner := w.Another("project/inner")
	inner.Write("src/file", "text")
	inner.Mount()
	inner.Unmount()
	w.Mount()
	mark := w.Mark()
	w.Write("outer", "work")
	w.Unmount()
	inner.Sh(`rm -r .openparallax`)

	harness.FailsSaying(t, inner.Try("rollback", mark.String()), "the store of "+inner.Dir+" has been removed")
	w.Holds("outer", "work")
	harness.Mentions(t, w.ShIn(inner.Path("src"), `exec parallax mount --adopt`), "mounted "+inner.Dir+"\n")
}

// A snapshot of a filesystem passes for its original. So does a copy, once the state has no identity.
func TestACloneOfAMountedProjectDoesNotTakeItsPlace(t *testing.T) {
	w := harness.New(t)
	harness.MountInWork(w)
	w.Unmount()
	w.ShIn(w.Scratch, `cp -a work copy`)
	w.Mount()
	w.ShIn(w.Scratch, `rm state/parallax/stores/*/known.json`)
	clone := w.Another("copy/p")

	harness.FailsSaying(t, clone.Try("mount"), "--adopt")
	clone.Mount("--adopt")
	harness.StillCaptures(clone)
	harness.StillCaptures(w)
	clone.Unmount()
	if !w.Mounted() {
		t.Error("the original was unmounted")
	}
}
