package agents

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/ipc"
)

func TestIntentOwnsItsChanges(t *testing.T) {
	w := newShielded(t)
	w.Write("old", "old")
	w.Mount()
	before, a := w.Manifest(), w.agent("coder")

	in := command("make generate")
	p := a.propose(in, "allow")
	id := a.begin(p.Action, in)
	a.mustSh("echo one > one")
	w.Sh("echo mine > owners")
	a.mustSh("rm old")
	a.report(p.Action, "")
	a.mustSh("echo later > later")

	log := w.Log(0)
	if len(log) != 3 || log[0].ID != id || log[0].Open || log[0].Created != 1 || log[0].Deleted != 1 {
		t.Fatalf("the log is %+v", log)
	}
	w.trail(p.Action, "proposed evaluated began executed")
	w.contains(w.Run("audit", "--type", "snapshot", "--session", "coder"), "action="+p.Action)

	w.Unmount()
	w.contains(w.Run("log"), "intent: make generate  [coder]")
	w.contains(w.Run("show", id.String()), "action    "+p.Action, "intent    execute_command", "deleted   old")
	w.contains(w.Run("log", "--json"), `"action":"`+p.Action+`","intent":"execute_command"`)
	w.Run("undo", "--session", "coder")
	w.Holds("old", "old")
	w.Holds("owners", "mine\n")
	w.Rollback(id)
	w.Expect("after the rollback", before)
}

func TestOutcomesOfActions(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	a := w.agent("")

	stopped := a.propose(blocked, "block 0")
	a.cannotBegin(stopped.Action, blocked, "no allowing verdict")
	w.trail(stopped.Action, "proposed evaluated blocked rejected")

	read := &ipc.Intent{Type: "read_file", Path: []byte("README")}
	failing := a.propose(read, "allow")
	if id := a.begin(failing.Action, read); id != 0 {
		t.Errorf("reading opened snapshot %d", id)
	}
	a.report(failing.Action, "no such file")
	_, err := a.Report(t.Context(), &ipc.ReportRequest{Action: failing.Action})
	w.fails(err, codes.NotFound, "is running")
	w.trail(failing.Action, "proposed evaluated began failed")

	_, err = a.try(nil)
	w.fails(err, codes.InvalidArgument, "no type")

	running, unused, waiting := a.propose(harmless, "allow"), a.propose(harmless, "allow"), a.propose(escalated, "escalate 1")
	a.begin(running.Action, harmless)
	_, err = w.owner().EndSession(t.Context(), &ipc.EndSessionRequest{Session: a.name})
	w.Check(err)
	waiting.ends("block 3")
	w.trail(running.Action, "proposed evaluated began failed")
	w.trail(unused.Action, "proposed evaluated expired")
	w.trail(waiting.Action, "proposed evaluated escalated withdrawn blocked")
	if log := w.Log(0); len(log) != 1 || log[0].Open {
		t.Errorf("the log is %+v", log)
	}
	_, err = a.try(harmless)
	w.fails(err, codes.Unauthenticated, "token")

	waiting = w.agent("final").propose(escalated, "escalate")
	w.Unmount()
	w.trail(waiting.Action, "proposed evaluated escalated withdrawn blocked")
	if got, want := fmt.Sprint(w.entries("session")), fmt.Sprintf("[{session.opened %[1]s map[]} {session.ended %[1]s map[reason:ended by the owner]} "+
		"{session.opened final map[]} {session.ended final map[reason:the workspace was unmounted]}]", a.name); got != want {
		t.Errorf("the sessions' entries are %s", got)
	}
}

func TestVerdictIsForOneIntentOnce(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	a, other := w.agent("a"), w.agent("b")

	p := a.propose(harmless, "allow")
	other.cannotBegin(p.Action, harmless, "no allowing verdict")
	a.begin(p.Action, harmless)
	a.cannotBegin(p.Action, harmless, "has been used")

	p = a.propose(harmless, "allow")
	a.cannotBegin(p.Action, command("ls -l"), "not the one that was judged")
	a.cannotBegin(p.Action, harmless, "has been used")

	a.cannotBegin(a.propose(escalated, "escalate").Action, escalated, "no allowing verdict")

	write := &ipc.Intent{Type: "write_file", Path: []byte("notes"), Content: []byte("x")}
	p = a.propose(write, "allow")
	w.Check(os.Symlink(".openparallax/config.yaml", w.Path("notes")))
	a.cannotBegin(p.Action, write, "parallax-store")

	p = a.propose(harmless, "allow")
	w.setPolicy("deny: {command: ls, name: no-ls}")
	a.cannotBegin(p.Action, harmless, "no-ls")
}

func TestSessionTokenOpensFewCalls(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	a, other := w.agent("a"), w.agent("b")
	waiting := a.propose(escalated, "escalate")

	refused, open := 0, strings.Fields("Propose Begin Report Turn Judge Screen FlushMemory Work Log Diff Mark Undo")
	for _, service := range []grpc.ServiceDesc{ipc.Engine_ServiceDesc, ipc.Shield_ServiceDesc, ipc.Sandbox_ServiceDesc, ipc.Chat_ServiceDesc} {
		var calls []string
		for _, method := range service.Methods {
			calls = append(calls, method.MethodName)
		}
		for _, stream := range service.Streams {
			calls = append(calls, stream.StreamName)
		}
		for _, call := range slices.DeleteFunc(calls, func(c string) bool { return slices.Contains(open, c) }) {
			for range 2 {
				err := a.conn.Invoke(t.Context(), "/"+service.ServiceName+"/"+call, &ipc.UnmountRequest{}, &ipc.UnmountReply{})
				w.fails(err, codes.PermissionDenied, "only the owner")
			}
			refused++
		}
	}
	_, err := a.Answer(t.Context(), &ipc.AnswerRequest{Action: waiting.Action, Approve: true})
	w.fails(err, codes.PermissionDenied, "only the owner")
	w.contains(w.Run("approvals"), waiting.Action)
	if got := len(w.entries("session.refused")); got != refused {
		t.Errorf("%d calls were refused, and %d recorded", refused, got)
	}

	p := other.propose(harmless, "allow")
	_, err = a.Begin(t.Context(), &ipc.BeginRequest{Session: "b", Action: p.Action, Intent: harmless})
	w.fails(err, codes.PermissionDenied, "cannot speak for")
	_, err = w.owner().Begin(t.Context(), &ipc.BeginRequest{Action: p.Action, Intent: harmless})
	w.fails(err, codes.InvalidArgument, "names no session")
	_, err = w.owner().Begin(t.Context(), &ipc.BeginRequest{Session: "b", Action: p.Action, Intent: harmless})
	w.Check(err)

	_, err = w.owner().OpenSession(t.Context(), &ipc.OpenSessionRequest{Name: "a"})
	w.fails(err, codes.FailedPrecondition, "already open")
	_, err = w.owner().OpenSession(t.Context(), &ipc.OpenSessionRequest{Name: "two words"})
	w.fails(err, codes.InvalidArgument, "cannot name")
	_, err = w.owner().OpenSession(t.Context(), &ipc.OpenSessionRequest{Name: strings.Repeat("é", 65)})
	w.fails(err, codes.InvalidArgument, "cannot name")
	w.Unmount()
	w.keptNowhere(a.token)
}

func TestUnrecordedIntentIsRefused(t *testing.T) {
	w := newShielded(t)
	w.Tolerate("ERROR")
	w.Mount()
	a, pid := w.agent("a"), w.Status().PID
	allowed, waiting := a.propose(harmless, "allow"), a.propose(escalated, "escalate")

	var usual unix.Rlimit
	w.Check(unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &usual))
	w.Check(unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(len(w.Run("audit", "--json"))), Max: usual.Max}, nil))
	_, err := a.try(harmless)
	w.fails(err, codes.FailedPrecondition, "audit log")
	_, err = a.Begin(t.Context(), &ipc.BeginRequest{Action: allowed.Action, Intent: harmless})
	if err == nil {
		t.Error("an action began unrecorded")
	}
	w.Refuses(1, "audit log", "approve", waiting.Action)

	w.Check(unix.Prlimit(pid, unix.RLIMIT_FSIZE, &usual, nil))
	w.Run("approve", waiting.Action)
	waiting.ends("allow 3")
}

func TestSecretsAndContentsAreNotKept(t *testing.T) {
	token, password, contents := "ghp_"+strings.Repeat("a1B2", 9), "hunter2hunter2", "the words of a private file"
	w := newShielded(t)
	w.Write("kept", "kept")
	w.Write("seen", "seen")
	beneath, err := os.Open(w.Dir)
	w.Check(err)
	defer beneath.Close()
	w.Mount()
	w.setPolicy("deny: {path: kept}\nallow: {host: example.invalid}")
	a := w.agent("a")

	for _, in := range []*ipc.Intent{
		command("GITHUB_TOKEN=" + token + " make release"),
		{Type: "write_file", Path: []byte("notes"), Content: []byte(contents)},
		{Type: "http_request", Method: "POST", Url: "https://me:" + password + "@example.invalid/", Body: []byte(contents)},
	} {
		p := a.propose(in, "allow")
		a.begin(p.Action, in)
		a.report(p.Action, "failed with "+token)
	}
	w.Sh("touch new; rm kept || : --password " + password + "\n" + token + "=1 2>/dev/null || :")
	w.Run("snapshot", "-m", "a mark, token="+token)
	w.Holds("seen", "seen")
	outsider := w.Start(w.Scratch, "sh", "-c", `echo x >> "$0"; sleep 60; : `+token, fmt.Sprintf("/proc/%d/fd/%d/seen", os.Getpid(), beneath.Fd()))
	w.eventually("the entry of an outside change", func() bool { return len(w.entries("outside")) > 0 })
	outsider.Kill()
	outsider.Wait()

	proposed := w.entries("action.proposed")
	content, body := proposed[1].Data["content"].(map[string]any), proposed[2].Data["body"].(map[string]any)
	if content["size"] != float64(len(contents)) || len(content["digest"].(string)) != 64 || content["digest"] != body["digest"] {
		t.Errorf("the content is %v, and the body %v", content, body)
	}
	w.Sh("echo again >> new")
	w.Run("forget", "new")
	a.propose(&ipc.Intent{Type: "write_file", Path: []byte("notes"), Content: []byte(contents)}, "allow")
	if again := w.entries("action.proposed")[3].Data["content"].(map[string]any); again["digest"] == content["digest"] {
		t.Error("the salt outlived a forget")
	}

	w.Unmount()
	w.contains(w.Run("log"), "GITHUB_TOKEN=[redacted] make release", "--password [redacted]", "a mark, token=[redacted]")
	w.contains(w.Run("audit", "--json", "--type", "fs.refused"), "--password [redacted]")
	w.keptNowhere(token, password, contents, fmt.Sprintf("%x", sha256.Sum256([]byte(contents))))
}
