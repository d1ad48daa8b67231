package guarded

import (
	"os"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"parallax/fusefs"
)

func TestLayoutGuardsWhereSessionsWork(t *testing.T) {
	config := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", config)
	if err := os.CopyFS(config, fstest.MapFS{"parallax/agents/mine.yaml": {Data: []byte("guarded: Mine/hooks/")}}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ folder, gitDir, path, data, rule string }{
		{"", "", "app/.mcp.json", "", ""},
		{"./App", "", "app/.mcp.json", "", RuleAgentSettings},
		{"./app", "", "apple/.mcp.json", "", ""},
		{"./app", "", "app/node_modules/x/.mcp.json", "", ""},
		{"", "", ".github/hooks/a/b.json", "", RuleAgentSettings},
		{"", "", ".github/hooks.md", "", ""},
		{"", "", ".github/workflows/ci.yml", "", ""},
		{"", "", ".opencode/plugins/a.js", "", RuleAgentSettings},
		{"./app", "", "app/OpenCode.json", "", RuleAgentSettings},
		{"", "", ".amp/plugins/a.ts", "", RuleAgentSettings},
		{"", "", ".clinerules/hooks/PreToolUse", "", RuleAgentSettings},
		{"", "", "mine/hooks/a", "", RuleAgentSettings},
		{"", "", "hooks/pre-commit", "", ""},
		{"", "/w", "hooks/pre-commit", "", RuleGitHooks},
		{"", "/w", "modules/dep/config", "x", RuleGitConfig},
		{"", "/w", "refs/heads/config", "x", ""},
		{"", "/w/.bare", ".bare/hooks/pre-commit", "", RuleGitHooks},
		{"", "/w/.bare", "hooks/pre-commit", "", ""},
		{"", "/w/.bare", "tree/.git", "gitdir: /w/.bare/worktrees/tree\n", ""},
		{"", "/main/.git", "tree/.git", "gitdir: /main/.git/worktrees/tree\n", ""},
		{"", "/main/.git", "tree/.git", "gitdir: /other/.git/worktrees/tree\n", RuleGitLayout},
		{"", "/main/.git", "tree/.git", "gitdir: /w/worktrees/tree\n", RuleGitLayout},
	} {
		layout, _ := Layout{}.With("/w", c.folder, c.gitDir)
		change := fusefs.Change{Op: fusefs.OpWrite, Path: c.path, Type: unix.S_IFREG}
		change.Data = []byte(c.data)
		if rule := (Workspace{Layout: layout, Root: "/w"}).Check(change); rule != c.rule {
			t.Errorf("%+v: got %q", c, rule)
		}
		if c.rule != "" && !layout.File(c.path) {
			t.Errorf("%+v: it is not isolated", c)
		}
	}
}
