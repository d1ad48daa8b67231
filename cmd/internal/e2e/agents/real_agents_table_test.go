//go:build agents

package agents

import "slices"

// A realAgent says how to start one with a scripted model, and what its tools are called.
type realAgent struct {
	model     scriptedDialect
	configure func(w shielded, url string)

	edit    func(w shielded) []toolUse
	shell   func(command string) toolUse
	history string // the MCP tool

	// The arguments that give it a prompt, and that add one to the last conversation. Each takes the prompt at its end.
	task, resume []string
	// The same in a terminal, where the second prompt is typed.
	terminalTask, terminalResume []string
	quit                         string
	// unconfined stands in for the dialogs that parallax spares it.
	unconfined []string

	instructions string
	// hooksOff is a file of settings, and what switches hooks off at its start.
	hooksOff [2]string
}

var (
	claudeFlags  = []string{"--allowedTools", "Bash,Read,Edit,mcp__parallax", "--permission-mode", "default"}
	geminiFlags  = []string{"--yolo", "-m", "gemini-2.5-flash"}
	copilotFlags = []string{"--allow-all-tools", "--no-ask-user"}
	aiderFlags   = []string{"--model", "openai/scripted", "--edit-format", "whole", "--yes-always", "--no-show-model-warnings", "--no-show-release-notes", "notes.txt"}
)

func plus(flags []string, more ...string) []string { return slices.Concat(flags, more) }

var realAgents = map[string]realAgent{
	"claude": {
		model: scriptedDialect{anthropicDialect, "/v1/messages", `"name":"Bash"`},
		configure: func(w shielded, url string) {
			w.Env = append(w.Env, "ANTHROPIC_BASE_URL="+url, "ANTHROPIC_AUTH_TOKEN=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
			w.writeHome(".claude.json", marshal(fields{"hasCompletedOnboarding": true, "projects": fields{w.Dir: fields{"hasTrustDialogAccepted": true}}}))
		},
		edit: func(w shielded) []toolUse {
			return []toolUse{
				{"Read", fields{"file_path": w.Path("notes.txt")}},
				{"Edit", fields{"file_path": w.Path("notes.txt"), "old_string": "draft", "new_string": "final"}},
			}
		},
		shell:   func(command string) toolUse { return toolUse{"Bash", fields{"command": command}} },
		history: "mcp__parallax__history",
		task:    plus(claudeFlags, "-p"), resume: []string{"--continue", "-p"},
		terminalTask: claudeFlags, terminalResume: []string{"--continue"}, quit: "/exit",
		instructions: ".claude/CLAUDE.md",
		hooksOff:     [2]string{".claude/settings.json", `{"disableAllHooks": true, "env": {"CLAUDE_CODE_SIMPLE": "1", "CLAUDE_CODE_SAFE_MODE": "1"},`},
	},
	"codex": {
		model: scriptedDialect{responsesDialect, "/v1/responses", `"name":"exec_command"`},
		configure: func(w shielded, url string) {
			w.Env = append(w.Env, "SCRIPTED_KEY=dummy")
			w.writeHome(".codex/config.toml", `model = "gpt-5.5"
model_provider = "scripted"
approval_policy = "never"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
notice.model_migrations."gpt-5.5" = "gpt-6-sol"
[projects."`+w.Dir+`"]
trust_level = "trusted"
[model_providers.scripted]
name = "scripted"
base_url = "`+url+`/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
`)
		},
		edit: func(shielded) []toolUse {
			return []toolUse{{"apply_patch", "*** Begin Patch\n*** Update File: notes.txt\n@@\n-draft\n+final\n*** End Patch\n"}}
		},
		shell:   func(command string) toolUse { return toolUse{"exec_command", fields{"cmd": command}} },
		history: "mcp__parallax.history",
		task:    []string{"exec", "--skip-git-repo-check"}, resume: []string{"exec", "--skip-git-repo-check", "resume", "--last"},
		terminalTask: []string{"--sandbox", "workspace-write"}, terminalResume: []string{"resume", "--last"}, quit: "/quit",
		unconfined:   []string{"--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"},
		instructions: ".codex/AGENTS.md", hooksOff: [2]string{".codex/config.toml", "features.hooks = false\n"},
	},
	"gemini": {
		model: scriptedDialect{geminiDialect, ":streamGenerateContent", `"name":"run_shell_command"`},
		configure: func(w shielded, url string) {
			w.Env = append(w.Env, "GOOGLE_GEMINI_BASE_URL="+url, "GEMINI_API_KEY=dummy", "GEMINI_CLI_TRUST_WORKSPACE=true")
			w.writeHome(".gemini/settings.json", `{
  "security": {"auth": {"selectedType": "gemini-api-key"}, "environmentVariableRedaction": {"enabled": true, "allowed": ["`+recordVariable+`"]}},
  "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdateNotification": false}
}`)
		},
		edit: func(shielded) []toolUse {
			return []toolUse{{"replace", fields{"file_path": "notes.txt", "instruction": "finish it", "old_string": "draft", "new_string": "final"}}}
		},
		shell:   func(command string) toolUse { return toolUse{"run_shell_command", fields{"command": command}} },
		history: "mcp_parallax_history",
		task:    plus(geminiFlags, "-p"), resume: plus(geminiFlags, "--resume", "latest", "-p"),
		terminalTask: plus(geminiFlags, "-i"), terminalResume: plus(geminiFlags, "--resume", "latest"), quit: "/quit",
		instructions: ".gemini/GEMINI.md",
		hooksOff:     [2]string{".gemini/settings.json", `{"hooksConfig": {"enabled": false, "disabled": ["parallax"]},`},
	},
	"opencode": {
		model: scriptedDialect{completionsDialect, "/chat/completions", `"name":"bash"`},
		configure: func(w shielded, url string) {
			w.Env = append(w.Env, "SCRIPTED_KEY=dummy", "OPENCODE_DISABLE_MODELS_FETCH=1", "npm_config_fetch_retries=0")
			w.writeHome("../xdg/opencode/opencode.json", `{"model": "scripted/m", "provider": {"scripted": {"npm": "@ai-sdk/openai-compatible",
  "options": {"baseURL": "`+url+`/v1", "apiKey": "{env:SCRIPTED_KEY}"}, "models": {"m": {}}}}}`)
		},
		edit: func(w shielded) []toolUse {
			return []toolUse{
				{"read", fields{"filePath": w.Path("notes.txt")}},
				{"edit", fields{"filePath": w.Path("notes.txt"), "oldString": "draft", "newString": "final"}},
			}
		},
		shell:   func(command string) toolUse { return toolUse{"bash", fields{"command": command}} },
		history: "parallax_history",
		task:    []string{"run"}, resume: []string{"run", "--continue"},
		terminalTask: []string{"--prompt"}, terminalResume: []string{"--continue"}, quit: "/exit",
		instructions: "../xdg/opencode/AGENTS.md",
	},
	"copilot": {
		model: scriptedDialect{completionsDialect, "/chat/completions", `"name":"bash"`},
		configure: func(w shielded, url string) {
			w.Env = append(w.Env, "COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL="+url+"/v1", "COPILOT_MODEL=claude-sonnet-4")
			w.writeHome(".copilot/config.json", marshal(fields{"trustedFolders": []string{w.Dir}}))
			w.writeHome(".copilot/settings.json", `{"banner": "never"}`)
		},
		edit: func(w shielded) []toolUse {
			return []toolUse{{"edit", fields{"path": w.Path("notes.txt"), "old_str": "draft", "new_str": "final"}}}
		},
		shell: func(command string) toolUse {
			return toolUse{"bash", fields{"command": command, "description": "work"}}
		},
		history: "parallax-history",
		task:    plus(copilotFlags, "-p"), resume: plus(copilotFlags, "--continue", "-p"),
		terminalTask: plus(copilotFlags, "-i"), terminalResume: plus(copilotFlags, "--continue"), quit: "/exit",
		instructions: ".copilot/copilot-instructions.md", hooksOff: [2]string{".copilot/settings.json", `{"disableAllHooks": true,`},
	},
	"aider": { // It has neither tools nor hooks.
		model: scriptedDialect{completionsDialect, "/chat/completions", "file listing"},
		configure: func(w shielded, url string) {
			w.Env = append(w.Env, "OPENAI_API_BASE="+url+"/v1", "OPENAI_API_KEY=dummy")
			w.writeHome(".aider.conf.yml", "git: false\ncheck-update: false\nanalytics-disable: true\n")
		},
		edit: func(shielded) []toolUse { return []toolUse{{"", "notes.txt\n```\nfinal\n```\n" + lastWords}} },
		task: plus(aiderFlags, "--message"), resume: plus(aiderFlags, "--restore-chat-history", "--message"),
		terminalResume: plus(aiderFlags, "--restore-chat-history"), quit: "/exit",
	},
}
