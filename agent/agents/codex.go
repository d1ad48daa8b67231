package agents

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"parallax/agent/internal/wiring"
)

var codex = layout{
	copied:      []string{"*config.toml", "version.json", "installation_id"},
	shared:      []string{"AGENTS.md", "AGENTS.override.md", "agents", "plugins", "prompts", "rules", "skills"},
	logins:      []string{"auth.json", ".credentials.json"},
	transcripts: codexTranscripts,
	configure:   configureCodex,
}

var codexTranscript = regexp.MustCompile(`^[\w/.-]+$`)

// codexTranscripts are filed by date, and name their project in their first line.
func codexTranscripts(p *private, dir string) []string {
	names, _ := fs.Glob(os.DirFS(dir), "sessions/*/*/*/rollout-*.jsonl")
	return slices.DeleteFunc(names, func(name string) bool {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
		if err != nil {
			return true
		}
		defer file.Close()
		var first struct{ Payload struct{ Cwd string } }
		return !codexTranscript.MatchString(name) || json.NewDecoder(io.LimitReader(file, 1<<20)).Decode(&first) != nil || first.Payload.Cwd != p.project
	})
}

// configureCodex uses -c, which outranks every file. Codex runs a hook only if its digest is
// on record as trusted, so that is given for these hooks and no others.
func configureCodex(s *Setup, p *private) error {
	seconds := int(wiring.Timeout.Seconds())
	settings := []string{
		"features.hooks=true",
		fmt.Sprintf(`mcp_servers.parallax={command=%s,args=["mcp"],env_vars=%s}`, compact(p.program), compact(sessionVariables)),
	}
	var trusted []string
	for _, event := range p.Events() {
		command := p.Command(p.program, event)
		settings = append(settings, fmt.Sprintf(`hooks.%s=[{hooks=[{type="command",command=%s,timeout=%d}]}]`, event, compact(command), seconds))
		label := strings.ToLower(wordStart.ReplaceAllString(event, "${1}_$2"))
		identity := compact(map[string]any{
			"event_name": label, "hooks": []any{map[string]any{"type": "command", "command": command, "timeout": seconds, "async": false}},
		})
		trusted = append(trusted, fmt.Sprintf(`"/<session-flags>/config.toml:%s:0:0"={enabled=true,trusted_hash="sha256:%x"}`, label, sha256.Sum256([]byte(identity))))
	}
	for _, setting := range append(settings, "hooks.state={"+strings.Join(trusted, ",")+"}") {
		s.Command = insertFlags(s.Command, "-c", setting)
	}
	// Its own sandbox cannot start inside another. A --sandbox of the user's outranks this.
	s.Command = insertFlags(s.Command, "-c", `sandbox_mode="danger-full-access"`)
	if err := moveCodexTrust(p); err != nil || !exists(p.origin(p.File)) {
		return err
	}
	return p.edit(p.File, unchanged)
}

// moveCodexTrust keeps the user's own hooks trusted, which they are by the path of their file.
func moveCodexTrust(p *private) error {
	config := filepath.Join(p.dir, "config.toml")
	text, err := os.ReadFile(config)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, name := range []string{"config.toml", p.File} {
		text = bytes.ReplaceAll(text, []byte(p.origin(name)+":"), []byte(filepath.Join(p.dir, name)+":"))
	}
	return os.WriteFile(config, text, 0o600)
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
