package agents

import (
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// builds runs a script offline, on the kernel's Landlock and then on the oldest, with more on the PATH.
func builds(t *testing.T, script string, path ...string) {
	w := newSandboxed(t)
	w.Env = append(w.Env, "PATH="+sessionPath(path...))
	for _, abi := range []string{"0", "3"} {
		w.Run("config", "set", "sandbox.max_abi", abi)
		w.contains(w.inSession("mkdir p"+abi+"; cd p"+abi+"\n"+script, "--offline").Stdout, "it works")
	}
}

func TestGitWorksInASession(t *testing.T) {
	builds(t, `git init -q; git remote add origin https://example.invalid/r; echo it works >f; git add f; git commit -qm one
		git switch -qc topic; git gc -q; git clone -q . $TMPDIR/copy; cat $TMPDIR/copy/f`)
}

func TestGoWorksInASession(t *testing.T) {
	builds(t, `go mod init tiny; echo 'package main; func main() { println("it works") }' >main.go
		go build; ./tiny 2>&1; test -n "$(ls ~/.cache/go-build)"`, harness.GoTools(t))
}

func TestNpmWorksInASession(t *testing.T) {
	builds(t, `export npm_config_offline=true npm_config_update_notifier=false
		mkdir dep; echo '{"name":"dep","version":"1.0.0"}' >dep/package.json; echo 'console.log("it works")' >dep/index.js
		echo '{"scripts":{"build":"node -r dep -e 0"}}' >package.json
		npm pack --silent ./dep; npm install --no-audit ./dep-1.0.0.tgz; npm run --silent build`)
}

func TestPythonWorksInASession(t *testing.T) {
	builds(t, `python3 -m venv --without-pip .venv; mkdir app
		echo 'import multiprocessing
if __name__ == "__main__": print(multiprocessing.get_context("fork").Pool(1).apply(str.lower, ["IT WORKS"]))' >app/__main__.py
		.venv/bin/python -m compileall -q app; .venv/bin/python -m zipapp app; .venv/bin/python app.pyz`)
}
