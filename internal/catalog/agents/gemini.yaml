# Gemini CLI
packages: ["@google/gemini-cli"]
model:
  credentials: [GEMINI_API_KEY, GOOGLE_API_KEY]
  hosts: [generativelanguage.googleapis.com, cloudcode-pa.googleapis.com, oauth2.googleapis.com]
  url_variables: [GOOGLE_GEMINI_BASE_URL, GOOGLE_VERTEX_BASE_URL]
  with:
    GOOGLE_GENAI_USE_VERTEXAI:
      other_credentials: [GOOGLE_APPLICATION_CREDENTIALS]
      hosts: [aiplatform.googleapis.com, "${GOOGLE_CLOUD_LOCATION}-aiplatform.googleapis.com"]
folders:
  - path: ~/.gemini
    variable: GEMINI_CLI_HOME
    below: .gemini
    settings: [settings.json, .env, projects.json, state.json, keybindings.json, trustedFolders.json, trusted_hooks.json, installation_id]
    shared: ["*.md", agents, commands, extensions, hooks, policies, skills]
    logins: [oauth_creds.json, gemini-credentials.json, google_accounts.json, mcp-oauth-tokens.json]
    login_keys: {settings.json: [security.auth.selectedType]}
    transcripts:
      - path: tmp/*
        files: [.project_root, "chats/*", "chats/*/*", "tool-outputs/*/*"]
        marker: .project_root
        project: '(.+)'
shared: [~/.agents/skills]
hooks:
  format: gemini
  file: settings.json
  launch: gemini
  off_settings: {.gemini/settings.json: hooksConfig.enabled=false}
guarded: [.gemini/settings.json, .gemini/hooks/, .gemini/extensions/, .gemini/policies/]
