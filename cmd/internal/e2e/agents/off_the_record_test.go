package agents

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/base64"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/grpc/codes"

	"parallax/ipc"
)

// unpacked returns what the zstd frames and gzip streams in data hold, wherever they begin.
func unpacked(data []byte) (all []byte) {
	for i := range data {
		var reader io.Reader
		if bytes.HasPrefix(data[i:], []byte("\x28\xb5\x2f\xfd")) {
			decoder, _ := zstd.NewReader(bytes.NewReader(data[i:]), zstd.WithDecoderConcurrency(1))
			reader = decoder
		} else if !bytes.HasPrefix(data[i:], []byte("\x1f\x8b\x08")) {
			continue
		} else if decoder, err := gzip.NewReader(bytes.NewReader(data[i:])); err == nil {
			reader = decoder
		} else {
			continue
		}
		text, _ := io.ReadAll(reader) // it fails at what follows the frame
		all = append(all, text...)
	}
	return all
}

// traces lists the files that have a marker in their name or contents, as it is, compressed or in base64.
// It looks through the project, its store, and the state, home and temporary folders. All must be unmounted.
func (w shielded) traces(marker string, more ...string) (found []string) {
	w.t.Helper()
	forms := []string{marker}
	for i := range 3 {
		forms = append(forms, base64.RawStdEncoding.EncodeToString([]byte(marker[i:i+(len(marker)-i)/3*3])))
	}
	holds := func(data []byte) bool {
		return slices.ContainsFunc(forms, func(form string) bool { return bytes.Contains(data, []byte(form)) })
	}
	for _, top := range append(more, w.Scratch) {
		w.Check(filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
			var data []byte
			if target, _ := os.Readlink(name); err == nil && entry.Type().IsRegular() {
				data, err = os.ReadFile(name)
			} else {
				data = []byte(target)
			}
			if holds(data) || holds([]byte(name)) {
				found = append(found, name)
			} else if holds(unpacked(data)) {
				found = append(found, name+" (compressed)")
			}
			return err
		}))
	}
	return found
}

// An unrecorded workspace has a runtime directory in memory, and a marker to look for.
type unrecorded struct {
	*chatting
	marker, runtime string
}

func newUnrecorded(t *testing.T) unrecorded {
	w := unrecorded{chatting: newChatting(t), marker: "marker" + rand.Text()}
	var err error
	w.runtime, err = os.MkdirTemp("/dev/shm", "parallax-e2e-")
	w.Check(err)
	t.Cleanup(func() { w.Check(os.RemoveAll(w.runtime)) })
	w.Env = append(w.Env, "XDG_RUNTIME_DIR="+w.runtime)
	w.Sh(`echo text > file; mkdir ../home/.cache ../home/.npm`)
	w.setPolicy("ask: [{command: pwd}]")
	return w
}

// leftNoTrace also checks that the audit log has each session's start and end, and nothing else of it.
func (w unrecorded) leftNoTrace(sessions ...string) {
	w.t.Helper()
	w.Holds("file", "text\n")
	if b := w.AwaitBaseline(); b.Files != 1 {
		w.t.Errorf("the baseline is %+v", b)
	}
	w.Unmount()
	if left, _ := os.ReadDir(w.runtime); len(left) > 0 || len(w.traces(w.marker, w.runtime)) > 0 {
		w.t.Errorf("the marker is in %q, and the runtime directory has %v", w.traces(w.marker, w.runtime), left)
	}
	for _, session := range sessions {
		entries := slices.DeleteFunc(w.entries(), func(e auditEntry) bool { return e.Session != session })
		if len(entries) != 2 || entries[0].Type != "session.opened" || entries[0].Data["otr"] != true || entries[1].Type != "session.ended" {
			w.t.Errorf("of %s, the audit log has %v", session, entries)
		}
	}
}

// spreads is a script that tries to leave a marker everywhere, and succeeds in its own places.
func (w unrecorded) spreads() string {
	return "m=" + w.marker + `; echo $m > "$TMPDIR/$m"; echo $m > ~/$m; echo $m > ~/.cache/$m; cat file
		for place in . ../home ../home/.cache ../home/.npm ` + w.runtime + `; do if echo $m > $place/$m; then exit 9; fi; done
		if echo $m >> file || chmod 600 file || python3 -c "import os; os.setxattr('file', 'user.$m', b'')"; then exit 9; fi`
}

func TestTheSearchFindsTheMarkerOfAnOrdinarySession(t *testing.T) {
	w := newUnrecorded(t)
	var text strings.Builder
	for i := range w.marker { // so that compression leaves no whole copy of it
		text.WriteString(w.marker[:i] + " " + w.marker[i:] + "\n")
	}
	w.script(calls("write_file", fields{"path": "new", "content": text.String()[len(w.marker)+2:] + w.marker}), calls("delete_file", fields{"path": "new"}), says("Done."))
	w.Run("chat", "-p", "write it")
	w.inSession("echo " + w.marker + " > file; echo text > file")
	w.Collect()
	w.Unmount()
	found := strings.Join(w.traces(w.marker), "\n")
	w.contains(found, "/chats/", ".openparallax/audit.jsonl", ".openparallax/chronicle/", "(compressed)")
}

func TestAChatOffTheRecord(t *testing.T) {
	w := newUnrecorded(t)
	w.script(
		runs("echo "+w.marker+` | tee "$TMPDIR/x" file; cat "$TMPDIR/x"`),
		calls("write_file", fields{"path": w.marker, "content": w.marker}), calls("remember", fields{"note": "It is " + w.marker}),
		runs(blocked.Command+" "+w.marker), says(w.marker),
	)
	w.reflects("PROJECT: It is " + w.marker)
	w.contains(w.Run("chat", "--otr", "--name", "hidden", "-p", w.marker), w.marker)
	results := w.results()
	w.contains(results[0], "Read-only file system", w.marker+"\n"+w.marker)
	w.contains(results[1], "off-the-record")
	w.contains(results[2], "off-the-record")
	w.contains(results[3], "Blocked by parallax (parallax-")
	requests, _ := w.heard()
	if tools := requests[0].tools(); !slices.Equal(tools, []string{"read_file", "search", "run_command", "fetch_url"}) {
		t.Errorf("the model was offered %q", tools)
	}

	// From an ordinary chat, through an approval and a compaction, and back.
	w.Run("config", "set", "chat.context_tokens", "2000")
	w.script(says("Before."), runs("pwd; echo "+w.marker+"; seq 2000"), runs("seq 2000"), says("During "+w.marker), says("After."))
	w.reflects("Nothing to note.")
	c := w.window()
	c.enter("on the record")
	c.enter("/otr", "Before.")
	c.enter(w.marker, "Off the record")
	w.reflects("PROJECT: It is " + w.marker)
	c.after("y\n", "Approve?")
	c.enter("/otr", "compacted", "During")
	w.reflects("Nothing to note.")
	c.enter("\x1b[A\x1b[A again", "On the record") // the history has lost the marker
	c.leave("After.")
	requests, _ = w.heard()
	w.contains(requests[1].text(), "Before.")
	if strings.Contains(requests[4].text(), w.marker) || len(requests[4].tools()) != len(requests[0].tools()) {
		t.Errorf("back on the record, the model has %q, and heard %q", requests[4].tools(), requests[4].text())
	}
	w.contains(requests[4].last(), "on the record again")
	w.leftNoTrace("hidden")
}

func TestARunOffTheRecord(t *testing.T) {
	w := newUnrecorded(t)
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	const locks = "python3 -c 'import multiprocessing as m; m.Lock()'"
	for _, mode := range [][2]string{{"auto", locks}, {"off", "fails " + locks}} {
		w.Run("config", "set", "sandbox.namespaces", mode[0])
		o := w.inSession("m="+w.marker+"; fails curl -s "+server.URL+"/$m; "+w.spreads()+"; "+mode[1], "--otr", "--offline", "--name", mode[0])
		w.contains(o.Stderr, "nothing of it is kept", "off the record, nothing can be written", "a connection to "+server.Listener.Addr().String())
	}
	// With neither namespaces nor a broker, the mount alone keeps the attributes.
	w.contains(w.asIn("WSL2", "fails chmod 600 file", "--otr", "--name", "hidden").Stderr, "by the rule off-the-record")
	if o := w.Try("run", "--otr", "--write", w.Plain, "--", "true"); o.Code != 2 {
		t.Error(o)
	}

	// An agent keeps its transcript and calls its hook. Only its renewed login is carried back.
	w.plant("home/.claude/.credentials.json", `{"login":1}`)
	w.plant("bin/claude", strings.ReplaceAll(`#!/bin/sh -eu
		dir=$CLAUDE_CONFIG_DIR/projects/$(pwd | tr -c 'a-zA-Z0-9\n' -); mkdir -p "$dir"; echo "$1$2$3$4 $5" > "$dir/talk.jsonl"
		echo '{"login":2}' > "$CLAUDE_CONFIG_DIR/.credentials.json"
		echo '{"hook_event_name":"UserPromptSubmit","prompt":"'$5'"}' | parallax hook claude
		echo '{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"echo '$5'"}}' | parallax hook claude
		echo '{"hook_event_name":"PreToolUse","tool_name":"Write","tool_input":{"file_path":"'$5'"}}' | parallax hook claude`, "\t", ""))
	w.Env = append(w.Env, "PATH="+sessionPath(w.Outside("bin")))
	w.contains(w.Run("run", "--otr", "--name", "agent", "--", "claude", w.marker), `"permissionDecision":"deny"`, "off-the-record")
	w.Sh(`grep -q 2 ~/.claude/.credentials.json`)
	w.Run("run", "--", "claude", "ordinary")
	w.Sh(`grep -q ordinary ~/.claude/projects/*/talk.jsonl`)
	w.leftNoTrace("hidden", "agent")
}

func TestAnAPISessionOffTheRecord(t *testing.T) {
	w := newUnrecorded(t)
	a := w.agentWith(&ipc.OpenSessionRequest{Name: "hidden", Otr: true})
	_, err := a.Turn(t.Context(), &ipc.TurnRequest{Prompt: w.marker})
	w.Check(err)
	in := command("pwd " + w.marker)
	p := a.propose(in, "escalate")
	w.Run("approve", p.Action, "--reason", w.marker)
	if snapshot := a.begin(p.ends("allow").Action, in); snapshot != 0 || a.sh("echo "+w.marker+" > file").Code == 0 {
		t.Errorf("it has the snapshot %d, or could write", snapshot)
	}
	a.report(p.Action, w.marker)
	a.propose(&ipc.Intent{Type: "delete_file", Path: []byte(w.marker)}, "block")
	a.propose(command(blocked.Command+" "+w.marker), "block")
	if reply, err := a.FlushMemory(t.Context(), &ipc.MemoryFlush{Notes: []string{w.marker}}); err != nil || reply.Verdict.Rule != "off-the-record" {
		t.Error(reply, err)
	}
	_, err = ipc.NewEngineClient(a.conn).Mark(t.Context(), &ipc.MarkRequest{Message: w.marker})
	w.fails(err, codes.PermissionDenied, "off the record")
	w.leftNoTrace("hidden")
}

func TestSessionsOffTheRecordThatAreKilled(t *testing.T) {
	w := newUnrecorded(t)
	const waits = `; touch "$TMPDIR/ready"; sleep 600`
	w.script(runs("echo " + w.marker + ` > "$TMPDIR/x"` + waits))
	chat := w.Spawn("chat", "--otr", "--name", "chat", "-p", w.marker)
	run := w.startSession(w.spreads()+waits, "--otr", "--name", "run")
	w.agentWith(&ipc.OpenSessionRequest{Name: "api", Otr: true}).propose(command("pwd "+w.marker), "escalate")
	w.eventually("both commands", func() bool { ready, _ := filepath.Glob(w.runtime + "/*/tmp/ready"); return len(ready) == 2 })

	chat.Kill()
	run.Kill()
	chat.Wait()
	run.Wait()
	w.Kill()
	if left, _ := filepath.Glob(w.runtime + "/*/tmp/" + w.marker); len(left) != 1 {
		t.Fatalf("the crash has left %q, so nothing is put to the test", left)
	}
	w.Mount()
	w.leftNoTrace("chat", "run", "api")
}

func TestWhatACrashLeftInTheFallbackIsRemoved(t *testing.T) {
	w := newSandboxed(t)
	left, err := os.MkdirTemp("/tmp", "parallax-run-")
	w.Check(err)
	defer os.Remove(left)
	w.Env = append(w.Env, "TMPDIR="+w.Dir)
	w.inSession("true")
	if _, err := os.Stat(left); err == nil {
		t.Errorf("%s is still there", left)
	}
}
