//go:build matrix

package agents

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// The matrix runs real tools against the public registries. .ci/test-sandbox-tools installs them.

// usualSettings are files that a developer's home has, some with a login for a registry that is never asked.
var usualSettings = map[string]string{
	".gitconfig":                "[alias]\n\tsave = commit -qm\n",
	".profile":                  `. "$HOME/.cargo/env"` + "\n",
	".npmrc":                    "fund=false\naudit=false\nupdate-notifier=false\n//registry.example.invalid/:_authToken=dummy\n",
	".yarnrc":                   "disable-self-update-check true\n",
	".cargo/env":                "true\n",
	".cargo/config.toml":        "[alias]\ncheckup = \"test -q\"\n",
	".cargo/credentials.toml":   "[registry]\ntoken = \"dummy\"\n",
	".config/pnpm/config.yaml":  "updateNotifier: false\n",
	".config/pip/pip.conf":      "[global]\ndisable-pip-version-check = true\n",
	".config/uv/uv.toml":        "python-downloads = \"never\"\n",
	".config/go/env":            "GOTOOLCHAIN=local\n",
	".gradle/gradle.properties": "org.gradle.daemon=false\nexamplePassword=dummy\n",
	".m2/settings.xml":          "<settings><interactiveMode>false</interactiveMode><servers><server><id>x</id><username>u</username><password>dummy</password></server></servers></settings>\n",
}

// asADeveloper runs a test in a developer's home, with namespaces and without.
func asADeveloper(t *testing.T, name string, test func(t *testing.T, w sandboxed)) {
	for _, mode := range []string{"auto", "off"} {
		t.Run(name+"/namespaces="+mode, func(t *testing.T) {
			w := atHome(t)
			path := append(filepath.SplitList(os.Getenv("MATRIX_PATH")), harness.GoTools(t), harness.RustTools(t))
			w.Env = append(w.Env, "PATH="+sessionPath(path...), "XDG_CONFIG_HOME=", "XDG_CACHE_HOME="+w.Outside("home/.cache"), "XDG_RUNTIME_DIR="+w.Outside("run"),
				"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Duser.home="+w.Outside("home"), "COREPACK_ENABLE_DOWNLOAD_PROMPT=0")
			for _, variable := range strings.Fields("SSL_CERT_FILE NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE PIP_CERT COREPACK_NPM_REGISTRY COREPACK_INTEGRITY_KEYS") {
				if value, set := os.LookupEnv(variable); set {
					w.Env = append(w.Env, variable+"="+value)
				}
			}
			w.Check(os.Mkdir(w.Outside("run"), 0o700))
			for file, text := range usualSettings {
				w.plant("home/"+file, text)
			}
			w.Mount()
			w.Run("config", "set", "sandbox.namespaces", mode)
			w.Run("config", "set", "shield.approval_timeout", "1s")
			test(t, w)
			w.askedNothing()
			w.contains(w.Run("audit", "--type", "sandbox.started"), fmt.Sprint("namespaces=", mode == "auto"))
		})
	}
}

// unhindered is inSession for ordinary work, in which no path may be refused.
func (w sandboxed) unhindered(script string, flags ...string) harness.Outcome {
	w.t.Helper()
	o := w.inSession(script, flags...)
	if strings.Contains(o.Stderr, "allow it with --read") || strings.Contains(o.Stderr, "allow it with --write") {
		w.t.Error(o)
	}
	return o
}

// A tool's scripts start a project, add the package $p to it, and build and test it. $offline is the flag, or empty.
type tool struct {
	name             string
	start, add, test string
	packages         string // three
	offline          string
	// reused is what a tool that needs the network in any case says when it uses its cache.
	reused string
}

const (
	nodeStart = `echo '{"name":"app","version":"1.0.0","license":"MIT","scripts":{"test":"node test.js"}}' >package.json
		echo 'for (const p in require("./package.json").dependencies) require(p)' >test.js`
	nodePackages = "is-odd@3.0.1 ms@2.1.3 left-pad@1.3.0"
	pyPackages   = "six==1.16.0 idna==3.10 iniconfig==2.0.0"
	javaStart    = `mkdir -p src/main/java src/test/java; echo 'class App {}' >src/main/java/App.java
		echo 'public class AppTest { @org.junit.Test public void works() { new App(); } }' >src/test/java/AppTest.java;`
	javaPackages = "org.slf4j:slf4j-api:2.0.16 org.ow2.asm:asm:9.7 org.jspecify:jspecify:1.0.0"
)

var matrix = []tool{
	{name: "npm", start: nodeStart, add: "npm install $offline $p", test: "npm test; npm pack --dry-run", packages: nodePackages, offline: "--offline"},
	{name: "yarn", start: nodeStart, add: "yarn add $offline $p", test: "yarn test", packages: nodePackages, offline: "--offline"},
	{
		name: "pnpm", start: nodeStart, test: "pnpm test", packages: nodePackages, offline: "--offline",
		add: `test -d node_modules && pnpm install $offline; pnpm add $offline $p`,
	},
	{
		name: "uv", start: "uv init -q --bare --name app", add: "uv add $offline $p", packages: pyPackages, offline: "--offline",
		test: `.venv/bin/python -c 'import six'; uv run --offline python -m unittest --help`,
	},
	{
		name: "pip", start: "python3 -m venv .venv", packages: pyPackages, reused: "Using cached",
		add:  ".venv/bin/pip install --use-pep517 --use-feature no-binary-enable-wheel-cache --no-binary ${p%==*} $p", // it keeps the wheel that it builds
		test: ".venv/bin/python -c 'import six'; .venv/bin/pip check",
	},
	{
		name: "cargo", start: "cargo init -q --name app --vcs none", add: "cargo add $offline $p; cargo build $offline", test: "cargo checkup --offline",
		packages: "itoa@=1.0.15 cfg-if@=1.0.0 either@=1.13.0", offline: "--offline",
	},
	{
		name: "go", start: `go mod init app; echo 'package app; import "testing"; func TestIt(*testing.T) {}' >app_test.go`,
		add: `go get $p; echo "package app; import _ \"${p%@*}\"" >$(basename ${p%@*}).go; go build`, test: "go test; go vet; go mod verify",
		packages: "github.com/google/uuid@v1.6.0 github.com/pkg/errors@v0.9.1 github.com/spf13/pflag@v1.0.5",
	},
	{
		name: "maven", packages: javaPackages, offline: "--offline", test: "mvn -q --offline install; ls target/surefire-reports/*AppTest.txt",
		start: javaStart + `echo '<project><modelVersion>4.0.0</modelVersion><groupId>app</groupId><artifactId>app</artifactId><version>1</version>
			<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
			<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
			</dependencies></project>' >pom.xml`,
		add: `set -- $(echo $p | tr : ' ')
			sed -i "s|</dependencies>|<dependency><groupId>$1</groupId><artifactId>$2</artifactId><version>$3</version></dependency>&|" pom.xml
			mvn -q $offline install`,
	},
	{
		name: "gradle", packages: javaPackages, offline: "--offline", test: "gradle --offline cleanTest test; ls build/test-results/test/*AppTest.xml",
		start: javaStart + `touch settings.gradle
			echo 'apply plugin: "java"; repositories { mavenCentral() }; dependencies { testImplementation "junit:junit:4.13.2" }' >build.gradle`,
		add: `echo "dependencies { implementation '$p' }" >>build.gradle; gradle $offline build`,
	},
}

func TestMatrixOfPackageManagers(t *testing.T) {
	for _, tool := range matrix {
		asADeveloper(t, tool.name, tool.run)
	}
}

func (tool tool) run(t *testing.T, w sandboxed) {
	packages := strings.Fields(tool.packages)
	add := func(i int, offline string) string {
		return "p=" + packages[i] + " offline=" + offline + "\n" + tool.add + "\n"
	}
	warm := func(i int) {
		t.Helper()
		if tool.reused != "" {
			w.contains(w.unhindered(add(i, tool.offline)).Stdout, tool.reused)
		} else {
			w.unhindered(add(i, tool.offline), "--offline")
		}
	}
	if tool.name == "pnpm" { // or else its store is in the project
		w.plant("home/.config/pnpm/config.yaml", "updateNotifier: false\nstoreDir: "+w.Outside("home/store")+"\n")
	}
	w.ShIn(w.Plain, tool.start+"\n"+add(0, ""))
	before := w.usersHome()
	w.unhindered(tool.start)
	warm(0)
	w.unhindered(add(1, "") + tool.test)
	if after := w.usersHome(); after != before {
		t.Errorf("the user's home had\n%s\nand has\n%s", before, after)
	}
	w.ShIn(w.Plain, add(2, ""))
	warm(2)
	w.Sh(add(1, "") + tool.test) // what the sessions built works outside
	w.unhindered(add(1, "") + tool.test)
}

// A cache that is too large to seed whole still gives npm what the lockfile names.
func TestMatrixOfLockfiles(t *testing.T) {
	asADeveloper(t, "npm-ci", func(_ *testing.T, w sandboxed) {
		w.Sh(`mkdir -p ~/.npm/_cacache/padding; cd ~/.npm/_cacache/padding; seq 3000 | xargs touch`)
		w.unhindered("true") // with no sign of npm in the project
		w.Sh(nodeStart + "; npm install is-odd@3.0.1; rm -r node_modules")
		w.unhindered("fails test -e ~/.npm/_cacache/index-v5; npm ci --offline; npm test")
	})
}

func TestMatrixOfStoresInTheProject(t *testing.T) {
	asADeveloper(t, "pnpm-shared", func(_ *testing.T, w sandboxed) {
		w.unhindered(nodeStart + "; pnpm add is-odd@3.0.1")
		w.Sh("pnpm add ms@2.1.3; pnpm test")
		w.unhindered("rm node_modules/ms; pnpm install --offline; pnpm add --offline is-number@6.0.0; pnpm test", "--offline")
	})
	asADeveloper(t, "cargo-git", func(_ *testing.T, w sandboxed) {
		w.ShIn(w.Plain, "cargo init -q --lib --name dep; git add .; git save dep")
		w.Sh("cargo init -q --lib --name app --vcs none; cargo add dep --git file://" + w.Plain + "; cargo fetch")
		w.unhindered("cargo check --offline", "--offline")
	})
}

func TestMatrixOfDownloadedPrograms(t *testing.T) {
	for _, c := range []struct{ name, users, sessions string }{
		{"uvx", "uvx $offline pycowsay==0.0.0.2 moo", "uvx pyflakes==3.2.0 --version"},
		{"uv-tool", "uv tool install -q pycowsay==0.0.0.2; ~/.local/bin/pycowsay moo", "uv tool install pyflakes==3.2.0; pyflakes --version"},
		{"npx", "npx $offline -y cowsay@1.6.0 moo", "npx -y semver@7.6.3 1.2.3"},
		{"corepack", "corepack pnpm@9.15.0 --version", "corepack yarn@1.22.22 --version"},
		{"go-toolchain", "GOTOOLCHAIN=go1.24.4 go version", "GOTOOLCHAIN=go1.23.10 go version"},
	} {
		asADeveloper(t, c.name, func(_ *testing.T, w sandboxed) {
			w.ShIn(w.Plain, "offline=; "+c.users)
			w.unhindered("offline=--offline; "+c.users, "--offline")
			w.unhindered(c.sessions)
		})
	}
	asADeveloper(t, "rustup", func(t *testing.T, w sandboxed) {
		rustup, err := exec.LookPath("rustup")
		w.Check(err)
		sysroot := filepath.Dir(harness.RustTools(t))
		users := filepath.Base(sysroot)
		w.Sh(`mkdir -p ~/.cargo/bin ~/.rustup/toolchains; cp ` + rustup + ` ~/.cargo/bin; ln -s rustup ~/.cargo/bin/rustc; ln -s ` + sysroot + ` ~/.rustup/toolchains
			printf 'version = "12"\ndefault_toolchain = "` + users + `"\n' >~/.rustup/settings.toml`)
		w.unhindered(`PATH=~/.cargo/bin:$PATH; rustc --version; rustup component list --installed | grep rustc
			rustup toolchain link own `+sysroot+`; rustup default own; rustc --version`, "--offline", "--read", sysroot)
		w.contains(w.Sh("cat ~/.rustup/settings.toml"), users)
	})
}

func TestMatrixOfHookManagers(t *testing.T) {
	// Its hook lies in a repository, and is installed into an environment of its own.
	const hooks = `git init -q; echo 'from setuptools import setup; setup(name="hook", install_requires=["pyflakes==3.2.0"])' >setup.py
		echo '[{id: flakes, name: flakes, entry: pyflakes, language: python, types: [python]}]' >.pre-commit-hooks.yaml
		git add .; git save hook; git tag v1`
	const commits = `echo 'import os' >app.py; git add .; fails git save bad; echo 'pass' >app.py; git add .; git save good`
	for name, users := range map[string]string{"pre-commit-cold": "pre-commit install", "pre-commit-warm": "pre-commit install --install-hooks"} {
		asADeveloper(t, name, func(_ *testing.T, w sandboxed) {
			w.ShIn(w.Plain, hooks)
			w.Sh(`git init -q; echo "repos: [{repo: ` + w.Plain + `, rev: v1, hooks: [{id: flakes}]}]" >.pre-commit-config.yaml; ` + users)
			flags := []string{"--read", w.Plain}
			if name == "pre-commit-warm" {
				flags = []string{"--offline"}
			}
			w.unhindered(commits, flags...)
		})
	}
	asADeveloper(t, "husky", func(_ *testing.T, w sandboxed) {
		w.Sh(`git init -q; echo node_modules >.gitignore; echo {} >package.json; npm install -D husky@9.1.7; npx husky init
			echo '! grep -q import app.py' >.husky/pre-commit`)
		o := w.unhindered("rm -r node_modules; npm ci; fails touch .husky/post-commit; fails rm .husky/_/h; " + commits)
		if strings.Contains(o.Stdout+o.Stderr, "not found") {
			w.t.Error(o)
		}
	})
	asADeveloper(t, "husky-8", func(_ *testing.T, w sandboxed) {
		w.Sh(`git init -q; echo node_modules >.gitignore; echo '{"scripts":{"prepare":"husky install"}}' >package.json; npm install -D husky@8.0.3
			npx husky install; npx husky add .husky/pre-commit '! grep -q import app.py'`)
		w.unhindered("rm -r node_modules; npm ci; fails touch .husky/post-commit; " + commits)
	})
	asADeveloper(t, "lefthook", func(_ *testing.T, w sandboxed) {
		w.Sh(`git init -q; echo node_modules >.gitignore; echo {} >package.json; npm install -D lefthook@2.3.3
			echo 'pre-commit: {commands: {plain: {run: "! grep -q import app.py"}}}' >lefthook.yml; npx lefthook install`)
		w.unhindered("npx lefthook install; " + commits)
	})
	const prepares = `echo '{"scripts":{"prepare":"%s"}}' >package.json; npm install -D %s`
	const preCommit = `echo 'repos: [{repo: local, hooks: [{id: plain, name: plain, entry: import, language: pygrep, files: py$}]}]' >.pre-commit-config.yaml; `
	for name, c := range map[string]struct{ users, sessions string }{
		"pre-commit":       {"", preCommit + "pre-commit install"},
		"pre-commit-again": {preCommit + "pre-commit install", "pre-commit install; pre-commit install -t pre-push"},
		"husky":            {"", fmt.Sprintf(prepares, "husky", "husky@9.1.7; npm install; echo '! grep -q import app.py' >.husky/pre-commit")},
		"husky-8":          {"", fmt.Sprintf(prepares, "husky install", "husky@8.0.3; npm install; npx husky add .husky/pre-commit '! grep -q import app.py'")},
		"lefthook": {
			`echo 'pre-commit: {commands: {plain: {run: "! grep -q import app.py"}}}' >lefthook.yml`,
			fmt.Sprintf(prepares, "lefthook install", "lefthook@2.3.3; npm install"),
		},
	} {
		asADeveloper(t, name+"-in-a-session", func(_ *testing.T, w sandboxed) {
			const guarded = "cat .git/config .git/hooks/*"
			before := w.Sh("git init -q; echo node_modules >.gitignore\n" + c.users + "\n" + guarded)
			w.unhindered(c.sessions)
			w.unhindered(commits)
			if !strings.HasSuffix(before, w.Sh(guarded)) {
				w.t.Error("the session has changed what the user's git obeys")
			}
		})
	}
	// pre-commit takes unstaged changes out of the checkout while the hooks run.
	asADeveloper(t, "pre-commit-unstaged", func(_ *testing.T, w sandboxed) {
		w.Sh(`git init -q; echo 'repos: [{repo: local, hooks: [{id: plain, name: plain, entry: "true", language: system}]}]' >.pre-commit-config.yaml
			echo one >MEMORY.md; git add .; git save one; pre-commit install; echo note >>MEMORY.md`)
		w.unhindered("echo pass >app.py; git add app.py; git save good")
		w.Holds("MEMORY.md", "one\nnote\n")
	})
}
