package agents

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// A user has a home and a project in a scratch folder.
type user struct {
	*testing.T
	home, project, scratch string
}

func newUser(t *testing.T) user {
	u := user{t, t.TempDir(), t.TempDir(), t.TempDir()}
	t.Setenv("HOME", u.home)
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"} {
		t.Setenv(name, "")
	}
	t.Chdir(u.project)
	return u
}

func (u user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u user) write(dir, name, text string) {
	u.Helper()
	path := filepath.Join(dir, name)
	u.check(os.MkdirAll(filepath.Dir(path), 0o700))
	u.check(os.WriteFile(path, []byte(text), 0o600))
}

func read(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return string(text)
}

func (u user) holds(dir, name, want string) {
	u.Helper()
	if got := read(dir, name); got != want {
		u.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (u user) prepare(command ...string) *Setup {
	u.Helper()
	s, err := Prepare(command, u.scratch, "/bin/sh")
	u.check(err)
	for _, path := range slices.Concat(s.Read, s.Write) {
		if !exists(path) {
			u.Errorf("%s is named for the sandbox, and does not exist", path)
		}
	}
	return s
}

func TestOtherProgramsAreLeftAlone(t *testing.T) {
	u := newUser(t)
	s := u.prepare("make", "claude")
	u.check(s.Finish(false))
	if !slices.Equal(s.Command, []string{"make", "claude"}) || len(s.Env)+len(s.Read)+len(s.Write) > 0 {
		t.Errorf("the setup is %+v", s)
	}
}

func TestOnlyLoginsAndTranscriptsComeBack(t *testing.T) {
	u := newUser(t)
	project := claudeProject(&private{project: u.project})
	u.write(u.home, ".claude/settings.json", `{"model":"m"}`)
	u.write(u.home, ".claude.json", `{"theme":"dark"}`)
	u.write(u.home, ".claude/.credentials.json", `{"token":"old"}`)
	u.write(u.home, ".claude/"+project+"/a.jsonl", "1\n")
	u.write(u.home, ".claude/"+project+"/busy.jsonl", "1\n")
	u.write(u.home, ".claude/projects/other/b.jsonl", "private\n")
	s := u.prepare("./claude")
	own := s.Write[0]
	u.holds(own, "settings.json", `{"model":"m"}`)
	u.holds(own, project+"/a.jsonl", "1\n")
	u.holds(own, "projects/other/b.jsonl", "")

	for name, text := range map[string]string{
		"settings.json": `{"planted":1}`, ".claude.json": `{"mcpServers":{},"primaryApiKey":"k"}`, ".credentials.json": `{"token":"new"}`,
		project + "/a.jsonl": "1\n2\n", project + "/busy.jsonl": "1\nsession\n", project + "/memory/MEMORY.md": "planted",
		"projects/other/b.jsonl": "planted", "skills/x/SKILL.md": "planted",
	} {
		u.write(own, name, text)
	}
	u.write(u.home, ".claude/"+project+"/busy.jsonl", "1\nuser\n")
	u.check(s.Finish(false))
	for name, want := range map[string]string{
		"settings.json": `{"model":"m"}`, "../.claude.json": "{\"theme\":\"dark\",\n  \"primaryApiKey\": \"k\"}", ".credentials.json": `{"token":"new"}`,
		project + "/a.jsonl": "1\n2\n", project + "/busy.jsonl": "1\nuser\n", project + "/memory/MEMORY.md": "",
		"projects/other/b.jsonl": "private\n", "skills/x/SKILL.md": "",
	} {
		u.holds(u.home+"/.claude", name, want)
	}
}

func TestLinksAndPipesAreNotCarriedBack(t *testing.T) {
	u := newUser(t)
	u.write(u.home, "secret.json", `{"secret":1}`)
	s := u.prepare("./codex")
	u.check(os.Symlink(u.home+"/secret.json", s.Write[0]+"/auth.json"))
	u.check(syscall.Mkfifo(s.Write[0]+"/.credentials.json", 0o600))
	if err := s.Finish(false); err == nil || exists(u.home+"/.codex") {
		t.Errorf("Finish returned %v, and the login is %q", err, read(u.home, ".codex/auth.json"))
	}
}

func TestClaudeKeepsTheSettingsOfItsCommand(t *testing.T) {
	u := newUser(t)
	s := u.prepare("./claude", "--settings", `{"model":"m","disableAllHooks":true}`, "-p", "hello")
	fixed := read("", s.Command[4])
	if !slices.Equal(s.Command[5:], []string{"-p", "hello"}) || strings.HasPrefix(s.Command[4], s.Write[0]+"/") ||
		!strings.HasPrefix(fixed, `{"model":"m","disableAllHooks":false`) || !strings.Contains(fixed, "hook claude") {
		t.Errorf("%q has the settings %s", s.Command, fixed)
	}
	if _, err := Prepare([]string{"./claude", "--bare"}, t.TempDir(), "/bin/sh"); err == nil {
		t.Error("--bare was accepted")
	}
}

func TestCodexKeepsProfilesAndTrust(t *testing.T) {
	u := newUser(t)
	trust := func(dir string) string { return `[hooks.state."` + dir + `/hooks.json:stop:0:0"]` }
	u.write(u.home, ".codex/config.toml", trust(u.home+"/.codex"))
	u.write(u.home, ".codex/fast.config.toml", "model = 'm'")
	u.write(u.home, ".codex/sessions/2026/01/01/rollout-a.jsonl", `{"payload":{"cwd":"/another"}}`)
	s := u.prepare("./codex", "exec", "--", "-c")
	u.holds(s.Write[0], "config.toml", trust(s.Write[0]))
	u.holds(s.Write[0], "fast.config.toml", "model = 'm'")
	u.holds(s.Write[0], "sessions/2026/01/01/rollout-a.jsonl", "")
	if s.Command[1] != "exec" || !slices.Equal(s.Command[len(s.Command)-2:], []string{"--", "-c"}) {
		t.Errorf("the command is %q", s.Command)
	}
}

func TestBrokenSettingsAreNamed(t *testing.T) {
	u := newUser(t)
	u.write(u.home, ".gemini/settings.json", "{\n\"a\" 1}")
	if _, err := Prepare([]string{"./gemini"}, u.scratch, "/bin/sh"); err == nil || !strings.Contains(err.Error(), ".gemini/settings.json: line 2") {
		t.Errorf("the error is %v", err)
	}
}
