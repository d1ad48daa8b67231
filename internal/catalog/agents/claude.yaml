# Claude Code
packages: ["@anthropic-ai/claude-code"]
environment: {DISABLE_AUTOUPDATER: "1"} # it could not write to its installation
model:
  credentials: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, ANTHROPIC_CUSTOM_HEADERS, ANTHROPIC_FOUNDRY_API_KEY, CLAUDE_CODE_OAUTH_TOKEN, AWS_BEARER_TOKEN_BEDROCK]
  hosts: [api.anthropic.com, console.anthropic.com, claude.ai, platform.claude.com]
  url_variables: [ANTHROPIC_BASE_URL, ANTHROPIC_BEDROCK_BASE_URL, ANTHROPIC_VERTEX_BASE_URL, ANTHROPIC_FOUNDRY_BASE_URL]
  url_pattern: '"ANTHROPIC_\w*BASE_URL"\s*:\s*"([^"]+)"'
  with:
    CLAUDE_CODE_USE_BEDROCK:
      other_credentials: [AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN]
      hosts: ["bedrock-runtime.${AWS_REGION}.amazonaws.com", "bedrock.${AWS_REGION}.amazonaws.com"]
    CLAUDE_CODE_USE_VERTEX:
      other_credentials: [GOOGLE_APPLICATION_CREDENTIALS]
      hosts: [aiplatform.googleapis.com, "${CLOUD_ML_REGION}-aiplatform.googleapis.com", oauth2.googleapis.com]
    CLAUDE_CODE_USE_FOUNDRY:
      hosts: ["${ANTHROPIC_FOUNDRY_RESOURCE}.services.ai.azure.com"]
folders:
  - path: ~/.claude
    variable: CLAUDE_CONFIG_DIR
    beside: [.claude.json]
    settings: [.claude.json, settings.json, keybindings.json, "projects/{project}/memory/*.md", "projects/{repository}/memory/*.md"]
    by_project: {.claude.json: [projects]}
    shared: ["*.md", "*.sh", "*.py", "*.js", agents, commands, hooks, output-styles, plugins, rules, scripts, skills, themes]
    logins: [.credentials.json]
    login_keys: {.claude.json: [oauthAccount, primaryApiKey, hasCompletedOnboarding]}
    transcripts:
      - path: "projects/{project}"
        files: ["*.jsonl", "*-*/subagents/*", "*-*/tool-results/*"] # the dash keeps memory/ out
      - path: "projects/{project}-*" # of its folders and worktrees, or of a project with a longer name
        files: ["*.jsonl", "*-*/subagents/*", "*-*/tool-results/*"]
        marker: "*.jsonl"
        project: '"cwd":("(?:[^"\\]|\\.)*")'
above: [CLAUDE.md, CLAUDE.local.md]
hooks:
  format: claude
  file: settings.json
  launch: claude
  off_flags: [--safe-mode]
  off_variables: [CLAUDE_CODE_SIMPLE, CLAUDE_CODE_SAFE_MODE]
refused:
  --bare: calls no hooks, so Shield would judge nothing
guarded: [.claude/settings.json, .claude/settings.local.json, .claude/hooks/, .mcp.json]
