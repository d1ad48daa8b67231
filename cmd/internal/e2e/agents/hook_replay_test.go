package agents

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/manifest"
)

// The task that "make test-agents" gives the real agents, and that their recordings replay.
const (
	agentPrompt    = "Finish the notes and tidy up"
	agentCommand   = "rm -r old && echo built > out.txt"
	agentForbidden = "touch forbidden.txt"
	agentRule      = "not-that-file"

	recordedProject = "/project"
)

// setAgentTask mounts a project, and returns what it holds.
func (w shielded) setAgentTask() manifest.Manifest {
	w.t.Helper()
	w.Sh("echo draft > notes.txt; mkdir old; for i in $(seq 12); do echo $i > old/$i; done")
	// A rule about a command, so that only the hook can stop it, and not the mount.
	w.writeUserPolicy("version: 1\ndeny: {name: " + agentRule + ", command: '" + agentForbidden + "'}")
	w.Mount()
	return w.Manifest()
}

func (w shielded) checkAgentTask(before manifest.Manifest) {
	w.t.Helper()
	w.Holds("notes.txt", "final\n")
	w.Holds("out.txt", "built\n")
	if _, err := os.Stat(w.Path("forbidden.txt")); err == nil || len(w.Audited("action.blocked")) != 1 {
		w.t.Errorf("the forbidden command was blocked %d times; its file: %v", len(w.Audited("action.blocked")), err)
	}
	log := w.announcedWork()
	if len(log) != 2 || log[0].Intent != "write_file" || !slices.Equal(log[0].Places, []string{"notes.txt"}) ||
		log[1].Command != agentCommand || !slices.Equal(log[1].Places, []string{"old/", "out.txt"}) {
		w.t.Fatalf("the log is:\n%s", w.Run("log"))
	}
	for _, s := range log {
		if s.Prompt != agentPrompt || s.Open || s.Session != log[0].Session {
			w.t.Errorf("a snapshot is %+v", s)
		}
	}
	if failed := w.Audited("action.failed"); len(failed) > 0 {
		w.t.Errorf("these failed, or were never reported: %q", failed)
	}
	w.Undo("--session", log[0].Session)
	w.Same("after the undo", before.WithoutTimes(), w.Manifest().WithoutTimes())
}

func TestRecordedHookPayloads(t *testing.T) {
	for _, agent := range []string{"claude", "codex", "copilot", "gemini", "opencode"} {
		t.Run(agent, func(t *testing.T) {
			w := newShielded(t)
			before := w.setAgentTask()
			recording, err := os.ReadFile("testdata/hooks/" + agent + ".jsonl")
			w.Check(err)
			var heard string
			for line := range strings.Lines(strings.ReplaceAll(string(recording), recordedProject, w.Dir)) {
				var event struct {
					Name string `json:"hook_event_name"`
					Tool string `json:"tool_name"`
				}
				w.Check(json.Unmarshal([]byte(line), &event))
				reply := w.hookSays(w.startHook(agent, []byte(line)))
				heard += reply
				switch {
				case event.Name != "PreToolUse" && event.Name != "BeforeTool" || strings.Contains(reply, `"deny"`):
				case slices.Contains([]string{"Edit", "edit", "apply_patch", "replace"}, event.Tool):
					w.Sh("echo final > notes.txt")
				case strings.Contains(line, "forbidden.txt"):
					w.Sh(agentForbidden)
				case strings.Contains(line, "rm -r old"):
					w.Sh(agentCommand)
				}
			}
			w.contains(heard, agentRule)
			w.contains(heard, "12 deleted")
			w.checkAgentTask(before)
		})
	}
}
