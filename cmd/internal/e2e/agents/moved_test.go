package agents

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/ipc"
)

func sandboxedInWork(t *testing.T) sandboxed {
	w := sandboxed{newShielded(t)}
	w.Env = append(w.Env, "PATH="+sessionPath())
	harness.MountInWork(w.Workspace)
	return w
}

func TestShieldAndRESTFollowAMovedProject(t *testing.T) {
	w := newShielded(t)
	harness.MountInWork(w.Workspace)
	w.setPolicy("deny: {path: file}")
	api, a := w.rest(), w.agent("a")
	successor := harness.MoveAndReplace(w.Workspace)

	a.propose(&ipc.Intent{Type: "write_file", Path: []byte(w.Path("file"))}, "block")
	a.propose(&ipc.Intent{Type: "write_file", Path: []byte(w.Path("other"))}, "allow")
	harness.Mentions(t, w.hook("claude", "PreToolUse", "Write", fields{"file_path": w.Path("file")}), `"deny"`)

	response, err := api.send(t.Context(), http.MethodGet, "/status", "")
	w.Check(err)
	defer response.Body.Close()
	var status harness.Status
	w.Check(json.NewDecoder(response.Body).Decode(&status))
	if status.Workspace != w.Dir {
		t.Errorf("REST serves %q", status.Workspace)
	}
	harness.Mentions(t, strings.Join(w.Audited("moved"), "\n"), successor.Dir, w.Dir)
}

func TestAHookFindsTheProjectThatItsAgentStillCallsByTheOldPath(t *testing.T) {
	w := newShielded(t)
	harness.MountInWork(w.Workspace)
	w.Check(os.WriteFile(w.Outside("payload"), w.payload("PreToolUse", "Bash", fields{"command": "parallax gc --force"}), 0o644))
	w.MoveTo("work", "work.old")
	harness.Mentions(t, w.Sh(`parallax hook claude <../../payload || exit`), `"deny"`)
}

func TestAbsolutePathsOfAPolicyFollowAMoveWithoutACommand(t *testing.T) {
	w := newShielded(t)
	w.writeUserPolicy("version: 1\ndeny: {path: " + w.Outside("work.old/p/file") + "}")
	harness.MountInWork(w.Workspace)
	w.Sh(`echo allowed >file`)
	w.MoveTo("work", "work.old")
	w.eventually("a refusal", func() bool { return w.Start(w.Dir, "touch", "file").Wait().Code != 0 })
}

func TestASessionRunsInTheMovedProject(t *testing.T) {
	w := sandboxedInWork(t)
	successor := harness.MoveAndReplace(w.Workspace)
	w.inSession(`echo session >file; fails cp file `+successor.Path("file"), "--name", "s")
	w.Holds("file", "session\n")
	w.Undo("--session", "s")
	w.Holds("file", "old")
	successor.Holds("file", "new")
}

func TestARunningSessionKeepsToItsMovedProject(t *testing.T) {
	w := sandboxedInWork(t)
	w.ShIn(w.Scratch, `git init -q work`)
	w.Run("config", "set", "sandbox.max_abi", "6")      // so that the broker judges sockets, by their paths
	w.Run("config", "set", "sandbox.namespaces", "off") // under a private /tmp, the old path would still be its own project
	session := w.startSession(`touch started; until test -e go; do sleep 0.05; done
		reach() { python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])' "$1"; }
		reach s; if reach ` + w.Path("s") + `; then exit 9; fi`)
	w.eventually("the start", func() bool { _, err := os.Stat(w.Path("started")); return err == nil })
	for _, project := range []*harness.Workspace{w.Workspace, harness.MoveAndReplace(w.Workspace)} {
		listener, err := net.Listen("unix", project.Path("s"))
		w.Check(err)
		defer listener.Close()
	}
	w.Write("go", "")
	o := session.Wait()
	if o.Code != 0 || strings.Contains(o.Stderr, "WARNING") {
		t.Error(o)
	}
	harness.Mentions(t, o.Stderr, "-C "+w.Dir+" undo")
}

func causePlace(t *testing.T) shielded {
	w := newShielded(t)
	harness.MountInWork(w.Workspace)
	w.MoveTo("work", "work.old")
	w.awaitEntry("moved")
	w.Check(os.RemoveAll(w.Outside("state")))
	w.Mark()
	w.Unmount()
	w.Sh(`rm -r .openparallax/chronicle`)
	w.Mount()
	return w
}

func TestSessionsAndHooksOutliveTheStateDirectory(t *testing.T) {
	w := sandboxedInWork(t)
	a := w.agent("a")
	a.propose(harmless, "allow")
	w.Check(os.RemoveAll(w.Outside("state")))
	a.propose(harmless, "allow")
	w.Check(os.RemoveAll(w.Outside("state")))
	w.inSession(`echo session >file; fails ls ` + w.Outside("state/parallax/stores"))
	w.Check(os.RemoveAll(w.Outside("state")))
	w.silent(w.toolCall(`echo hooked >file`))
}

func TestAnAgentIsToldThatTheStoreIsGone(t *testing.T) {
	w := newShielded(t)
	w.Tolerate("ERROR")
	w.Tolerate("WARN")
	w.Write("file", "old")
	beneath := w.MountOver()
	w.Did(`echo new >file`)
	w.Verify()
	beneath.Sh(`rm -r .openparallax`)
	harness.Mentions(t, w.hook("claude", "PreToolUse", "Bash", fields{"command": "rm file"}), `"deny"`, "history is gone")
	harness.FailsSaying(t, w.Try("audit"), "history is gone")
	w.SkipVerify()
}

func TestRESTAndMCPDoNotVouchForUnseenChanges(t *testing.T) {
	w := newShielded(t)
	w.CopyNothing()
	w.Write("file", "old\n")
	beneath := w.MountOver()
	call, api := w.mcpClient(), w.rest()
	mark := w.Mark().String()
	w.silent(w.toolCall("echo ours > made"))
	own := w.Newest()
	beneath.Sh(`sleep 0.03; echo theirs | tee file made`)

	api.expect(http.StatusUnprocessableEntity, "GET", "/snapshots/"+mark+"/file?path=file", "")
	api.expect(http.StatusNotFound, "GET", "/snapshots/"+mark+"/diff?to=now&path=typo", "")
	api.expect(http.StatusNotFound, "GET", "/snapshots?session=typo", "")
	w.contains(api.get("/snapshots/%s/diff?to=now&path=file", mark).at("files.unknown"), "not watching")
	call("diff", fields{"id": own}, true, `"made" (no patch`)
	call("history", fields{"path": "typo"}, true, "typo")
	w.Run("forget", "made")
	w.silent(w.toolCall("echo ours > file"))
	own = w.Newest()
	w.Run("forget", "file")
	call("undo", fields{"id": own}, true, `problem "file"`)
}
