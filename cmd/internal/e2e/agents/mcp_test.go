package agents

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/grpc/codes"

	"parallax/ipc"
)

// mcpClient returns a way to call a tool, whose result must hold some text.
func (w shielded) mcpClient() func(tool string, arguments fields, fails bool, want string) string {
	w.t.Helper()
	server := exec.Command("parallax", "-C", w.Dir, "mcp")
	server.Dir, server.Env = w.Scratch, w.Env
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(w.t.Context(), &mcp.CommandTransport{Command: server}, nil)
	w.Check(err)
	w.t.Cleanup(func() { w.Check(session.Close()) })
	return func(tool string, arguments fields, fails bool, want string) string {
		w.t.Helper()
		result, err := session.CallTool(w.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		w.Check(err)
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError != fails || !strings.Contains(text, want) {
			w.t.Fatalf("%s %v said (error: %t), without %q:\n%s", tool, arguments, result.IsError, want, text)
		}
		return text
	}
}

func TestMCPServesTheSessionsOwnWork(t *testing.T) {
	w := newShielded(t)
	w.Write("gone", "the owner's secret\n")
	call := w.mcpClient()
	call("history", fields{}, true, "not in a mounted workspace")
	w.Mount()
	owners := w.Did("rm gone; echo owner > notes")

	w.silent(w.toolCall(`printf 'agent\033[2J\n' > notes`))
	first := w.Newest()
	w.silent(w.toolCall("rm notes"))
	second := w.Newest()
	call("history", fields{"path": "./notes", "limit": 1}, false, `"rm notes"`)
	call("diff", fields{"id": first}, false, "-owner\n+agent\\x1b[2J")
	if text := call("diff", fields{"id": owners}, false, `deleted "gone"`); strings.Contains(text, "secret") {
		t.Errorf("the session was shown:\n%s", text)
	}
	call("undo", fields{"id": owners}, true, "only its own")
	call("undo", fields{"id": 0}, true, "numbered from 1")
	call("undo", fields{"id": second, "force": true}, true, "force")
	call("undo", fields{"id": first}, true, `conflict "notes"`)
	call("undo", fields{"id": second, "dry_run": true}, false, "Nothing was changed")
	call("undo", fields{"id": second}, false, `restored "notes"`)
	w.Holds("notes", "agent\033[2J\n")
	w.Undo("--session", w.announcedWork()[0].Session)
	w.Holds("notes", "owner\n")

	call("snapshot", fields{"message": "safe"}, false, "snapshot")
	w.contains(w.Run("log", "-n", "1"), "mark: claude-")
	call("shield_check", fields{"command": blocked.Command}, false, "block")
	call("shield_check", fields{"command": escalated.Command}, false, "escalate")
	if waiting := w.Run("approvals", "--json"); waiting != "" || len(w.Audited("shield.checked")) != 2 {
		t.Errorf("after two checks, these wait: %s", waiting)
	}
}

func TestSessionHistoryObeysThePolicy(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	call := w.mcpClient()
	w.silent(w.toolCall("echo hidden > later; echo locked > locked; chmod 200 locked"))
	id := w.Newest()
	w.setPolicy("deny: {name: keep-out, path: later}")
	if text := call("diff", fields{"id": id}, false, "keep-out"); strings.Contains(text, "+hidden") || strings.Contains(text, "+locked") {
		t.Errorf("the session was shown:\n%s", text)
	}
	call("undo", fields{"id": id}, true, "protected")
	w.Holds("later", "hidden\n")
}

func TestSessionUndoPlantsNoGitHook(t *testing.T) {
	w := newShielded(t)
	w.Sh("mkdir -p .git/hooks; echo true > .git/hooks/pre-commit")
	w.Mount()
	call := w.mcpClient()
	w.silent(w.hook("claude", "Stop", "", nil))
	moved := w.Did("mv .git/hooks/pre-commit aside; rm -r .git")
	w.Did("echo planted >> aside")
	call("undo", fields{"id": moved}, true, `".git", which is protected`)
	w.Holds("aside", "true\nplanted\n")
}

func TestEngineLimitsASessionsUndo(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	client := ipc.NewEngineClient(w.agent("a").conn)
	var own, others uint64
	w.InSession("a", func() { own = uint64(w.Did("echo a > a")) })
	w.InSession("b", func() { others = uint64(w.Did("echo b > b")) })
	for _, request := range []*ipc.UndoRequest{
		{}, {Target: others}, {Session: "b"}, {Target: others, Session: "a"}, {Target: own, Force: true}, {Session: "a", Force: true},
	} {
		stream, err := client.Undo(t.Context(), request)
		w.Check(err)
		_, err = stream.Recv()
		w.fails(err, codes.PermissionDenied, "only")
	}
	w.Holds("a", "a\n")
	w.Holds("b", "b\n")
}

func TestMCPUndoesPartOfTheSessionsWork(t *testing.T) {
	w := newShielded(t)
	w.Sh("seq 20 > text; echo {} > package.json")
	w.Mount()
	call := w.mcpClient()
	w.silent(w.toolCall("sed -i 's/^2$/two/; s/^19$/nineteen/' text; touch a.go b.go"))
	first := w.Newest()
	w.silent(w.toolCall("mkdir -p node_modules/p; echo 1 > node_modules/p/index.js"))
	last := w.Newest()

	call("diff", fields{"id": first, "last": last}, false, `folded "node_modules": dependencies, 1 files`)
	call("diff", fields{"own": true, "all": true}, false, "+++ b/node_modules/p/index.js")
	patch := call("diff", fields{"since": "1h", "own": true, "paths": []string{"t*"}}, false, "@@ edits=[1]\n")
	digest := regexp.MustCompile(`edits=\[0\] digest=(\S+)`).FindStringSubmatch(patch)[1]
	for _, nothing := range []fields{{"paths": []string{}}, {"paths": []string{""}}, {"hunks": []fields{{"path": "text", "digest": digest, "edits": []int{}}}}} {
		nothing["own"] = true
		call("undo", nothing, true, "")
	}
	call("undo", fields{"own": true, "files_only": true, "paths": []string{"*.go", ":!b.go"}, "hunks": []fields{{"path": "text", "digest": digest, "edits": []int{1}}}}, false, `removed "a.go"`)
	w.contains(w.Sh("ls *.go; grep '[a-z]' text; echo end"), "b.go\ntwo\nend")
	call("diff", fields{"id": first}, false, "edits=[1] undone=[1]")
	call("history", fields{"id": first}, false, "(partly undone by ")

	w.silent(w.toolCall("sed -i s/two/zwei/ text"))
	call("undo", fields{"id": first, "paths": []string{"text"}}, true, `conflict "text"`)
	call("undo", fields{"id": first, "paths": []string{"text"}, "merge": true}, true, `markers "text"`)
	w.contains(w.Sh("cat text"), "<<<<<<<")
	w.contains(w.Run("sessions", "--json"), `"name":"claude-1","agent":"claude"`, `"open":true`, `"undone":"partly"`)
}
