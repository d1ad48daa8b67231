package faults

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

var stateLosses = map[string]string{
	"all":        `rm -r state`,
	"trashed":    `mv state trash`,
	"contents":   `rm state/parallax/stores/*/*`,
	"socket":     `rm state/parallax/stores/*/api.sock`,
	"token":      `rm state/parallax/stores/*/owner.token`,
	"key":        `rm state/parallax/stores/*/audit.key`,
	"checkpoint": `rm state/parallax/stores/*/audit.checkpoint`,
}

func TestCommandsWorkAfterTheStateDirectoryWasDeleted(t *testing.T) {
	for name, loss := range stateLosses {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			harness.MountInWork(w)
			before, mark := w.Manifest(), w.Mark()
			w.ShIn(w.Scratch, loss)
			w.Verify()
			w.Sh(`rm file`)
			w.RoundTrip(mark, before)
			if repairs := w.Audited("state.repaired"); len(repairs) != 1 {
				t.Errorf("the audit log has the repairs %q", repairs)
			}
			w.Unmount()
			w.Mount() // without --adopt
			w.ExpectConsistent()
		})
	}
}

func TestAMountEndsInGoodOrderAfterTheStateDirectoryWasDeleted(t *testing.T) {
	for name, end := range map[string]func(*harness.Workspace){
		"unmount": (*harness.Workspace).Unmount,
		"SIGTERM": func(w *harness.Workspace) { w.Signal(unix.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			harness.MountInWork(w)
			before, mark := w.Manifest(), w.Mark()
			w.Check(os.RemoveAll(w.Outside("state")))
			w.Sh(`rm file`)
			end(w)
			harness.Mentions(t, w.Run("audit"), "state.repaired", "audit.key", "unmount")
			w.Rollback(mark)
			w.Expect("after the rollback", before)
		})
	}
}

func TestDeletingTheStateDirectoryHidesNoEditOfTheAuditLog(t *testing.T) {
	w := harness.New(t)
	beneath := w.MountOver()
	w.Mark()
	w.Verify()
	w.Check(os.RemoveAll(w.Outside("state")))
	beneath.Sh(`sed '$d' .openparallax/audit.jsonl >` + w.Outside("cut") + `; cat ` + w.Outside("cut") + ` >.openparallax/audit.jsonl`)
	harness.FailsSaying(t, w.Try("audit", "--verify"), "chain is broken")
	w.SkipVerify()
}

func TestAStateDirectoryThatMovedWithTheProjectIsNotMadeAgainAtItsOldPath(t *testing.T) {
	w := harness.New(t)
	w.Env = append(w.Env, "XDG_STATE_HOME="+w.Outside("work/state"))
	harness.MountInWork(w)
	w.MoveTo("work", "work.old")
	w.Env = append(w.Env, "XDG_STATE_HOME="+w.Outside("work.old/state"))
	w.ShIn(w.Scratch, `rm work.old/state/parallax/stores/*/api.sock`)
	harness.StillCaptures(w)
	w.Unmount()
	w.ShIn(w.Scratch, `test ! -e work`)
}

func TestUnmountNeedsNoWayToTheDaemon(t *testing.T) {
	for name, cutOff := range map[string]func(*harness.Workspace){
		"another state directory": func(w *harness.Workspace) { w.Env = append(w.Env, "XDG_STATE_HOME="+w.Outside("other")) },
		"no place for one":        func(w *harness.Workspace) { w.ShIn(w.Scratch, `rm -r state; touch state`) },
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			harness.MountInWork(w)
			before, mark := w.Manifest(), w.Mark()
			w.Sh(`rm file`)
			w.Worker()
			cutOff(w)
			harness.FailsSaying(t, w.Try("log"), "its daemon is not at", "parallax unmount")
			harness.FailsSaying(t, w.Try("unmount"), "is in use", "by process")
			w.Unmount()

			w.Env = append(w.Env, "XDG_STATE_HOME="+w.Outside("third"))
			w.Mount("--adopt")
			w.Rollback(mark)
			w.Expect("after the rollback", before)
		})
	}
}

func TestUnmountDoesNotWaitForAStoppedDaemon(t *testing.T) {
	for name, loss := range map[string]string{"with its socket": `true`, "without": `rm -r state`} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			harness.MountInWork(w)
			resume := w.Suspend()
			w.ShIn(w.Scratch, loss)
			o := w.Start(w.Scratch, "parallax", "unmount", w.Dir).Wait()
			resume()
			if o.Code != 0 || w.Mounted() || !strings.Contains(o.Stderr, "does not answer") {
				t.Fatal(o)
			}
			if !harness.Soon(func() bool { return harness.StoreIsFree(w.Dir) }) {
				t.Fatal("the daemon outlived its mount")
			}
			harness.Mentions(t, w.Run("audit", "--type", "unmount"), "unmounted by another program")
		})
	}
}
