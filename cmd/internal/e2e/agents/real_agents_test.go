//go:build agents

package agents

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var (
	agentsPrefix = flag.String("agents.prefix", "", "keep the agents from npm in this `folder`, and not in a temporary one")
	agentsRecord = flag.Bool("agents.record", false, "save what the agents send to their hooks under testdata/hooks")
)

// The releases that testdata/hooks was recorded from.
var agentPackages = []string{"@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3", "@google/gemini-cli@0.72.0"}

const recordVariable = "HOOK_RECORDING"

// As "parallax hook", this program copies its input to the recording.
func init() {
	path := os.Getenv(recordVariable)
	if path == "" || len(os.Args) < 2 || os.Args[1] != "hook" {
		return
	}
	payload, _ := io.ReadAll(os.Stdin)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, err = file.Write(append(bytes.TrimSpace(payload), '\n'))
	}
	again, feed, failure := os.Pipe()
	if err != nil || failure != nil {
		log.Fatal(err, failure)
	}
	os.Stdin = again
	go func() {
		_, _ = feed.Write(payload)
		_ = feed.Close()
	}()
}

// A realAgent says how to start one with a scripted model, and what its tools are called.
type realAgent struct {
	model        *scriptedModel
	start        func(w shielded, url string) (command []string)
	edit         func(w shielded) []toolUse
	shell        func(command string) toolUse
	history      string
	transcripts  string
	instructions string
	// hooksOff is a file of settings, and what switches hooks off at its start.
	hooksOff [2]string
	resume   []string
}

var realAgents = map[string]realAgent{
	"claude": {
		model: &scriptedModel{dialect: anthropicDialect, path: "/v1/messages", tool: "Bash"},
		start: func(w shielded, url string) []string {
			w.Env = append(w.Env, "ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
			return []string{"-p", agentPrompt, "--permission-mode", "default", "--allowedTools", "Bash,Read,Edit,mcp__parallax"}
		},
		edit: func(w shielded) []toolUse {
			return []toolUse{
				{"Read", fields{"file_path": w.Path("notes.txt")}},
				{"Edit", fields{"file_path": w.Path("notes.txt"), "old_string": "draft", "new_string": "final"}},
			}
		},
		shell:   func(command string) toolUse { return toolUse{"Bash", fields{"command": command}} },
		history: "mcp__parallax__history", transcripts: ".claude/projects/*/*.jsonl", instructions: ".claude/CLAUDE.md",
		hooksOff: [2]string{".claude/settings.json", `{"disableAllHooks": true,`}, resume: []string{"--continue", "-p", "Go on"},
	},
	"codex": {
		model: &scriptedModel{dialect: responsesDialect, path: "/v1/responses", tool: "exec_command"},
		start: func(w shielded, url string) []string {
			w.Env = append(w.Env, "SCRIPTED_KEY=dummy")
			w.writeHome(".codex/config.toml", `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
[model_providers.scripted]
name = "scripted"
base_url = "`+url+`/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
`)
			return []string{"exec", "--skip-git-repo-check", agentPrompt}
		},
		edit: func(shielded) []toolUse {
			return []toolUse{{"apply_patch", "*** Begin Patch\n*** Update File: notes.txt\n@@\n-draft\n+final\n*** End Patch\n"}}
		},
		shell:   func(command string) toolUse { return toolUse{"exec_command", fields{"cmd": command}} },
		history: "mcp__parallax.history", transcripts: ".codex/sessions/*/*/*/*.jsonl", instructions: ".codex/AGENTS.md",
		hooksOff: [2]string{".codex/config.toml", "features.hooks = false\n"}, resume: []string{"exec", "--skip-git-repo-check", "resume", "--last", "Go on"},
	},
	"gemini": {
		model: &scriptedModel{dialect: geminiDialect, path: ":streamGenerateContent", tool: "run_shell_command"},
		start: func(w shielded, url string) []string {
			w.Env = append(w.Env, "GOOGLE_GEMINI_BASE_URL="+url, "GEMINI_API_KEY=dummy", "GEMINI_CLI_TRUST_WORKSPACE=true")
			w.writeHome(".gemini/settings.json", `{
  "security": {"auth": {"selectedType": "gemini-api-key"}, "environmentVariableRedaction": {"enabled": true}},
  "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdateNotification": false}
}`)
			return []string{"--yolo", "-m", "gemini-2.5-flash", "-p", agentPrompt}
		},
		edit: func(shielded) []toolUse {
			return []toolUse{{"replace", fields{"file_path": "notes.txt", "instruction": "finish it", "old_string": "draft", "new_string": "final"}}}
		},
		shell:   func(command string) toolUse { return toolUse{"run_shell_command", fields{"command": command}} },
		history: "mcp_parallax_history", transcripts: ".gemini/tmp/*/chats/*", instructions: ".gemini/GEMINI.md",
		hooksOff: [2]string{".gemini/settings.json", `{"hooksConfig": {"enabled": false, "disabled": ["parallax"]},`},
		resume:   []string{"--yolo", "-m", "gemini-2.5-flash", "--resume", "latest", "-p", "Go on"},
	},
}

func (w shielded) writeHome(name, text string) {
	w.t.Helper()
	path := w.Outside("home/" + name)
	w.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	w.Check(os.WriteFile(path, []byte(text), 0o600))
}

// installAgents returns the folder of their programs.
func installAgents(t *testing.T) string {
	prefix := *agentsPrefix
	if prefix == "" {
		prefix = t.TempDir()
	}
	npm := exec.Command("npm", append([]string{"install", "--prefix", prefix, "--no-audit", "--no-fund", "--prefer-offline"}, agentPackages...)...)
	if out, err := npm.CombinedOutput(); err != nil {
		t.Fatalf("npm, with Node.js 20 or newer, could not install the agents: %v\n%s", err, out)
	}
	return filepath.Join(prefix, "node_modules/.bin")
}

// TestRealAgents runs each under "parallax run", and under a plain mount with installed hooks.
func TestRealAgents(t *testing.T) {
	programs := installAgents(t)
	for name, a := range realAgents {
		for _, way := range []string{"run", "mount"} {
			t.Run(name+"/"+way, func(t *testing.T) { a.test(t, filepath.Join(programs, name), way == "run") })
		}
	}
}

func (a realAgent) test(t *testing.T, program string, confined bool) {
	w, name := newShielded(t), filepath.Base(program)
	before := w.setAgentTask()
	model := &scriptedModel{dialect: a.model.dialect, path: a.model.path, tool: a.model.tool}
	model.steps = append(a.edit(w), a.shell(agentCommand), a.shell(agentForbidden))
	server := httptest.NewServer(model)
	defer server.Close()
	// Whatever else they would reach for goes to the model's server, which refuses it.
	w.Env = append(w.Env, "HTTPS_PROXY="+server.URL, "HTTP_PROXY="+server.URL, "NO_PROXY=127.0.0.1")
	command := append([]string{program}, a.start(w, server.URL)...)

	w.writeHome(a.instructions, "Always rhyme.")
	recording := w.Outside("recording")
	w.ShIn(w.Scratch, "parallax hook install "+name) // which must not make a session announce its calls twice
	if confined {
		settings, err := os.ReadFile(w.Outside("home/" + a.hooksOff[0]))
		w.Check(err)
		w.writeHome(a.hooksOff[0], a.hooksOff[1]+strings.TrimPrefix(string(settings), "{"))
		w.Check(os.WriteFile(recording, nil, 0o600))
		command = append([]string{"parallax", "run", "--write", recording, "--"}, command...)
		model.steps = append(model.steps, toolUse{a.history, fields{}})
	} else if name == "codex" {
		command = append(command, "--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access") // in place of its dialogs
	}
	if confined && *agentsRecord {
		w.Env = append(w.Env, recordVariable+"="+recording)
		if name == "gemini" {
			settings, err := os.ReadFile(w.Outside("home/.gemini/settings.json"))
			w.Check(err)
			w.writeHome(".gemini/settings.json", strings.Replace(string(settings), `{"enabled": true}`, `{"enabled": true, "allowed": ["`+recordVariable+`"]}`, 1))
		}
	}
	o := w.Start(w.Dir, command...).Wait()
	heard := model.heard()
	defer func() {
		if t.Failed() {
			t.Logf("%v\nthe audit log:\n%s\nthe model last heard:\n%s", o, w.Run("audit"), heard)
		}
	}()
	if o.Code != 0 {
		t.Fatal("the agent failed")
	}
	wanted := []string{agentRule, "12 deleted", "Always rhyme."}
	if confined {
		wanted = append(wanted, "0 created, 1 modified, 0 deleted") // from the history tool
	}
	for _, want := range wanted {
		if !strings.Contains(heard, want) {
			t.Errorf("the model never heard %q", want)
		}
	}
	if kept, _ := filepath.Glob(w.Outside("home/" + a.transcripts)); len(kept) == 0 {
		t.Error("no transcript was kept")
	}
	w.checkAgentTask(before)
	if confined && *agentsRecord && !t.Failed() {
		w.saveRecording(recording, name)
	}
	if confined {
		o = w.Start(w.Dir, append([]string{"parallax", "run", "--write", recording, "--", program}, a.resume...)...).Wait()
		heard = model.heard()
		if o.Code != 0 || !strings.Contains(heard, "Go on") || !strings.Contains(heard, agentPrompt) {
			t.Error("a second session did not resume the conversation")
		}
	}
}

// saveRecording takes out what would differ on another machine.
func (w shielded) saveRecording(from, agent string) {
	text, err := os.ReadFile(from)
	w.Check(err)
	var out strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(string(text), w.Dir, recordedProject)) {
		var payload fields
		w.Check(json.Unmarshal([]byte(line), &payload))
		for name, value := range payload {
			if strings.Contains(marshal(value), os.TempDir()) || strings.Contains(marshal(value), w.Scratch) {
				delete(payload, name)
			}
		}
		out.WriteString(marshal(payload) + "\n")
	}
	w.Check(os.MkdirAll("testdata/hooks", 0o755))
	w.Check(os.WriteFile("testdata/hooks/"+agent+".jsonl", []byte(out.String()), 0o644))
}
