# aider. It has no hooks, and keeps its transcripts in the project.
packages: [aider-chat]
environment: {AIDER_CHECK_UPDATE: "false"}
model:
  credentials: [OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY, DEEPSEEK_API_KEY, OPENROUTER_API_KEY, GROQ_API_KEY, MISTRAL_API_KEY,
    XAI_API_KEY, COHERE_API_KEY, AZURE_API_KEY, OLLAMA_API_KEY, AIDER_OPENAI_API_KEY, AIDER_ANTHROPIC_API_KEY, AIDER_API_KEY]
  hosts: [api.openai.com, api.anthropic.com, generativelanguage.googleapis.com, api.deepseek.com, openrouter.ai, api.groq.com,
    api.mistral.ai, api.x.ai, api.cohere.ai]
  url_variables: [OPENAI_API_BASE, OPENAI_BASE_URL, AIDER_OPENAI_API_BASE, ANTHROPIC_BASE_URL, AZURE_API_BASE, OLLAMA_API_BASE, LM_STUDIO_API_BASE]
folders:
  - path: ~/.aider
    settings: [analytics.json, installs.json, oauth-keys.env] # it would take any variable from the last, so that is no login
shared: [~/.aider.conf.yml, ~/.aider.model.settings.yml, ~/.aider.model.metadata.json]
guarded: [.aider.conf.yml]
