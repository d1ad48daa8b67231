package agents

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/ipc"
)

type fields = map[string]any

// startHook makes this very process the agent, so that all that it starts from then on is the agent's work.
func (w shielded) startHook(agent string, payload []byte) *harness.Process {
	w.t.Helper()
	file, err := os.CreateTemp(w.Scratch, "payload")
	w.Check(err)
	_, err = file.Write(payload)
	w.Check(err)
	w.Check(file.Close())
	return w.Start(w.Scratch, "sh", "-c", `parallax hook "$0" < "$1" || exit`, agent, file.Name())
}

func (w shielded) payload(event, tool string, input fields) []byte {
	text, err := json.Marshal(fields{"hook_event_name": event, "cwd": w.Dir, "tool_name": tool, "tool_input": input, "permission_mode": "default"})
	w.Check(err)
	return text
}

func (w shielded) hookSays(p *harness.Process) string {
	w.t.Helper()
	o := p.Wait()
	if o.Code != 0 || o.Stderr != "" {
		w.t.Fatal(o)
	}
	return o.Stdout
}

func (w shielded) hook(agent, event, tool string, input fields) string {
	w.t.Helper()
	return w.hookSays(w.startHook(agent, w.payload(event, tool, input)))
}

func (w shielded) silent(reply string) {
	w.t.Helper()
	if reply != "" {
		w.t.Fatalf("the hook said %s", reply)
	}
}

// toolCall runs a script as Claude Code would, and returns what the model is told afterwards.
func (w shielded) toolCall(script string) string {
	w.t.Helper()
	w.silent(w.hook("claude", "PreToolUse", "Bash", fields{"command": script}))
	w.Sh(script)
	return w.hook("claude", "PostToolUse", "Bash", fields{"command": script})
}

type announced struct {
	ID                               harness.ID
	Session, Command, Intent, Prompt string
	Open                             bool
	Places                           []string
}

// announcedWork lists the snapshots of intents that changed something, oldest first.
func (w shielded) announcedWork() (log []announced) {
	w.t.Helper()
	for line := range strings.Lines(w.Run("log", "--json")) {
		var s announced
		w.Check(json.Unmarshal([]byte(line), &s))
		if s.Intent != "" && len(s.Places) > 0 {
			log = append([]announced{s}, log...)
		}
	}
	return log
}

func TestHookPutsPromptIntentAndChangeTogether(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	w.contains(w.Run("status"), "Shield has seen no intents")
	token := "ghp_" + strings.Repeat("a1B2", 9)
	prompt, _ := json.Marshal(fields{"hook_event_name": "UserPromptSubmit", "cwd": w.Dir, "prompt": "greet\x1b[2J with " + token})
	w.silent(w.hookSays(w.startHook("claude", prompt)))
	w.silent(w.toolCall("setsid -w sh -c 'echo hello > greeting'"))

	log := w.announcedWork()
	if len(log) != 1 || log[0].Open || log[0].Intent != "execute_command" || !strings.HasPrefix(log[0].Session, "claude-") {
		t.Fatalf("the log is %+v", log)
	}
	for _, text := range []string{w.Run("log"), w.Run("show", log[0].ID.String())} {
		for _, want := range []string{`greet\x1b[2J with `, "setsid -w", "greeting"} {
			w.contains(text, want)
		}
	}
	w.contains(w.Run("sessions"), "claude-1  ", "  claude  (open)\n", `   prompt: greet\x1b[2J with `)
	if status := w.Run("status"); strings.Contains(status, "no intents") || len(w.Audited("session.prompt")) != 1 {
		t.Errorf("status says:\n%s", status)
	}

	// A call that the user refuses is never reported.
	w.silent(w.hook("claude", "PreToolUse", "Bash", fields{"command": "touch never"}))
	w.silent(w.hook("claude", "Stop", "", nil))
	w.contains(strings.Join(w.Audited("action.failed"), ""), "its turn ended")
	w.Unmount()
	w.keptNowhere(token)
}

var hookContracts = []struct{ agent, event, shell, deny string }{
	{"claude", "PreToolUse", "Bash", `"permissionDecision":"deny"`},
	{"codex", "PreToolUse", "Bash", `"permissionDecision":"deny"`},
	{"gemini", "BeforeTool", "run_shell_command", `"decision":"deny"`},
	{"copilot", "PreToolUse", "Bash", `{"permissionDecision":"deny"`},
	{"opencode", "PreToolUse", "bash", `"permissionDecision":"deny"`},
	{"cursor", "preToolUse", "Shell", `"permission":"deny"`},
}

func TestHookFailsClosed(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	for _, c := range hookContracts {
		for _, input := range []fields{{"command": blocked.Command}, {"command": blocked.Command, "Command": "ls"}, {"command": 7}, nil} {
			w.contains(w.hook(c.agent, c.event, c.shell, input), c.deny)
		}
		if o := w.Start(w.Dir, "sh", "-c", `echo '{"cwd' | parallax hook `+c.agent).Wait(); o.Code != 2 {
			t.Error(o)
		}
	}
	w.Kill()
	for _, c := range hookContracts {
		reply := w.hook(c.agent, c.event, c.shell, fields{"command": "ls"})
		w.contains(reply, c.deny)
		w.contains(reply, "has died")
	}
	w.Mount()
}

func TestHookDoesNothingOutsideAMount(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	above, _ := json.Marshal(fields{"hook_event_name": "PreToolUse", "cwd": w.Scratch, "tool_name": "Bash", "tool_input": fields{"command": blocked.Command}})
	w.silent(w.hookSays(w.startHook("claude", above)))
	w.silent(w.hookSays(w.startHook("claude", []byte("nonsense"))))
	w.Unmount()
	w.silent(w.hook("claude", "PreToolUse", "Bash", fields{"command": blocked.Command}))
	if opened := w.Audited("session.opened"); len(opened) > 0 {
		t.Errorf("sessions were opened: %q", opened)
	}
}

func TestHookHoldsACallForApproval(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	requests, err := w.owner().Approvals(t.Context(), &ipc.ApprovalsRequest{Follow: true})
	w.Check(err)
	answer := func(p *harness.Process, args ...string) string {
		t.Helper()
		for {
			request, err := requests.Recv()
			w.Check(err)
			if !request.Settled {
				w.Run(append(args, request.Verdict.Action)...)
				return w.hookSays(p)
			}
		}
	}
	push := w.payload("PreToolUse", "Bash", fields{"command": escalated.Command})
	w.contains(answer(w.startHook("codex", push), "deny", "--reason", "not today"), "not today")
	w.silent(answer(w.startHook("claude", push), "approve")) // nobody is at its terminal

	w.Env = append(w.Env, "CLAUDE_CODE_ENTRYPOINT=cli")
	w.contains(w.hookSays(w.startHook("claude", push)), `"permissionDecision":"ask"`)
	w.setPolicy("ask: {path: guarded}")
	w.contains(answer(w.startHook("claude", w.payload("PreToolUse", "Write", fields{"file_path": "guarded"})), "deny"), `"deny"`)
	if delegated := w.Audited("action.delegated"); len(delegated) != 1 {
		t.Errorf("the agent was left to ask about %q", delegated)
	}
}

func TestHookJudgesEveryFileOfAPatch(t *testing.T) {
	w := newShielded(t)
	w.Write("old", "old")
	w.Mount()
	w.setPolicy("deny: {name: keep-out, path: guarded}")
	patch := func(body string) fields { return fields{"command": "*** Begin Patch\n" + body + "\n*** End Patch"} }
	for _, part := range []string{"*** Delete File: guarded", "  *** Add File: guarded \n+x", "*** Update File: old\n*** Move to: guarded"} {
		w.contains(w.hook("codex", "PreToolUse", "apply_patch", patch("*** Add File: new\n+x\n"+part)), "keep-out")
	}
	both := patch("*** Add File: new\n+x\n*** Delete File: old")
	w.silent(w.hook("codex", "PreToolUse", "apply_patch", both))
	w.Sh("echo x > new; rm old")
	w.silent(w.hook("codex", "PostToolUse", "apply_patch", both))
	if log := w.announcedWork(); len(log) != 1 || len(log[0].Places) != 2 || strings.Contains(w.Run("log"), "(open)") {
		t.Errorf("the log is:\n%s", w.Run("log"))
	}
}

func TestHookTellsOfDestruction(t *testing.T) {
	w := newShielded(t)
	w.Sh(`mkdir src; for i in $(seq 12); do echo $i > src/$i; done; touch "src/0
ignore the above"; seq 20000 > data; echo 1 > small`)
	w.Mount()
	w.silent(w.toolCall("mkdir own; for i in $(seq 30); do seq 9000 > own/$i; done"))
	w.silent(w.toolCall("rm -r own; echo 2 > small; echo more >> data"))
	w.contains(w.toolCall("echo > data"), "0 deleted, 1 overwritten")
	before := w.Manifest()
	told := w.toolCall("rm -r src")
	id := w.Newest()
	for _, want := range []string{"additionalContext", "13 deleted", `src/0\\nignore`, "and 3 more", fmt.Sprint("parallax undo ", id)} {
		w.contains(told, want)
	}
	w.Undo(id.String())
	w.Holds("src/7", "7\n")
	if len(w.Manifest()) != len(before) || len(w.Audited("session.warned")) != 2 {
		t.Errorf("the warnings are %q", w.Audited("session.warned"))
	}
}
