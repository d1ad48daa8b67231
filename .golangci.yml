version: "2"
run:
  build-tags: [root, agents, classifier, dist, tools, page]
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    depguard: # what each top-level folder may import; cmd may import any
      rules:
        internal:
          files: ["${config-path}/internal/**"]
          list-mode: lax
          allow: [parallax/internal]
          deny: [{pkg: parallax/, desc: shared plumbing knows no other folder}]
        cow:
          files: ["${config-path}/cow/**"]
          list-mode: lax
          allow: [parallax/cow, parallax/internal]
          deny: [{pkg: parallax/, desc: cow stands alone}, {pkg: github.com/hanwen/go-fuse, desc: cow knows nothing of FUSE}]
        audit:
          files: ["${config-path}/audit/**"]
          list-mode: lax
          allow: [parallax/audit, parallax/internal]
          deny: [{pkg: parallax/, desc: audit stands alone}]
        shield:
          files: ["${config-path}/shield/**"]
          list-mode: lax
          allow: [parallax/shield, parallax/internal]
          deny: [{pkg: parallax/, desc: shield stands alone}]
        ipc:
          files: ["${config-path}/ipc/**"]
          list-mode: lax
          allow: [parallax/ipc, parallax/internal]
          deny: [{pkg: parallax/, desc: ipc stands alone}]
        fusefs:
          files: ["${config-path}/fusefs/**"]
          list-mode: lax
          allow: [parallax/fusefs, parallax/cow, parallax/internal]
          deny: [{pkg: parallax/, desc: fusefs knows only cow}]
        agent:
          files: ["${config-path}/agent/**"]
          list-mode: lax
          allow: [parallax/agent, parallax/ipc, parallax/internal]
          deny: [{pkg: parallax/, desc: an agent reaches the engine only through ipc}]
        engine:
          files: ["${config-path}/engine/**"]
          list-mode: lax
          allow: [parallax/engine, parallax/cow, parallax/audit, parallax/shield, parallax/ipc, parallax/fusefs, parallax/internal]
          deny: [{pkg: parallax/, desc: the engine runs agent and cmd as processes}]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: ^fusefs/internal/ops/ # fuse.RawFileSystem documents the handlers
        linters: [revive]
        text: exported method FS\.
formatters:
  enable: [gofmt]
