# Amp, which runs without hooks
packages: ["@sourcegraph/amp"]
model:
  credentials: [AMP_API_KEY]
  hosts: [ampcode.com]
  url_variables: [AMP_URL]
guarded: [.amp/plugins/, .amp/settings.json]
