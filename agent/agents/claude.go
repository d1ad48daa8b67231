package agents

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	"parallax/agent/internal/wiring"
	"parallax/ipc"
)

const claudeState = ".claude.json"

var claude = layout{
	copied:    []string{"keybindings.json"},
	shared:    []string{"CLAUDE.md", "agents", "commands", "hooks", "output-styles", "plugins", "rules", "skills"},
	logins:    []string{".credentials.json"},
	loginKeys: map[string][][]string{claudeState: {{"oauthAccount"}, {"primaryApiKey"}, {"hasCompletedOnboarding"}}},
	transcripts: func(p *private, _ string) []string {
		return []string{claudeProject(p) + "/*.jsonl", claudeProject(p) + "/*/subagents/*.jsonl"}
	},
	configure: configureClaude,
}

var notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]`)

// claudeProject is the pattern of the project's folder. A long name is cut, and ends in a hash.
func claudeProject(p *private) string {
	const longest = 200
	name := notAlphanumeric.ReplaceAllString(p.project, "-")
	if len(name) > longest {
		name = name[:longest] + "-*"
	}
	return "projects/" + name
}

// configureClaude uses --settings, which outranks every file that the session can write.
func configureClaude(s *Setup, p *private) error {
	settings, err := takeClaudeSettings(s)
	if err != nil {
		return err
	}
	memories, _ := fs.Glob(os.DirFS(p.real), claudeProject(p)+"/memory/*.md")
	for _, name := range memories {
		err = cmp.Or(err, p.copyIn(name))
	}
	fixed, servers := filepath.Join(p.scratch, "claude-settings.json"), filepath.Join(p.scratch, "claude-mcp.json")
	server, _ := json.Marshal(map[string]any{"mcpServers": map[string]any{"parallax": map[string]any{"command": p.program, "args": []string{"mcp"}}}})
	s.Read = append(s.Read, fixed, servers)
	// --mcp-config takes every argument up to the next flag.
	s.Command = slices.Insert(s.Command, 1, "--mcp-config", servers, "--settings", fixed)
	s.Env = append(s.Env, "DISABLE_AUTOUPDATER=1") // it could not write to its installation
	return cmp.Or(err, p.edit(p.File, unchanged), settings.AddHooks(p.Agent, p.program), settings.Set(false, "disableAllHooks"),
		os.WriteFile(fixed, settings.Bytes(), 0o600), os.WriteFile(servers, server, 0o600))
}

// takeClaudeSettings removes the command's own --settings, of which only one counts, and returns them.
func takeClaudeSettings(s *Setup) (*wiring.Settings, error) {
	given := "{}"
	for i := 1; i < len(s.Command) && s.Command[i] != "--"; i++ {
		switch flag, value, joined := strings.Cut(s.Command[i], "="); {
		case flag == "--bare":
			return nil, &ipc.Error{Code: codes.InvalidArgument, Message: "claude --bare calls no hooks, so Shield would judge nothing", Hint: "leave out --bare"}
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
	} else if _, err := os.Stat(given); err != nil {
		return nil, err
	}
	return wiring.Load(given)
}
