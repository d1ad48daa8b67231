# Codex CLI
packages: ["@openai/codex"]
model:
  credentials: [OPENAI_API_KEY, CODEX_API_KEY, CODEX_ACCESS_TOKEN, AZURE_OPENAI_API_KEY]
  hosts: [api.openai.com, auth.openai.com, chatgpt.com]
  url_variables: [OPENAI_BASE_URL, CODEX_OSS_BASE_URL]
  credential_pattern: '(?m)^[^#\n]*\benv_key\s*=\s*["''](\w+)'
  url_pattern: '(?m)^[^#\n]*base_url\s*=\s*["'']([^"'']+)'
folders:
  - path: ~/.codex
    variable: CODEX_HOME
    settings: ["*config.toml", hooks.json, .env, version.json, installation_id]
    shared: ["*.md", agents, hooks, packages, plugins, prompts, rules, skills]
    logins: [auth.json, .credentials.json]
    transcripts:
      - path: sessions/*/*/*/rollout-*.jsonl
        project: '"cwd":("(?:[^"\\]|\\.)*")'
shared: [~/.agents/skills, ~/.agents/plugins]
hooks:
  format: codex
  file: hooks.json
  launch: codex
  off_flags: [--disable hooks, --disable codex_hooks]
refused:
  --sandbox read-only: needs Codex's own sandbox, which cannot start inside another; "parallax run --otr" is read-only
  -s read-only: needs Codex's own sandbox, which cannot start inside another; "parallax run --otr" is read-only
guarded: [.codex/config.toml, .codex/hooks.json, .codex/hooks/, .codex/rules/, .agents/plugins/]
