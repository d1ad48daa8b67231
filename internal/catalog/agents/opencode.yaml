# opencode
packages: [opencode-ai]
environment: {OPENCODE_DISABLE_AUTOUPDATE: "1"}
model:
  credentials: [OPENCODE_API_KEY, ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, GOOGLE_GENERATIVE_AI_API_KEY, OPENROUTER_API_KEY,
    DEEPSEEK_API_KEY, GROQ_API_KEY, MISTRAL_API_KEY, XAI_API_KEY, CEREBRAS_API_KEY, TOGETHER_API_KEY, FIREWORKS_API_KEY, AZURE_API_KEY]
  hosts: [opencode.ai, models.dev, api.anthropic.com, api.openai.com, auth.openai.com, chatgpt.com, generativelanguage.googleapis.com,
    openrouter.ai, api.deepseek.com, api.groq.com, api.mistral.ai, api.x.ai, api.cerebras.ai, api.together.xyz, api.fireworks.ai, "*.githubcopilot.com"]
  url_variables: [ANTHROPIC_BASE_URL, OPENAI_BASE_URL]
  credential_pattern: '"apiKey"\s*:\s*"\{env:(\w+)\}'
  url_pattern: '"baseURL"\s*:\s*"([^"]+)"'
folders:
  - path: $XDG_CONFIG_HOME/opencode
    settings: [opencode.json, opencode.jsonc, config.json, tui.json, tui.jsonc, package.json, package-lock.json]
    shared: ["*.md", agent, agents, command, commands, mode, modes, node_modules, "plugin/*", "plugins/*", prompts, skill, skills, themes, tool, tools]
  - path: $XDG_DATA_HOME/opencode
    logins: [auth.json, mcp-auth.json]
    not_a_login: [wellknown] # such an entry names a server that supplies settings
  - path: $XDG_STATE_HOME/opencode
    settings: [model.json, kv.json]
shared: [~/.agents/skills, ~/.claude/skills, ~/.claude/CLAUDE.md]
hooks:
  format: opencode
  file: plugins/parallax.js
  launch: opencode
  off_flags: [--pure]
  off_variables: [OPENCODE_PURE]
guarded:
  - opencode.json
  - opencode.jsonc
  - .opencode/opencode.json
  - .opencode/opencode.jsonc
  - .opencode/tui.json
  - .opencode/tui.jsonc
  - .opencode/plugin/
  - .opencode/plugins/
  - .opencode/tool/
  - .opencode/tools/
