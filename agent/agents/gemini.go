package agents

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"

	"parallax/agent/internal/wiring"
)

var gemini = layout{
	copied:      []string{".env", "projects.json", "state.json", "trustedFolders.json", "trusted_hooks.json", "installation_id"},
	shared:      []string{"GEMINI.md", "agents", "commands", "extensions", "hooks", "policies", "skills"},
	logins:      []string{"oauth_creds.json", "google_accounts.json", "mcp-oauth-tokens.json"},
	loginKeys:   map[string][][]string{"settings.json": {{"security", "auth", "selectedType"}}},
	transcripts: geminiTranscripts,
	configure:   configureGemini,
}

var geminiMarker = regexp.MustCompile(`^tmp/[\w-]+/\.project_root$`)

// geminiTranscripts lie in a folder whose marker names the project. A folder that the
// user has for another project is not the session's to add to.
func geminiTranscripts(p *private, dir string) (patterns []string) {
	markers, _ := fs.Glob(os.DirFS(dir), "tmp/*/.project_root")
	for _, marker := range markers {
		names := func(dir string) bool {
			text, _, err := readRegular(os.OpenFile, path.Join(dir, marker))
			return err == nil && string(text) == p.project
		}
		if geminiMarker.MatchString(marker) && names(dir) && (names(p.real) || !exists(p.origin(marker))) {
			patterns = append(patterns, marker, path.Dir(marker)+"/chats/*.json", path.Dir(marker)+"/chats/*.jsonl")
		}
	}
	return patterns
}

// configureGemini uses the user's settings, which are read once, at the start. The system's
// would outrank the project's too, but count only if root owns them.
func configureGemini(_ *Setup, p *private) error {
	return p.edit(p.File, func(settings *wiring.Settings) (err error) {
		passed := map[string]string{}
		for _, name := range sessionVariables {
			passed[name] = "$" + name
			err = cmp.Or(err, settings.Append(name, "security", "environmentVariableRedaction", "allowed"))
		}
		var disabled []string
		if settings.Get(&disabled, "hooksConfig", "disabled") {
			err = cmp.Or(err, settings.Set(slices.DeleteFunc(disabled, func(name string) bool { return name == "parallax" }), "hooksConfig", "disabled"))
		}
		return cmp.Or(err, settings.AddHooks(p.Agent, p.program), settings.Set(true, "hooksConfig", "enabled"),
			settings.Set(map[string]any{"command": p.program, "args": []string{"mcp"}, "env": passed}, "mcpServers", "parallax"))
	})
}
