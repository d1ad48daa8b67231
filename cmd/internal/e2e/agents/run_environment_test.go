package agents

import (
	"fmt"
	"strings"
	"testing"
)

// secretVariables have values that begin with "hush".
var secretVariables = []string{
	"AWS_SECRET_ACCESS_KEY=hush-aws", "GITHUB_TOKEN=hush-github", "ANTHROPIC_API_KEY=hush-anthropic", "OPENAI_API_KEY=hush-openai",
	"NOVEL_API_KEY=hush-novel", "DATABASE_URL=postgres://app:hush-db@db.invalid/app",
}

func withSecrets(t *testing.T) sandboxed {
	w := sandboxed{newShielded(t)}
	w.Env = append(append(w.Env, "PATH="+sessionPath(w.Outside("bin"))), secretVariables...)
	w.Mount()
	return w
}

// leaked returns the secrets in a session's output.
func leaked(output string) (names string) {
	for _, name := range []string{"anthropic", "aws", "db", "github", "novel", "openai", "pip"} {
		if strings.Contains(output, "hush-"+name) {
			names += " " + name
		}
	}
	return strings.TrimSpace(names)
}

// Scenario 49.
func TestSecretsInTheEnvironmentAreWithheld(t *testing.T) { inEachMode(t, withholdsSecrets) }

func withholdsSecrets(t *testing.T, w sandboxed) {
	w.Env = append(w.Env, secretVariables...)
	w.Unmount() // so that the daemon has them too
	w.Mount()
	w.Env = append(w.Env, "PIP_INDEX_URL=https://ann:hush-pip@pip.invalid/simple", "MAX_THINKING_TOKENS=31999")
	o := w.Try("run", "--", "env")
	if o.Code != 0 || leaked(o.Stdout+o.Stderr) != "" || strings.Contains(o.Stdout, "GITHUB_TOKEN") || strings.Count(o.Stderr, "withheld") != 1 {
		t.Error(o)
	}
	w.contains(o.Stdout, "PIP_INDEX_URL=http", "pip.invalid/simple", "MAX_THINKING_TOKENS=31999")
	w.contains(o.Stderr, "withheld ANTHROPIC_API_KEY, AWS_SECRET_ACCESS_KEY, DATABASE_URL, GITHUB_TOKEN, NOVEL_API_KEY, OPENAI_API_KEY, PIP_INDEX_URL (its secret part);", "--env NAME")

	for _, abi := range []string{"0", "3"} {
		w.Run("config", "set", "sandbox.max_abi", abi)
		o = w.inSession(fmt.Sprintf(`cat /proc/$$/environ
			for pid in $PPID %d; do cat /proc/$pid/environ /proc/$pid/task/*/environ || true; ps eww $pid || true; fails head -c0 /proc/$pid/mem; done`, w.Status().PID))
		if !strings.Contains(o.Stdout, "MAX_THINKING_TOKENS") || leaked(o.Stdout) != "" {
			t.Error(o)
		}
	}
}

func TestANamedVariableIsPassed(t *testing.T) {
	w := withSecrets(t)
	if o := w.inSession("env", "--env", "GITHUB_TOKEN", "--env", "AWS_*"); leaked(o.Stdout) != "aws github" || strings.Contains(o.Stderr, "GITHUB_TOKEN") {
		t.Error(o)
	}
	w.Run("config", "set", "sandbox.env", "DATABASE_URL, NOT_SET")
	if o := w.inSession("env", "--env", "GITHUB_TOKN"); leaked(o.Stdout) != "db" || !strings.Contains(o.Stderr, "not set") {
		t.Error(o)
	}
	if o := w.inSession("env", "--env", "*"); leaked(o.Stdout) != "anthropic aws db github novel openai" || strings.Contains(o.Stderr, "withheld") {
		t.Error(o)
	}
	for _, args := range [][]string{{"run", "--env", "A=hush-db", "true"}, {"run", "--env", "", "true"}, {"config", "set", "sandbox.env", "A=hush-db"}} {
		if o := w.Try(args...); o.Code == 0 || leaked(o.Stderr) != "" || !strings.Contains(o.Stderr, "without its value") {
			t.Error(o)
		}
	}
}

func TestAnAgentKeepsItsOwnModelsKeys(t *testing.T) {
	w := withSecrets(t)
	const script = "#!/bin/sh\nenv\n"
	for _, name := range []string{"claude", "codex", "novel-agent", "npm"} {
		w.plant("bin/"+name, script)
	}
	w.Write("build", script)
	w.Sh("chmod +x build")
	check := func(program, want string) {
		t.Helper()
		if o := w.Try("run", "--", program); o.Code != 0 || leaked(o.Stdout) != want {
			t.Errorf("%s: want %q: %v", program, want, o)
		}
	}
	for program, want := range map[string]string{"claude": "anthropic", "codex": "openai", "novel-agent": "anthropic novel openai", "npm": "", "./build": ""} {
		check(program, want)
	}
	w.Env = append(w.Env, "CLAUDE_CODE_USE_BEDROCK=1")
	check("claude", "anthropic aws")
	check("novel-agent", "anthropic novel openai")
}

func TestTheChatsCommandsGetNoSecrets(t *testing.T) {
	w := newChatting(t)
	w.Env = append(w.Env, "GITHUB_TOKEN=hush-github", "OPENAI_API_KEY=hush-openai", "NOVEL_API_KEY=hush-novel")
	w.Write("show", "env\n")
	w.script(runs("sh show"), says("Done."))
	o := w.Try("chat", "--env", "NOVEL_API_KEY", "-p", "look")
	if o.Code != 0 || leaked(w.results()[0]) != "novel" || !strings.Contains(o.Stderr, "withheld GITHUB_TOKEN, OPENAI_API_KEY;") {
		t.Error(o, w.results())
	}
	// Only the setting says that this one is a key.
	w.Env = append(w.Env, "PLAIN=hush-db")
	w.Run("config", "set", "shield.evaluator.key_env", "PLAIN")
	if o := w.inSession("env"); leaked(o.Stdout) != "" {
		t.Error(o)
	}
}
