package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Each project is a published library with its own tests. Setting it up downloads all that it
// needs, so that the chores find warm caches in the home.
const (
	commitProject = "\ngit init -q; git add -A; git commit -q -m project"

	installPnpm = `npm install --silent --global --prefix "$HOME/.local" pnpm@12.30.1` + "\n"
	nodeProject = `npm pack --silent zod@3.25.76; tar -xf zod-*.tgz --strip-components=1 package/src; rm zod-*.tgz
		sed -i 's,"zod/v3","../index.js",' src/v3/tests/*.ts
		echo '{"type": "module", "devDependencies": {"typescript": "5.6.3", "vite": "5.4.11", "vitest": "2.1.9", "eslint": "8.57.0",
			"react": "18.3.1", "react-dom": "18.3.1", "@types/node": "20.17.6"}}' >package.json
		echo '{"compilerOptions": {"target": "es2022", "module": "nodenext", "strict": true, "skipLibCheck": true, "incremental": true,
			"declaration": true, "sourceMap": true, "outDir": "dist", "tsBuildInfoFile": "dist/.build"}, "include": ["src/v3"], "exclude": ["**/tests", "**/benchmarks"]}' >tsconfig.json
		printf '%s\n' node_modules dist .pnpm-store >.gitignore
		`
	pythonProject = `python3 -m venv "$INPUTS/uv"; "$INPUTS/uv/bin/pip" install --quiet uv==0.13.15; install -D "$INPUTS/uv/bin/uv" "$HOME/.local/bin/uv"
		uv pip install --quiet --no-deps --link-mode copy --target . networkx==3.4.2
		printf '%s\n' '[project]' 'name = "graphs"' 'version = "1"' 'requires-python = ">=3.10"' \
			'dependencies = ["pytest==8.3.4", "flask==3.1.0", "requests==2.32.3", "rich==13.9.4", "sqlalchemy==2.0.36", "django==5.1.4"]' >pyproject.toml
		printf '%s\n' .venv __pycache__ .pytest_cache >.gitignore
		uv sync --quiet; rm -r .venv`
	goProject = `go mod download golang.org/x/mod@v0.22.0; cp -r --no-preserve=mode "$(go env GOMODCACHE)"/golang.org/x/mod@v0.22.0/. .; go mod download`

	cargoTest = "cargo test --quiet --offline --tests"
	goTest    = "go build ./...; go test ./semver ./module ./modfile"
)

func rustProject(crate, version string) string {
	return fmt.Sprintf(`cargo info --quiet %[1]s@%[2]s; cp -r "$HOME"/.cargo/registry/src/*/%[1]s-%[2]s/. .; cargo fetch --quiet; echo target >.gitignore`, crate, version)
}

// round is what an agent does for one change. Each edit is new, so that no cache has the result.
func round(file, line, buildAndTest string) string {
	return fmt.Sprintf(`git grep -c return >/dev/null; sed -i "\$a %s" %s; %s; git status --short; git diff`,
		fmt.Sprintf(line, "${EPOCHREALTIME/./}"), file, buildAndTest)
}

const editBuildTest = "edit, build, test"

var projectWork = []workload{
	{name: "npm", setUp: nodeProject + "npm install --silent; rm -r node_modules" + commitProject, chores: []chore{
		{name: "npm ci", script: "npm ci --silent --offline --no-audit"},
		{name: "tsc, clean", script: "node_modules/.bin/tsc"},
		{name: editBuildTest, script: round("src/v3/errors.ts", "const edit%s = 1;", "node_modules/.bin/tsc; node_modules/.bin/vitest run src/v3/tests/string")},
	}},
	// On a filesystem of its own, pnpm keeps a store there, which the first install fills.
	{name: "pnpm", setUp: installPnpm + nodeProject + "pnpm install --silent --ignore-scripts; rm -r node_modules" + commitProject, chores: []chore{
		{name: "pnpm install", before: "pnpm install --silent --ignore-scripts; rm -r node_modules/{*,.bin,.pnpm,.modules.yaml,.pnpm-work*}", script: "pnpm install --silent --offline --ignore-scripts"},
	}},
	{name: "Python", setUp: pythonProject + commitProject, chores: []chore{
		{name: "uv sync", before: "rm -rf .venv", script: "uv sync --quiet --offline", times: 2},
		{name: "pytest, the first time", script: ".venv/bin/pytest -q networkx/classes/tests/test_*graph.py"},
		{name: editBuildTest, script: round("networkx/classes/graph.py", "edit%s = 1", ".venv/bin/pytest -q networkx/classes/tests/test_*graph.py"), times: 2},
	}},
	{name: "Rust builds", setUp: rustProject("csv", "1.3.1") + commitProject, chores: []chore{
		{name: "cargo build, clean", script: "cargo build --quiet --offline"},
		{name: "cargo build, one edit", before: "echo // >>src/lib.rs", script: "cargo build --quiet --offline", times: 3},
	}},
	{name: "Rust tests", setUp: rustProject("semver", "1.0.26") + commitProject, chores: []chore{
		{name: editBuildTest, before: cargoTest + " --no-run", script: round("src/lib.rs", "const _EDIT%s: u8 = 1;", cargoTest), times: 2},
	}},
	{name: "Go", setUp: goProject + commitProject, chores: []chore{
		{name: editBuildTest, before: goTest, script: round("semver/semver.go", "const Edit%s = 1", goTest), times: 2},
	}},
	{name: "SQLite", setUp: `sqlite3 app.db 'CREATE TABLE t(k INTEGER PRIMARY KEY, v); INSERT INTO t SELECT value, randomblob(200) FROM generate_series(1, 50000)'
		seq 300 | awk '{ print "UPDATE t SET v = randomblob(200) WHERE k = " $1 * 151 "; INSERT INTO t(v) VALUES(randomblob(200));" }' >work.sql`, chores: []chore{
		{name: "600 commits, with a journal", script: "sqlite3 -bail app.db <work.sql"},
		{name: "600 commits, with a WAL", before: "sqlite3 app.db 'PRAGMA journal_mode=WAL'", script: "sqlite3 -bail app.db <work.sql"},
	}},
}

// projects times real tools on real code.
func projects(b *bench) error {
	// The scratch home has no settings of rustup's.
	rust, err := exec.CommandContext(b.ctx, "rustc", "--print", "sysroot").Output()
	if err != nil {
		return fmt.Errorf("%w; install Rust 1.82 or newer", err)
	}
	path := []string{filepath.Join(b.scratch, "home/.local/bin"), filepath.Join(strings.TrimSpace(string(rust)), "bin"), os.Getenv("PATH")}
	b.env = append(b.env, "PATH="+strings.Join(path, ":"), "GOFLAGS=-modcacherw -trimpath")
	for _, variable := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} { // pnpm downloads for each new store
		if value, set := os.LookupEnv(variable); set {
			b.env = append(b.env, variable+"="+value)
		}
	}
	if err := b.configureGit(); err != nil {
		return err
	}
	return compare(b, projectWork)
}
