package agents

import (
	"slices"
	"testing"
)

func (u user) provider(command ...string) Provider {
	u.Helper()
	p, err := ProviderOf(command)
	u.check(err)
	return p
}

func TestAgentsAreRecognised(t *testing.T) {
	u := newUser(t)
	u.write(u.home, ".config/parallax/agents/mine.yaml", "commands: [mine, codex]")
	for want, commands := range map[string][][]string{
		"claude": {{"claude"}, {"./bin/claude", "-p"}, {"npx", "-y", "@anthropic-ai/claude-code@latest"}, {"pnpm", "exec", "claude"}},
		"aider":  {{"uvx", "aider-chat==0.86.2"}},
		"mine":   {{"mine"}, {"codex"}},
		"":       {{"make", "claude"}, {"npm", "install", "@openai/codex"}, {"npx"}, {"npx", "eslint", "claude"}},
	} {
		for _, command := range commands {
			if got := u.provider(command...).Agent; got != want {
				t.Errorf("%q is taken for %q, want %q", command, got, want)
			}
		}
	}
}

func TestProviders(t *testing.T) {
	u := newUser(t)
	t.Setenv("CLAUDE_CODE_USE_BEDROCK", "1")
	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("ANTHROPIC_BASE_URL", "https://Gateway.example:8443/v1")
	u.write(u.home, ".codex/config.toml", "[model_providers.x]\nbase_url = \"https://llm.example/v1\"\nenv_key = 'MY_KEY'\n# env_key = \"OLD_KEY\"")
	for program, c := range map[string]struct{ has, lacks []string }{
		"claude":  {[]string{"AWS_SECRET_ACCESS_KEY", "bedrock-runtime.eu-west-1.amazonaws.com", "gateway.example:8443"}, []string{"OPENAI_API_KEY", "api.openai.com"}},
		"codex":   {[]string{"MY_KEY", "llm.example"}, []string{"OLD_KEY", "ANTHROPIC_API_KEY"}},
		"copilot": {[]string{"GITHUB_TOKEN"}, nil},
		"bash":    {[]string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "api.openai.com"}, []string{"AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "MY_KEY"}},
	} {
		p := u.provider(program)
		all := slices.Concat(p.Credentials, p.Hosts)
		for _, word := range slices.Concat(c.has, c.lacks) {
			if slices.Contains(all, word) != slices.Contains(c.has, word) {
				t.Errorf("%s: wrong about %s in %q", program, word, all)
			}
		}
	}
}
