package agents

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parallax/agent/internal/wiring"
)

// launchCodex uses -c, which outranks every file. Codex runs a hook only if its digest is
// on record as trusted, so that is given for these hooks and no others.
func launchCodex(st *state, s *Setup) error { //nolint:unparam // all launches have one type
	seconds := int(wiring.Timeout.Seconds())
	settings := []string{
		"features.hooks=true",
		fmt.Sprintf(`mcp_servers.parallax={command=%s,args=["mcp"],env_vars=%s}`, compact(st.Program), compact(sessionVariables)),
	}
	var trusted []string
	for _, event := range st.format.Events() {
		command := st.format.Command(st.Program, event)
		settings = append(settings, fmt.Sprintf(`hooks.%s=[{hooks=[{type="command",command=%s,timeout=%d}]}]`, event, compact(command), seconds))
		label := strings.ToLower(wordStart.ReplaceAllString(event, "${1}_$2"))
		identity := compact(map[string]any{
			"event_name": label, "hooks": []any{map[string]any{"type": "command", "command": command, "timeout": seconds, "async": false}},
		})
		trusted = append(trusted, fmt.Sprintf(`"/<session-flags>/config.toml:%s:0:0"={enabled=true,trusted_hash="sha256:%x"}`, label, sha256.Sum256([]byte(identity))))
	}
	// Its own sandbox cannot start inside another, and the keyring is out of reach.
	settings = append(settings, "hooks.state={"+strings.Join(trusted, ",")+"}", `sandbox_mode="danger-full-access"`,
		`cli_auth_credentials_store="file"`, `mcp_oauth_credentials_store="file"`)
	args := s.Command[st.at+1:]
	for _, flag := range []string{"--sandbox workspace-write", "-s workspace-write"} {
		if at, words := findFlag(args, flag); words > 0 {
			args = slices.Concat(args[:at], args[at+words:])
			s.Notices = append(s.Notices, "the sandbox of parallax takes the place of "+flag+", since Codex's own cannot start inside it")
		}
	}
	for _, setting := range settings { // at the end of the user's flags, where they outrank those
		args = slices.Insert(args, len(flagsOf(args)), "-c", setting)
	}
	s.Command = slices.Concat(s.Command[:st.at+1], args)
	return nil
}

// moveCodexTrust keeps the user's own hooks trusted, which they are by the path of their file.
func (st *state) moveCodexTrust(f folder, text []byte) []byte {
	for _, name := range []string{"config.toml", st.Hooks.File} {
		if at := f.file(name); bytes.Contains(text, []byte(at.users+":")) {
			text = bytes.ReplaceAll(text, []byte(at.users+":"), []byte(filepath.Join(st.Home.Path(), at.own)+":"))
		}
	}
	return text
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// compact is JSON with sorted keys and no spaces. For strings and lists of them, that is TOML too.
func compact(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings, numbers and maps of them
	return strings.TrimSpace(text.String())
}
