package agents

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"parallax/agent/home"
	"parallax/internal/fspath"
)

// A user has a home and a project in a scratch folder.
type user struct {
	*testing.T
	home, project, own string // own is the private home
}

func newUser(t *testing.T) user {
	u := user{t, t.TempDir(), t.TempDir(), t.TempDir() + "/home"}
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

func contents(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return string(text)
}

func (u user) holds(dir, name, want string) {
	u.Helper()
	if got := contents(dir, name); got != want {
		u.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (u user) link(target, dir, name string) {
	u.Helper()
	path := filepath.Join(dir, name)
	u.check(os.MkdirAll(filepath.Dir(path), 0o700))
	u.check(os.Symlink(target, path))
}

func (u user) try(otr bool, command ...string) (*Setup, error) {
	h, err := home.Open(u.own)
	u.check(err)
	u.Cleanup(func() { _ = h.Close() })
	return Prepare(command, Place{Home: h, Project: u.project, Scratch: u.TempDir(), Program: "/bin/sh", OTR: otr})
}

// start returns a session that exchanges nothing until it is finished. One that never is has crashed.
func (u user) start(command ...string) *Setup {
	u.Helper()
	s, err := u.try(false, command...)
	u.check(err)
	if st := s.state; st != nil {
		st.unwatch()
		st.stop = make(chan struct{})
		u.Cleanup(st.close)
	}
	return s
}

// session writes files in its home, given as names and texts.
func (u user) session(agent string, files ...string) {
	u.Helper()
	s := u.start(agent)
	for pair := range slices.Chunk(files, 2) {
		u.write(u.own, pair[0], pair[1])
	}
	u.check(s.Finish())
	if len(s.Notices) > 0 {
		u.Errorf("it said %q", s.Notices)
	}
}

func (u user) mentions(dir, name string, words ...string) {
	u.Helper()
	for _, word := range words {
		if wanted, text := word[0] != '!', contents(dir, name); strings.Contains(text, strings.TrimPrefix(word, "!")) != wanted {
			u.Errorf("%s is wrong about %s:\n%s", name, word, text)
		}
	}
}

func TestOtherProgramsAreLeftAlone(t *testing.T) {
	u := newUser(t)
	s := u.start("make", "claude")
	u.check(s.Finish())
	if !slices.Equal(s.Command, []string{"make", "claude"}) || len(s.Env)+len(s.Read)+len(s.Shared) > 0 || HomeSuffix(s.Command) != "" {
		t.Errorf("the setup is %+v", s)
	}
}

func TestEachAccountHasItsOwnHome(t *testing.T) {
	u := newUser(t)
	usual := HomeSuffix([]string{"codex"})
	t.Setenv("CODEX_HOME", u.home+"/work")
	if moved := HomeSuffix([]string{"codex"}); usual != ".codex" || moved == usual {
		t.Errorf("the homes end in %q and %q", usual, moved)
	}
}

func TestAllIsKeptAndOnlyLoginsAndTranscriptsComeOut(t *testing.T) {
	u := newUser(t)
	project := ".claude/projects/" + slug(u.project)
	in := func(dir string) string { return `{"cwd":"` + dir + `"}` + "\n" }
	u.write(u.home, ".claude/settings.json", `{"model":"m"}`)
	u.write(u.home, ".claude.json", `{"theme":"dark"}`)
	u.write(u.home, ".claude/.credentials.json", `{"token":"old"}`)
	u.write(u.home, project+"/a.jsonl", "1\n")
	u.write(u.home, project+"-2/b.jsonl", in(u.project+"-2"))
	u.write(u.home, ".claude/projects/other/b.jsonl", "private\n")
	u.session("claude")
	u.holds(u.own, ".claude/settings.json", `{"model":"m"}`)
	u.holds(u.own, project+"/a.jsonl", "1\n")
	u.holds(u.own, project+"-2/b.jsonl", "")
	u.holds(u.own, ".claude/projects/other/b.jsonl", "")

	carried := []string{
		".claude/.credentials.json", `{"token":"new"}`, project + "/a.jsonl", "1\n2\n", project + "/1-2/tool-results/x.txt", "long",
		project + "--claude-worktrees-w/c.jsonl", in(u.project + "/.claude/worktrees/w"),
	}
	kept := []string{
		".claude/settings.json", `{"planted":1}`, project + "/memory/MEMORY.md", "planted", project + "/memory/subagents/x.md", "planted",
		project + "-2/c.jsonl", in(u.project), ".claude/projects/other/c.jsonl", "planted", ".claude/skills/x/SKILL.md", "planted",
	}
	u.session("claude", slices.Concat(carried, kept, []string{".claude/.claude.json", `{"mcpServers":{},"primaryApiKey":"k"}`})...)
	u.session("claude")
	u.holds(u.home, ".claude.json", "{\"theme\":\"dark\",\n  \"primaryApiKey\": \"k\"}")
	for pair := range slices.Chunk(carried, 2) {
		u.holds(u.home, pair[0], pair[1])
	}
	for pair := range slices.Chunk(kept, 2) {
		u.holds(u.own, pair[0], pair[1])
		u.mentions(u.home, pair[0], "!"+pair[1])
	}
}

func TestTranscriptsThatChangeOnBothSides(t *testing.T) {
	u := newUser(t)
	project := ".claude/projects/" + slug(u.project) + "/"
	cases := map[string]struct{ outside, inside, wantOutside, wantInside string }{
		"forked.jsonl":    {"1\nuser\n", "1\nsession\n", "1\nuser\n", "1\nsession\n"},
		"ahead.jsonl":     {"1\n2\n", "1\n2\n3\n", "1\n2\n3\n", "1\n2\n3\n"},
		"behind.jsonl":    {"1\n2\n3\n", "1\n2\n", "1\n2\n3\n", "1\n2\n3\n"},
		"shortened.jsonl": {"", "1", "1\n", "1\n"},
	}
	for name := range cases {
		u.write(u.home, project+name, "1\n")
	}
	u.write(u.home, project+"deleted.jsonl", "1\n")
	s := u.start("claude")
	for name, c := range cases {
		u.write(u.own, project+name, c.inside)
		if c.outside != "" {
			u.write(u.home, project+name, c.outside)
		}
	}
	u.check(os.Remove(filepath.Join(u.home, project, "deleted.jsonl")))
	u.check(s.Finish())
	u.session("claude")
	for name, c := range cases {
		u.holds(u.home, project+name, c.wantOutside)
		u.holds(u.own, project+name, c.wantInside)
	}
	u.holds(u.own, project+"deleted.jsonl", "")
	u.holds(u.home, project+"deleted.jsonl", "")
}

func TestTheNextStartFinishesACrashedSession(t *testing.T) {
	u := newUser(t)
	const rollout = ".codex/sessions/2026/01/01/rollout-a.jsonl"
	text, then := `{"payload":{"cwd":"`+u.own+`/.codex/worktrees/a"}}`, time.Unix(1e9, 0)
	u.write(u.home, ".codex/auth.json", `{"token":"old"}`)
	u.start("codex")
	u.write(u.own, ".codex/auth.json", `{"token":"new"}`)
	u.write(u.own, rollout, text)
	u.check(os.Chtimes(filepath.Join(u.own, rollout), then, then))
	u.start("codex")
	u.holds(u.home, ".codex/auth.json", `{"token":"new"}`)
	u.holds(u.home, rollout, text)
	if info, err := os.Stat(filepath.Join(u.home, rollout)); err != nil || !info.ModTime().Equal(then) {
		t.Errorf("the transcript has lost its time: %v, %v", info, err)
	}
}

func TestLogins(t *testing.T) {
	u := newUser(t)
	const login = ".local/share/opencode/auth.json"
	u.session("opencode", login, `{"a":1}`)
	u.holds(u.home, login, `{"a":1}`)
	u.session("opencode", login, `{"a":`)
	u.holds(u.home, login, `{"a":1}`)
	u.session("opencode")
	u.holds(u.own, login, `{"a":1}`)

	s := u.start("opencode")
	u.write(u.own, login, `{"https://x":{"type":"well\u006bnown"}}`)
	if err := s.Finish(); err == nil {
		t.Error("a source of settings passed for a login")
	}
	u.holds(u.home, login, `{"a":1}`)

	u.check(os.Remove(filepath.Join(u.home, login)))
	u.session("opencode")
	u.holds(u.own, login, "")

	u.session("gemini", ".gemini/gemini-credentials.json", "0a:1b:2c")
	u.holds(u.home, ".gemini/gemini-credentials.json", "0a:1b:2c")
}

func TestSettingsFollowTheUsersAndKeepTheSessions(t *testing.T) {
	u := newUser(t)
	u.write(u.home, ".claude.json", `{"starts":1,"projects":{"/a":{}},"old":1}`)
	u.session("claude", ".claude/.claude.json", `{"starts":5,"projects":{"/a":{},"/trusted":{}},"old":1}`)
	u.write(u.home, ".claude.json", `{"starts":2,"projects":{"/a":{},"`+u.project+`/b":{}}}`)
	u.session("claude")
	u.mentions(u.own, ".claude/.claude.json", `"starts": 2`, "/trusted", "/b", "!old")

	u.write(u.home, ".codex/config.toml", "a = 1")
	u.session("codex", ".codex/config.toml", "a = 2")
	u.write(u.home, ".codex/config.toml", "a = 3")
	u.session("codex")
	u.holds(u.own, ".codex/config.toml", "a = 3")
	u.holds(u.own, strings.Join(glob(os.DirFS(u.own), ".codex/config.toml.aside-*"), ""), "a = 2")
}

func TestOtherProjectsEntriesStayOutside(t *testing.T) {
	u := newUser(t)
	entry := func(token string) object {
		return object{"trusted": true, "mcpServers": object{"s": object{"token": token}}}
	}
	users := compact(object{"mcpServers": "global", "projects": object{
		u.project: entry("own"), u.project + "/part": entry("below"), filepath.Dir(u.project): entry("higher"), u.project + "2": entry("sibling"),
	}})
	u.write(u.home, ".claude.json", users)
	u.session("claude")
	u.holds(u.home, ".claude.json", users)
	u.mentions(u.own, ".claude/.claude.json", "global", `"own"`, "below", `"`+filepath.Dir(u.project)+`"`, "!higher", "!sibling", "!"+u.project+"2")

	u.session("claude", ".claude/.claude.json", `{"primaryApiKey":"renewed"}`)
	u.mentions(u.home, ".claude.json", "renewed", "higher", "sibling")
}

func TestHooksComeBackWhateverASessionHasLeft(t *testing.T) {
	u := newUser(t)
	u.write(u.home, ".config/parallax/agents/mine.yaml", "folders: {path: ~/.mine}\nhooks: {format: claude, file: hooks.json}")
	for agent, file := range map[string]string{
		"gemini": ".gemini/settings.json", "copilot": ".copilot/hooks/parallax.json", "opencode": ".config/opencode/plugins/parallax.js", "mine": ".mine/hooks.json",
	} {
		u.session(agent)
		first := contents(u.own, file)
		u.session(agent)
		u.mentions(u.own, file, "/bin/sh")
		if again := contents(u.own, file); strings.Count(again, "PARALLAX_")+strings.Count(again, "/bin/sh") != strings.Count(first, "PARALLAX_")+strings.Count(first, "/bin/sh") {
			t.Errorf("a second start made it:\n%s", again)
		}
		for _, text := range []string{"{}", "broken", `{"hooks":1}`} {
			u.session(agent, file, text)
			u.session(agent)
			u.mentions(u.own, file, "/bin/sh")
		}
		u.holds(u.home, file, "")
	}
}

func TestLinksAndPipesAreNotCarriedBack(t *testing.T) {
	u := newUser(t)
	u.write(u.home, "secret.json", `{"cwd":"`+u.project+`"}`)
	s := u.start("codex")
	u.link(u.home+"/secret.json", u.own, ".codex/auth.json")
	u.link(u.home+"/secret.json", u.own, ".codex/sessions/1/1/1/rollout-a.jsonl")
	for _, name := range []string{".credentials.json", "sessions/2", "sessions/1/1/1/rollout-b.jsonl"} {
		u.check(syscall.Mkfifo(u.own+"/.codex/"+name, 0o600))
	}
	if err := s.Finish(); err == nil || fspath.Exists(u.home+"/.codex") {
		t.Errorf("Finish returned %v, and the login is %q", err, contents(u.home, ".codex/auth.json"))
	}
	u.start("codex")
}

func TestWhatInstructionsLeadToIsShared(t *testing.T) {
	u := newUser(t)
	for _, name := range []string{"src/skill/SKILL.md", "notes/deep file.md", ".claude/docs/a.txt", "private/diary.md", "private/key"} {
		u.write(u.home, name, "text")
	}
	u.write(u.home, "notes/style.md", `@deep\ file.md`)
	u.write(u.home, "dotfiles/CLAUDE.md", "@~/notes/style.md and @docs/a.txt, @docs/a.txt @"+u.project+"/own.md me@private/key")
	u.write(u.project, "own.md", "@~/private/diary.md")
	u.link("../dotfiles/CLAUDE.md", u.home, ".claude/CLAUDE.md")
	u.link("../../src/skill", u.home, ".claude/skills/linked")
	u.link(u.home+"/private", u.home, ".claude/skills/strangers/data")
	s := u.start("claude")
	for name, want := range map[string]bool{
		".claude/skills/linked": true, "notes/style.md": true, "notes/deep file.md": true, ".claude/docs/a.txt": true,
		".claude/skills/strangers/data": false, "private/diary.md": false, "private/key": false,
	} {
		if slices.Contains(s.Shared, filepath.Join(u.home, name)) != want {
			t.Errorf("wrong about %s in %q", name, s.Shared)
		}
	}
	u.holds(u.own, ".claude/docs/a.txt", "text")
	u.holds(u.own, ".claude/skills/linked/SKILL.md", "text")
}

func TestMemoryIsTheRepositorys(t *testing.T) {
	u := newUser(t)
	memory := ".claude/projects/" + slug(u.project) + "/memory/MEMORY.md"
	u.write(u.home, memory, "remembered")
	u.write(u.project, ".git/HEAD", "ref: refs/heads/main")
	u.write(u.project, "sub/file", "")
	u.project += "/sub"
	u.session("claude")
	u.holds(u.own, memory, "remembered")
}

func TestSwitchesOfHooksAreNoticed(t *testing.T) {
	u := newUser(t)
	u.write(u.project, ".gemini/settings.json", `{"hooksConfig":{"enabled":false}}`)
	t.Setenv("OPENCODE_PURE", "1")
	t.Setenv("CLAUDE_CODE_SIMPLE", "false")
	for command, want := range map[string]string{
		"claude --safe-mode": "--safe-mode", "claude -- --safe-mode": "", "codex exec --disable=hooks": "--disable hooks", "codex --disable hooks": "--disable hooks",
		"codex --disable apps hooks": "", "opencode": "the variable OPENCODE_PURE", "gemini": "hooksConfig.enabled in .gemini/settings.json",
	} {
		if got := u.start(strings.Fields(command)...).HooksOff; got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
	for _, command := range []string{"claude --bare", "codex -s read-only"} {
		if _, err := u.try(false, strings.Fields(command)...); err == nil {
			t.Errorf("%s was accepted", command)
		}
	}
}

func TestClaudeKeepsTheSettingsOfItsCommand(t *testing.T) {
	u := newUser(t)
	s := u.start("npx", "claude", "--settings", `{"model":"m","disableAllHooks":true}`, "-p", "hello")
	if !slices.Equal(s.Command[6:], []string{"-p", "hello"}) || strings.HasPrefix(s.Command[5], u.own) {
		t.Errorf("the command is %q", s.Command)
	}
	u.mentions("", s.Command[5], `{"model":"m","disableAllHooks":false`, "hook claude")
}

func TestCodexKeepsProfilesAndTrust(t *testing.T) {
	u := newUser(t)
	trust := func(dir string) string { return `[hooks.state."` + dir + `/.codex/hooks.json:stop:0:0"]` }
	u.write(u.home, ".codex/config.toml", trust(u.home))
	u.write(u.home, ".codex/fast.config.toml", "model = 'm'")
	u.write(u.home, ".codex/sessions/2026/01/01/rollout-a.jsonl", `{"payload":{"cwd":"/another"}}`)
	s := u.start("./codex", "exec", "--sandbox", "workspace-write", "--", "-c")
	u.holds(u.own, ".codex/config.toml", trust(u.own))
	u.holds(u.own, ".codex/fast.config.toml", "model = 'm'")
	u.holds(u.own, ".codex/sessions/2026/01/01/rollout-a.jsonl", "")
	if s.Command[1] != "exec" || !slices.Equal(s.Command[len(s.Command)-2:], []string{"--", "-c"}) || slices.Contains(s.Command, "--sandbox") || len(s.Notices) != 1 {
		t.Errorf("the command is %q, and it said %q", s.Command, s.Notices)
	}
}

func TestBrokenSettingsAreNamed(t *testing.T) {
	u := newUser(t)
	u.write(u.home, ".gemini/settings.json", "{\n\"a\" 1}")
	if _, err := u.try(false, "./gemini"); err == nil || !strings.Contains(err.Error(), ".gemini/settings.json: line 2") {
		t.Errorf("the error is %v", err)
	}
}
