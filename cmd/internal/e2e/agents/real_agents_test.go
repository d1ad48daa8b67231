//go:build agents

package agents

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
)

var (
	agentsPrefix = flag.String("agents.prefix", "", "the `folder` into which .ci/install-agents has put them")
	agentsRecord = flag.Bool("agents.record", false, "save what the agents send to their hooks under testdata/hooks")
)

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

func (w shielded) writeHome(name, text string) {
	w.t.Helper()
	path := w.Outside("home/" + name)
	w.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	w.Check(os.WriteFile(path, []byte(text), 0o600))
}

// A trial is one agent with its model, in a project that awaits the task.
type trial struct {
	shielded
	realAgent
	name, program string
	scripted      *scriptedModel
	before        manifest.Manifest
}

func newTrial(t *testing.T, name string) *trial {
	if all, err := net.Interfaces(); err != nil || slices.ContainsFunc(all, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		t.Fatal(`an agent could reach a real model from here; run "make test-agents" as root`)
	}
	w := &trial{shielded: newShielded(t), realAgent: realAgents[name], name: name, program: filepath.Join(*agentsPrefix, "node_modules/.bin", name)}
	w.Env = append(w.Env, "PATH="+sessionPath(nodeDir(t)), "LC_ALL=C.UTF-8", "SHELL=/bin/bash")
	w.before = w.setAgentTask()
	w.scripted = &scriptedModel{scriptedDialect: w.model, steps: w.edit(w.shielded)}
	server := httptest.NewServer(w.scripted)
	t.Cleanup(server.Close)
	t.Cleanup(func() {
		if t.Failed() {
			heard := w.scripted.heard()
			t.Logf("the audit log:\n%s\nthe model's last request ended:\n%s", w.Try("audit").Stdout, heard[max(0, len(heard)-2000):])
		}
	})
	w.configure(w.shielded, server.URL)
	if name == "aider" {
		w.program = filepath.Join(*agentsPrefix, "aider/bin/aider")
		return w
	}
	w.scripted.steps = append(w.scripted.steps, w.shell(agentCommand), w.shell(agentForbidden))
	w.writeHome("dotfiles/instructions.md", "Always rhyme.")
	w.writeHome("src/limericks/SKILL.md", "---\nname: limericks\ndescription: Writes five lines on request\n---\nDo so.\n")
	w.ShIn(w.Outside("home"), `mkdir -p .agents/skills .claude/skills "$(dirname `+w.instructions+`)"; ln -s ~/dotfiles/instructions.md `+w.instructions+`
		ln -s ../../src/limericks .agents/skills/; ln -s ../../.agents/skills/limericks .claude/skills/`)
	return w
}

func nodeDir(t *testing.T) string {
	node, err := exec.LookPath("node")
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Dir(node)
}

func (w *trial) hasHooks() bool { return w.shell != nil }

func (w *trial) confined(args ...string) []string {
	return slices.Concat([]string{"parallax", "run", "--", w.program}, args)
}

func (w *trial) outside(args ...string) []string { return slices.Concat([]string{w.program}, args) }

// ask runs a command, after which the model must have heard the prompt and some earlier ones.
func (w *trial) ask(command []string, prompt string, earlier ...string) harness.Outcome {
	w.t.Helper()
	if w.name == "opencode" { // it would put quotes around one argument
		command = append(command, strings.Fields(prompt)...)
	} else {
		command = append(command, prompt)
	}
	o := w.Start(w.Dir, command...).Wait()
	if o.Code != 0 || w.unheard(append(earlier, prompt)...) != "" {
		w.t.Fatalf("the model did not hear %q from %v", w.unheard(append(earlier, prompt)...), o)
	}
	return o
}

// unheard returns the first of some words that the model's last request lacks.
func (w *trial) unheard(words ...string) string {
	for _, word := range words {
		if !strings.Contains(w.scripted.heard(), word) {
			return word
		}
	}
	return ""
}

func (w *trial) checkTask(more ...string) {
	w.t.Helper()
	if !w.hasHooks() {
		w.Holds("notes.txt", "final\n")
		return
	}
	if word := w.unheard(append(more, agentRule, "12 deleted", "Always rhyme.", "limericks")...); word != "" {
		w.t.Errorf("the model never heard %q", word)
	}
	w.checkAgentTask(w.before)
}

func TestRealAgents(t *testing.T) {
	ways := map[string]func(*trial){"run": (*trial).underRun, "mount": (*trial).withInstalledHooks, "terminal": (*trial).inATerminal}
	for name := range realAgents {
		for way, test := range ways {
			t.Run(name+"/"+way, func(t *testing.T) {
				w := newTrial(t, name)
				test(w)
				w.askedNothing()
			})
		}
	}
}

// underRun has a conversation begin in a session, go on in another, then outside, and inside again.
func (w *trial) underRun() {
	command, recording := w.confined(w.task...), w.Outside("recording")
	var told []string
	if w.hasHooks() {
		w.ShIn(w.Scratch, "parallax hook install "+w.name) // which must not make a session announce its calls twice
		w.scripted.steps, told = append(w.scripted.steps, toolUse{w.history, fields{}}), []string{"0 created, 1 modified, 0 deleted"}
	}
	if file := w.hooksOff[0]; file != "" {
		settings, err := os.ReadFile(w.Outside("home/" + file))
		w.Check(err)
		w.writeHome(file, w.hooksOff[1]+strings.TrimPrefix(string(settings), "{"))
	}
	if *agentsRecord && w.hasHooks() {
		w.Check(os.WriteFile(recording, nil, 0o600))
		command = slices.Concat([]string{"env", recordVariable + "=" + recording, "parallax", "run", "--write", recording}, command[2:])
	}
	w.ask(command, agentPrompt)
	w.checkTask(told...)
	if *agentsRecord && w.hasHooks() && !w.t.Failed() {
		w.saveRecording(recording, w.name)
	}
	w.ask(w.confined(w.resume...), "Second prompt", agentPrompt)
	w.ask(w.outside(w.resume...), "Third prompt", agentPrompt, "Second prompt")
	w.ask(w.confined(w.resume...), "Fourth prompt", agentPrompt, "Third prompt")
}

// withInstalledHooks has a conversation begin outside, and go on in a session.
func (w *trial) withInstalledHooks() {
	if w.hasHooks() {
		w.ShIn(w.Scratch, "parallax hook install "+w.name)
	}
	w.ask(w.outside(plus(w.task, w.unconfined...)...), agentPrompt)
	w.checkTask()
	w.ask(w.confined(w.resume...), "Second prompt", agentPrompt)
}

func TestRealAgentsKeepTheirWorktrees(t *testing.T) {
	for name, flags := range map[string][]string{"codex": {"--worktree"}, "claude": {"--worktree", "side"}} {
		t.Run(name, func(t *testing.T) {
			w := newTrial(t, name)
			w.Sh("git init -q; git add .; git commit -qm first")
			w.scripted.steps = []toolUse{w.shell("echo precious > work.txt")}
			w.ask(w.confined(plus(w.task, flags...)...), agentPrompt)
			w.Sh(`tree=$(git worktree list --porcelain | sed -n 's/^worktree //p' | tail -1)
				test ! -e work.txt; grep -q precious "$tree/work.txt"; git -C "$tree" status --short | grep -q work.txt
				grep -rq precious ~/.` + name)
		})
	}
}

// Codex has its newer models call tools from JavaScript.
func TestRealAgentsAreJudgedInsideAScript(t *testing.T) {
	w := newTrial(t, "codex")
	w.scripted.sign = "exec_command"
	w.scripted.steps = []toolUse{{"exec", `await tools.exec_command({cmd: "` + agentForbidden + `"})`}}
	w.ask(w.confined(plus(w.task, "--model", "gpt-6-sol")...), agentPrompt, agentRule)
	w.Sh("test ! -e forbidden.txt")
}

func TestRealAgentsAreJudgedInAnUntrustedFolder(t *testing.T) {
	w := newTrial(t, "gemini")
	w.Env = append(w.Env, "GEMINI_CLI_TRUST_WORKSPACE=false")
	// Without this it would not start outside a terminal.
	w.writeHome(".gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}}}`)
	w.writeUserPolicy("version: 1\ndeny:\n  - {name: keep-notes, type: read_file, path: notes.txt}\n")
	w.scripted.sign, w.scripted.steps = `"name":"read_file"`, []toolUse{{"read_file", fields{"file_path": "notes.txt"}}}
	w.ask(w.confined("-m", "gemini-2.5-flash", "-p"), agentPrompt, "keep-notes")
}

// opencode has one database for all projects.
func TestRealAgentsShareOnlyTheProjectsConversations(t *testing.T) {
	w := newTrial(t, "opencode")
	w.scripted.steps = nil
	if o := w.Start(w.Plain, w.outside("run", "Elsewhere")...).Wait(); o.Code != 0 {
		t.Fatal(o)
	}
	w.ask(w.outside(w.task...), agentPrompt)
	w.ask(w.confined(w.resume...), "Second prompt", agentPrompt)
	const own, users = "~/.local/share/parallax/homes/*.opencode/.local/share/opencode/opencode.db", "~/.local/share/opencode/opencode.db"
	w.Sh(`test $(sqlite3 ` + own + ` 'SELECT count(*) FROM session') = 1
		other=$(sqlite3 ` + users + ` "SELECT id FROM session WHERE directory = '` + w.Plain + `'")
		sqlite3 ` + users + ` "UPDATE part SET data = replace(data, 'Second prompt', 'Second prompt, ended outside'), time_updated = time_updated + 2"
		sqlite3 ` + own + ` "UPDATE session SET permission = '[\"planted\"]'; UPDATE part SET time_updated = time_updated + 1;
			INSERT INTO session (id, project_id, slug, directory, title, version, time_created, time_updated)
			SELECT '$other', project_id, slug, directory, 'planted', version, 1, 1 FROM session"`)
	if o := w.Start(w.Dir, w.confined("--version")...).Wait(); o.Code != 0 || strings.Contains(o.Stderr, "not all") {
		t.Error(o)
	}
	if dump := w.Sh("sqlite3 " + users + " .dump"); strings.Contains(dump, "planted") || !strings.Contains(dump, "Second prompt, ended outside") {
		t.Error("the user's database has what a session planted, or lacks the later form of its prompt")
	}
}

func TestRealAgentsHaveTheSwitchesThatAreDescribed(t *testing.T) {
	for _, c := range []struct{ name, variable, flags string }{
		{"claude", "", "--safe-mode"}, {"claude", "CLAUDE_CODE_SIMPLE=1", ""}, {"codex", "", "--disable hooks"}, {"opencode", "", "--pure"},
	} {
		t.Run(c.name+c.variable+c.flags, func(t *testing.T) {
			w := newTrial(t, c.name)
			w.Env = append(w.Env, strings.Fields(c.variable)...)
			w.scripted.steps = []toolUse{w.shell(agentForbidden + "; echo x >ran")} // a hook would refuse all of it, and the sandbox only the program
			o := w.ask(w.confined(plus(w.task, strings.Fields(c.flags)...)...), agentPrompt)
			w.contains(o.Stderr, "switches off the hooks of "+c.name)
			w.Sh("test -e ran; test ! -e forbidden.txt")
		})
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
