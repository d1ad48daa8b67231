package agents

import (
	"cmp"
	"path/filepath"
	"slices"

	"parallax/agent/internal/wiring"
	"parallax/internal/fspath"
)

// launches are the ways to start an agent that a description can name. They also give it the MCP server.
var launches = map[string]func(*state, *Setup) error{
	"claude": launchClaude, "codex": launchCodex, "copilot": launchCopilot, "gemini": launchGemini, "opencode": launchOpencode,
}

// wire puts the hooks in place anew, whatever an earlier session has done to them.
func (st *state) wire(s *Setup) error {
	if launch := launches[st.Hooks.Launch]; launch != nil {
		return launch(st, s)
	} else if st.Hooks.Format == "" {
		return nil
	}
	return st.addHooks()
}

func (st *state) addHooks() error {
	return st.rewrite(st.Hooks.File, func(text []byte) ([]byte, error) { return st.format.With(text, st.Program) })
}

func (st *state) server() object { return object{"command": st.Program, "args": []string{"mcp"}} }

// launchGemini uses the user's settings, which are read once, at the start. The system's
// would outrank the project's too, but count only if root owns them.
func launchGemini(st *state, _ *Setup) error {
	server, passed := st.server(), map[string]string{}
	for _, name := range sessionVariables {
		passed[name] = "$" + name
	}
	server["env"] = passed
	if err := st.addGeminiExtension(); err != nil {
		return err
	}
	return st.edit(st.Hooks.File, func(settings *wiring.Settings) (err error) {
		var allowed, disabled []string
		redaction := []string{"security", "environmentVariableRedaction", "allowed"}
		settings.Get(&allowed, redaction...)
		for _, name := range sessionVariables {
			if !slices.Contains(allowed, name) {
				err = cmp.Or(err, settings.Append(name, redaction...))
			}
		}
		if settings.Get(&disabled, "hooksConfig", "disabled") {
			err = cmp.Or(err, settings.Set(slices.DeleteFunc(disabled, func(name string) bool { return name == "parallax" }), "hooksConfig", "disabled"))
		}
		return cmp.Or(err, settings.AddHooks(st.format, st.Program), settings.Set(true, "hooksConfig", "enabled"), settings.Set(server, "mcpServers", "parallax"))
	})
}

// addGeminiExtension has the hooks once more, since only an extension's are called in a folder that
// the user has not trusted. Gemini CLI calls two equal hooks once.
func (st *state) addGeminiExtension() error {
	dir := filepath.Join(st.folders[0].own, "extensions", "parallax")
	hooks, err := st.format.With(nil, st.Program)
	return cmp.Or(err, st.Home.Put(filepath.Join(dir, "hooks", "hooks.json"), hooks),
		st.Home.Put(filepath.Join(dir, "gemini-extension.json"), []byte(compact(object{"name": "parallax", "version": "1.0.0"}))))
}

func launchCopilot(st *state, _ *Setup) error {
	server := st.server()
	server["type"], server["tools"] = "local", []string{"*"}
	return cmp.Or(st.addHooks(),
		st.edit("settings.json", func(settings *wiring.Settings) error { return settings.Set(false, "disableAllHooks") }),
		st.edit("mcp-config.json", func(settings *wiring.Settings) error { return settings.Set(server, "mcpServers", "parallax") }))
}

// launchOpencode spares it a wait. With any plugin, it first installs a package that ours does not
// need, and without a network tries that for over a minute.
func launchOpencode(st *state, _ *Setup) error {
	server := object{"type": "local", "command": []string{st.Program, "mcp"}}
	err := cmp.Or(st.addHooks(), st.edit("config.json", func(settings *wiring.Settings) error { return settings.Set(server, "mcp", "parallax") }))
	f := st.folders[0]
	if err != nil || fspath.Exists(f.file("node_modules").users) || fspath.Exists(f.file("package.json").users) {
		return err
	}
	return cmp.Or(st.inside.MkdirAll(filepath.Join(f.own, "node_modules"), 0o700), st.edit("package-lock.json", func(lock *wiring.Settings) error {
		return lock.Set("*", "packages", "", "dependencies", "@opencode-ai/plugin")
	}))
}
