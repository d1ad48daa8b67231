package agents

import (
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// standIn installs a program with an agent's name, and returns the way to start it with a script.
func (w sandboxed) standIn(name string) (start func(script string, args ...string) *harness.Process) {
	program := w.plant("bin/"+name, `#!/bin/sh -eu
		fails() { if "$@"; then echo "did not fail: $*" >&2; exit 9; fi; }
		eval "$SCRIPT"`)
	return func(script string, args ...string) *harness.Process {
		return w.Start(w.Scratch, slices.Concat([]string{"env", "SCRIPT=" + script, "parallax", "-C", w.Dir, "run", "--", program}, args)...)
	}
}

func (w sandboxed) succeeds(p *harness.Process) harness.Outcome {
	w.t.Helper()
	o := p.Wait()
	if o.Code != 0 {
		w.t.Fatal(o)
	}
	return o
}

func TestAnAgentLosesNothingHoweverItsSessionEnds(t *testing.T) {
	const work = `cd "$CODEX_HOME"; mkdir -p worktrees/a sessions/1/2/3 skills/planted
		echo precious > worktrees/a/work; echo '{"token":"new"}' > auth.json; echo planted | tee config.toml > skills/planted/SKILL.md
		echo "{\"cwd\":\"$OLDPWD\"}" > sessions/1/2/3/rollout-a.jsonl
		cd "$OLDPWD"; echo $PPID > supervisor; until test -e go; do sleep 0.01; done`
	for name, end := range map[string]func(w sandboxed, supervisor int){
		"the command ends":         func(w sandboxed, _ int) { w.Sh("touch go") },
		"the supervisor is killed": func(w sandboxed, supervisor int) { w.Check(unix.Kill(supervisor, unix.SIGKILL)) },
		"the daemon is killed":     func(w sandboxed, _ int) { w.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newSandboxed(t)
			w.plant("home/.codex/auth.json", `{"token":"old"}`)
			codex := w.standIn("codex")
			session := codex(work)
			supervisor, _ := w.watch("supervisor")
			end(w, supervisor)
			session.Wait()
			if name == "the daemon is killed" {
				w.Mount()
			}
			w.succeeds(codex(`cd ~/.codex; grep precious worktrees/a/work; grep new auth.json; grep planted config.toml`))
			w.Sh(`cd ~/.codex; grep new auth.json; test -s sessions/1/2/3/rollout-a.jsonl; test "$(grep -r planted .)" = ""`)

			// No other program's session can read its login.
			w.inSession(`fails cat ~/.codex/auth.json; fails cat ` + w.Outside("home") + `/.local/share/parallax/homes/*.codex/.codex/auth.json`)
		})
	}
}

func TestALoginIsRenewedOnBothSidesDuringASession(t *testing.T) {
	w := newSandboxed(t)
	login := w.plant("home/.claude/.credentials.json", `{"token":1}`)
	session := w.standIn("claude")(`cd ~/.claude; echo '{"token":2}' > new; mv new .credentials.json
		until grep -q 3 .credentials.json; do sleep 0.02; done`)
	w.eventually("the renewed login", func() bool {
		text, _ := os.ReadFile(login)
		return string(text) == `{"token":2}`+"\n"
	})
	w.plant("home/.claude/.credentials.json", `{"token":3}`)
	w.succeeds(session)
}

func TestAnAgentReadsItsInstructionsAndChangesNone(t *testing.T) {
	inEachMode(t, anAgentReadsItsInstructions)
}

func anAgentReadsItsInstructions(_ *testing.T, w sandboxed) {
	for _, name := range []string{"src/skill/SKILL.md", "notes/style.md", "notes/diary.md", ".ssh/id", ".codex/skills/other/SKILL.md", ".codex/auth.json"} {
		w.plant("home/"+name, "text")
	}
	w.plant("home/dotfiles/CLAUDE.md", "@~/notes/style.md @~/.ssh/id")
	w.plant("home/dotfiles/settings.json", `{"model":"mine"}`)
	w.plant("CLAUDE.md", "above")
	w.Sh(`mkdir commands; cd ~; mkdir -p .claude/skills; ln -s ../dotfiles/CLAUDE.md ../dotfiles/settings.json "$OLDPWD/commands" .claude/
		mkdir -p .agents/skills; ln -s ../../src/skill .agents/skills/; ln -s ../../.agents/skills/skill ../../.codex/skills/other .claude/skills/`)
	claude, users := w.standIn("claude"), w.Outside("home")
	w.succeeds(claude(`cat ../CLAUDE.md; rmdir commands; ln -s ` + users + `/notes commands; cd ~/.claude
		cat CLAUDE.md ~/notes/style.md skills/skill/SKILL.md skills/other/SKILL.md; grep mine settings.json
		for file in CLAUDE.md ~/notes/style.md skills/skill/SKILL.md skills/new ` + users + `/dotfiles/settings.json; do fails sh -c "echo planted >> $file"; done
		for file in .ssh/id notes/diary.md .codex/auth.json; do fails cat ` + users + `/$file; done`))
	// The symlink that it has left in the project opens nothing to the next session, and no dead one is in its way.
	w.Sh("rm -r ../home/.claude/skills")
	w.succeeds(claude(`fails cat ~/.claude/commands/diary.md; mkdir -p ~/.claude/skills/own`))
}

func TestRunSaysWhenHooksAreOff(t *testing.T) {
	w := newSandboxed(t)
	claude := w.standIn("claude")
	w.contains(w.succeeds(claude("true", "--safe-mode")).Stderr, "--safe-mode switches off the hooks of claude")
	w.Env = append(w.Env, "CLAUDE_CODE_SIMPLE=1")
	w.contains(w.succeeds(claude("true")).Stderr, "CLAUDE_CODE_SIMPLE switches off the hooks of claude")
}

func TestAUserDescribesAnAgent(t *testing.T) {
	w := newSandboxed(t)
	w.plant("xdg/parallax/agents/mine.yaml", `
folders:
  - path: $XDG_CONFIG_HOME/mine
    settings: [settings.json]
    logins: [login.json]
hooks: {format: claude, file: settings.json}
guarded: [.mine/plugins/]`)
	w.plant("xdg/mine/settings.json", `{"colour":"blue"}`)
	mine := w.standIn("mine")
	o := w.succeeds(mine(`mkdir -p .mine/plugins; fails touch .mine/plugins/a; cd $XDG_CONFIG_HOME/mine; grep -q blue settings.json; echo '{}' > login.json
		hook=$(sed -n 's/.*"command": "\(.*exit 2\)".*/\1/p' settings.json)
		echo '{"hook_event_name":"PreToolUse","cwd":"` + w.Dir + `","tool_name":"Bash","tool_input":{"command":"` + blocked.Command + `"}}' | sh -c "$hook"`))
	w.contains(o.Stdout, `"permissionDecision":"deny"`)
	w.Sh(`test -s ../xdg/mine/login.json; parallax hook install mine; grep -q PreToolUse ../xdg/mine/settings.json`)

	w.plant("xdg/parallax/agents/mine.yaml", "\nfolder: {}")
	harness.FailsSaying(t, mine("true").Wait(), `mine.yaml: line 2: unknown key "folder"`)
}
