package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallax/agent/internal/wiring"
)

// launchClaude uses --settings, which outranks every file that the session can write.
func launchClaude(st *state, s *Setup) error {
	settings, err := takeClaudeSettings(s, st.at)
	if err != nil {
		return err
	}
	fixed, servers := filepath.Join(st.Scratch, "claude-settings.json"), filepath.Join(st.Scratch, "claude-mcp.json")
	s.Read = append(s.Read, fixed, servers)
	// --mcp-config takes every argument up to the next flag.
	s.Command = slices.Insert(s.Command, st.at+1, "--mcp-config", servers, "--settings", fixed)
	for _, name := range st.Hooks.OffVariables {
		if !isOn(name) { // any file of settings can set a variable
			err = cmp.Or(err, settings.Set("0", "env", name))
		}
	}
	return cmp.Or(err, settings.AddHooks(st.format, st.Program), settings.Set(false, "disableAllHooks"), os.WriteFile(fixed, settings.Bytes(), 0o600),
		os.WriteFile(servers, []byte(compact(object{"mcpServers": object{"parallax": st.server()}})), 0o600))
}

// takeClaudeSettings removes the command's own --settings, of which only one counts, and returns them.
func takeClaudeSettings(s *Setup, at int) (*wiring.Settings, error) {
	given := "{}"
	for i := at + 1; i < len(s.Command) && s.Command[i] != "--"; i++ {
		switch flag, value, joined := strings.Cut(s.Command[i], "="); {
		case flag == "--settings" && joined:
			given, s.Command = value, slices.Delete(s.Command, i, i+1)
			i--
		case flag == "--settings" && i+1 < len(s.Command):
			given = s.Command[i+1]
			s.Command = slices.Delete(s.Command, i, i+2)
			i--
		}
	}
	if strings.HasPrefix(strings.TrimSpace(given), "{") {
		return wiring.Parse([]byte(given))
	}
	text, err := os.ReadFile(given)
	if err != nil {
		return nil, err
	}
	settings, err := wiring.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", given, err)
	}
	return settings, nil
}
