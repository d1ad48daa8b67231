package e2e

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
	"parallax/ipc"
)

// mountInWork mounts a project with a file as work/p.
func mountInWork(w *harness.Workspace) {
	w.MoveTo("project", "work/p")
	w.Write("file", "old")
	w.Mount()
}

func sandboxedInWork(t *testing.T) sandboxed {
	w := sandboxed{newShielded(t)}
	w.Env = append(w.Env, "PATH="+sessionPath())
	mountInWork(w.Workspace)
	return w
}

// replace moves a project to work.old/p, and mounts another where it was.
func replace(w *harness.Workspace) (successor *harness.Workspace) {
	w.MoveTo("work", "work.old")
	successor = w.Another("work/p")
	successor.Write("file", "new")
	successor.Mount()
	return successor
}

// stillCaptures fails unless a change to the project can be undone.
func stillCaptures(w *harness.Workspace) {
	before := w.Manifest()
	w.Undo(w.Did(`echo wrecked >file`).String())
	w.Same("after an undo", before.WithoutTimes(), w.Manifest().WithoutTimes())
}

func mentions(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func failsSaying(t *testing.T, o harness.Outcome, wanted ...string) {
	t.Helper()
	if o.Code != 1 {
		t.Fatal(o)
	}
	mentions(t, o.Stdout+o.Stderr, wanted...)
}

func TestAMovedMountEndsAndLeavesTheOneAtItsOldPath(t *testing.T) {
	for name, end := range map[string]func(*harness.Workspace){
		"unmount": (*harness.Workspace).Unmount,
		"SIGTERM": func(w *harness.Workspace) { w.Signal(unix.SIGTERM) },
		"dead":    func(w *harness.Workspace) { w.Kill(); w.Unmount() },
		"revived": func(w *harness.Workspace) { w.Kill(); w.Mount(); stillCaptures(w); w.Unmount() },
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Tolerate("WARN")
			mountInWork(w)
			successor := replace(w)
			end(w)
			if w.Mounted() || !successor.Mounted() {
				t.Fatalf("the old one is mounted: %v, the new one: %v", w.Mounted(), successor.Mounted())
			}
			w.Holds("file", "old")
			stillCaptures(successor)
		})
	}
}

func TestAMovedMountEndsWithNothingAtItsOldPath(t *testing.T) {
	w := harness.New(t)
	mountInWork(w)
	w.MoveTo("work", "deep/er (deleted)")
	failsSaying(t, w.Start(w.Scratch, "parallax", "unmount", "work/p").Wait(), "no such file")
	w.Worker()
	failsSaying(t, w.Try("unmount"), w.Dir+" is in use", "by process")
	w.Unmount()
	w.Mount()
	stillCaptures(w)
}

func TestHistoryCommandsActOnTheMovedProject(t *testing.T) {
	w := harness.New(t)
	mountInWork(w)
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`rm file; echo junk >junk`)
	successor := replace(w)
	untouched, watcher := successor.Manifest(), w.Watch(".")

	if got := w.Status(); got.Workspace != w.Dir || got.PID == successor.Status().PID {
		t.Errorf("status is %+v", got)
	}
	mentions(t, w.Run("log"), "junk")
	w.Rollback(mark, w.Path("file"), "junk")
	w.Same("after the rollback", before.WithoutTimes(), w.Manifest().WithoutTimes())
	expectEvents(t, watcher, "create file", "delete junk")

	successor.Expect("in the new project", untouched)
	if log := successor.Log(0); len(log) > 0 {
		t.Errorf("the new project has the history %+v", log)
	}
}

func TestAMarkFlushesTheMappingsOfAMovedProject(t *testing.T) {
	w := harness.New(t)
	mountInWork(w)
	replace(w)
	p := w.Worker()
	p.Must(worker.Op{Kind: worker.Map, Path: "file"}, worker.Op{Kind: worker.Poke, Data: []byte("map")})
	mark := w.Mark()
	p.Stop()
	w.Sh(`echo wrecked >file`)
	w.Rollback(mark)
	w.Holds("file", "map")
}

func TestShieldAndRESTFollowAMovedProject(t *testing.T) {
	w := newShielded(t)
	mountInWork(w.Workspace)
	w.setPolicy("deny: {path: file}")
	api, a := w.rest(), w.agent("a")
	successor := replace(w.Workspace)

	a.propose(&ipc.Intent{Type: "write_file", Path: []byte(w.Path("file"))}, "block")
	a.propose(&ipc.Intent{Type: "write_file", Path: []byte(w.Path("other"))}, "allow")
	mentions(t, w.hook("claude", "PreToolUse", "Write", fields{"file_path": w.Path("file")}), `"deny"`)

	response, err := api.send(t.Context(), http.MethodGet, "/status", "")
	w.Check(err)
	defer response.Body.Close()
	var status harness.Status
	w.Check(json.NewDecoder(response.Body).Decode(&status))
	if status.Workspace != w.Dir {
		t.Errorf("REST serves %q", status.Workspace)
	}
	mentions(t, strings.Join(w.Audited("moved"), "\n"), successor.Dir, w.Dir)
}

func TestAHookFindsTheProjectThatItsAgentStillCallsByTheOldPath(t *testing.T) {
	w := newShielded(t)
	mountInWork(w.Workspace)
	w.Check(os.WriteFile(w.Outside("payload"), w.payload("PreToolUse", "Bash", fields{"command": "parallax gc --force"}), 0o644))
	w.MoveTo("work", "work.old")
	mentions(t, w.Sh(`parallax hook claude <../../payload || exit`), `"deny"`)
}

func TestAbsolutePathsOfAPolicyFollowAMoveWithoutACommand(t *testing.T) {
	w := newShielded(t)
	w.writeUserPolicy("version: 1\ndeny: {path: " + w.Outside("work.old/p/file") + "}")
	mountInWork(w.Workspace)
	w.Sh(`echo allowed >file`)
	w.MoveTo("work", "work.old")
	w.eventually("a refusal", func() bool { return w.Start(w.Dir, "touch", "file").Wait().Code != 0 })
}

func TestASessionRunsInTheMovedProject(t *testing.T) {
	w := sandboxedInWork(t)
	successor := replace(w.Workspace)
	w.inSession(`echo session >file; fails cp file `+successor.Path("file"), "--name", "s")
	w.Holds("file", "session\n")
	w.Undo("--session", "s")
	w.Holds("file", "old")
	successor.Holds("file", "new")
}

func TestARunningSessionKeepsToItsMovedProject(t *testing.T) {
	w := sandboxedInWork(t)
	w.ShIn(w.Scratch, `git init -q work`)
	w.Run("config", "set", "sandbox.max_abi", "6") // so that the broker judges sockets, by their paths
	session := w.startSession(`touch started; until test -e go; do sleep 0.05; done
		reach() { python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])' "$1"; }
		reach s; if reach ` + w.Path("s") + `; then exit 9; fi`)
	w.eventually("the start", func() bool { _, err := os.Stat(w.Path("started")); return err == nil })
	for _, project := range []*harness.Workspace{w.Workspace, replace(w.Workspace)} {
		listener, err := net.Listen("unix", project.Path("s"))
		w.Check(err)
		defer listener.Close()
	}
	w.Write("go", "")
	o := session.Wait()
	if o.Code != 0 || strings.Contains(o.Stderr, "WARNING") {
		t.Error(o)
	}
	mentions(t, o.Stderr, "-C "+w.Dir+" undo")
}

func TestAShellStaysInItsMovedProject(t *testing.T) {
	inEachShell(t, "shell-init", func(t *testing.T, w *harness.Workspace, term *terminal) {
		term.enter(0, "cd ..")
		mountInWork(w)
		term.enter(0, "cd work/p")
		successor := replace(w)
		term.enter(0, "parallax unmount")
		term.enter(0, "echo here >mine")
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

	failsSaying(t, inner.Try("rollback", mark.String()), "the store of "+inner.Dir+" has been removed")
	w.Holds("outer", "work")
	mentions(t, w.ShIn(inner.Path("src"), `exec parallax mount --adopt`), "mounted "+inner.Dir+"\n")
}

// A snapshot of a filesystem passes for its original. So does a copy, once the state has no identity.
func TestATwinOfAMountedProjectDoesNotTakeItsPlace(t *testing.T) {
	w := harness.New(t)
	mountInWork(w)
	w.Unmount()
	w.ShIn(w.Scratch, `cp -a work copy`)
	w.Mount()
	w.ShIn(w.Scratch, `rm state/parallax/stores/*/known.json`)
	twin := w.Another("copy/p")

	failsSaying(t, twin.Try("mount"), "--adopt")
	twin.Mount("--adopt")
	stillCaptures(twin)
	stillCaptures(w)
	twin.Unmount()
	if !w.Mounted() {
		t.Error("the original was unmounted")
	}
}

func provokePlace(t *testing.T) shielded {
	w := newShielded(t)
	mountInWork(w.Workspace)
	w.MoveTo("work", "work.old")
	w.awaitEntry("moved")
	w.Check(os.RemoveAll(w.Outside("state")))
	w.Mark()
	w.Unmount()
	w.Sh(`rm -r .openparallax/chronicle`)
	w.Mount()
	return w
}
