# GitHub Copilot CLI
packages: ["@github/copilot"]
environment: {COPILOT_AUTO_UPDATE: "false"}
model:
  credentials: [COPILOT_PROVIDER_API_KEY, COPILOT_PROVIDER_BEARER_TOKEN, COPILOT_PROVIDER_HEADERS]
  other_credentials: [COPILOT_GITHUB_TOKEN, GH_TOKEN, GITHUB_TOKEN]
  hosts: ["*.githubcopilot.com"]
  url_variables: [COPILOT_PROVIDER_BASE_URL]
folders:
  - path: ~/.copilot
    variable: COPILOT_HOME
    # config.json has the login, which can name any server, and so is not carried out.
    settings: [config.json, settings.json, mcp-config.json, lsp-config.json, permissions-config.json, "hooks/*.json"]
    shared: ["*.md", agents, extensions, installed-plugins, instructions, skills, "hooks/*.sh", "hooks/*.py"]
    transcripts:
      - path: session-state/*
        files: [workspace.yaml, events.jsonl, plan.md, "checkpoints/*", "files/*"]
        marker: workspace.yaml
        project: '(?m)^cwd: (.+)'
shared: [~/.agents/skills]
hooks:
  format: copilot
  file: hooks/parallax.json
  launch: copilot
  off_settings: {.github/copilot/settings.json: disableAllHooks=true, .github/copilot/settings.local.json: disableAllHooks=true}
guarded:
  - .github/hooks/
  - .github/extensions/
  - .github/copilot/settings.json
  - .github/copilot/settings.local.json
  - .github/mcp.json
  - .github/lsp.json
