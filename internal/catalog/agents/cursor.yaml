# Cursor's agent. It has no variable for its folder.
commands: [cursor-agent]
model:
  credentials: [CURSOR_API_KEY]
  hosts: ["*.cursor.sh"]
folders:
  - path: ~/.cursor
    settings: [hooks.json, cli-config.json, mcp.json]
    shared: [agents, commands, hooks, rules, skills]
  - path: $XDG_CONFIG_HOME/cursor
    settings: [cli-config.json]
    logins: [auth.json]
shared: [~/.agents/skills, $XDG_DATA_HOME/cursor-agent]
hooks:
  format: cursor
  file: hooks.json
guarded: [.cursor/hooks.json, .cursor/hooks/, .cursor/mcp.json]
