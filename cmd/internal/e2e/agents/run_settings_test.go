package agents

import (
	"os"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

const npmrc = "registry={url}/npm/\n//{host}/npm/:_authToken=§\nupdate-notifier=false\naudit=false\n"

// Scenario 42.
func TestNpmUsesThePrivateRegistry(t *testing.T) {
	const script = `test "$(npm config get registry)" = {url}/npm/; echo {} >package.json; npm install dep; node -r dep -e 0; grep -q {url}/npm/dep/ package-lock.json`
	t.Run("https", install{files: map[string]string{"home/.npmrc": npmrc}, script: script}.works)
	t.Run("named by variables", install{
		files: map[string]string{"elsewhere/rc": strings.Replace(npmrc, "§", "${NPM_TOKEN}", 1)}, plain: true,
		env: []string{"npm_config_userconfig={scratch}/elsewhere/rc", "NPM_TOKEN=§"}, script: script,
	}.works)
}

func TestGoUsesThePrivateRegistry(t *testing.T) {
	install{
		files: map[string]string{"xdg/go/env": "GOPROXY={url}/go\nGONOSUMDB=corp.test\nGOFLAGS=-modcacherw\n", "home/.netrc": "machine {host} login user password §\n"},
		path:  []string{harness.GoTools(t)}, script: `go mod download corp.test/dep@v1.0.0; cat "$(go env GOMODCACHE)"/corp.test/dep@v1.0.0/dep.go`,
	}.works(t)
}

func TestALoginServesOnlyToRead(t *testing.T) {
	w := newSandboxed(t)
	n := w.online()
	w.plant("home/.npmrc", "//"+registryHost+"/npm/:_authToken="+registryToken+"\n")
	const status = `status() { curl -sS -o /dev/null -w '%{http_code} ' "$@"; }; url=` + registryURL + "\n"
	o := w.inSession(status + "status $url/npm/dep; status -X PUT $url/npm/dep; status $url/pypi/simple/dep; status --path-as-is $url/npm/../pypi/simple/dep")
	if o.Stdout != "200 401 401 401 " || n.published {
		t.Error(o)
	}
	w.inSession(status+"status $url/npm/dep | grep 200", "--allow-host", registryHost)
	w.inSession("fails curl -sS "+registryURL+"/npm/dep", "--allow-host", "other.invalid")
	if log := w.Run("audit", "--json"); strings.Contains(log, registryToken) {
		t.Errorf("the audit log has the token:\n%s", log)
	}
}

func TestGitAndTheShellHaveTheirSettingsWithoutSecrets(t *testing.T) {
	w := newSandboxed(t)
	original := w.plant("home/.gitconfig", "[alias]\n\tsay = !echo said\n[github]\n\ttoken = "+registryToken+"\n[include]\n\tpath = .gitconfig.local\n[core]\n\texcludesFile = ~/ignored\n")
	w.plant("home/.gitconfig.local", "[a]\n\tb = included\n[url \"https://u:"+registryToken+"@example.invalid/\"]\n\tinsteadOf = x:\n")
	w.plant("home/ignored", "*.junk\n")
	w.plant("home/.bashrc", "export GREETING=hello SOME_TOKEN="+registryToken+"\n")
	o := w.inSession(`git init -q; git say; git config a.b; git check-ignore a.junk; bash -c '. ~/.bashrc; echo $GREETING ${SOME_TOKEN-none}'
		git config -l >&2; cat ~/.gitconfig* ~/.bashrc >&2; fails cat `+original+`; fails cat `+w.Outside("home/.bashrc"), "--read", w.Outside("home"))
	if o.Stdout != "said\nincluded\na.junk\nhello none\n" || strings.Contains(o.Stderr, registryToken) {
		t.Error(o)
	}
	w.Check(os.Remove(original))
	w.inSession("test ! -e ~/.gitconfig; test ! -e ~/.gitconfig.local")
}

func TestANamedFileOfSettingsIsTheRealOne(t *testing.T) {
	w := newSandboxed(t)
	const copied = "registry=" + registryURL + "\n"
	const whole = copied + "_authToken=" + registryToken + "\n"
	original := w.plant("home/.npmrc", whole)
	if o := w.inSession("cat ~/.npmrc"); o.Stdout != copied {
		t.Error(o)
	}
	if o := w.inSession("cat ~/.npmrc", "--read", original); o.Stdout != whole {
		t.Error(o)
	}

	other := w.startSession("echo x >started; until test -e done; do sleep 0.05; done; cat ~/.npmrc")
	w.line("started")
	o := w.inSession("cat "+original+"; touch done", "--read", original)
	if w.contains(o.Stderr, "another session shares"); o.Stdout != whole {
		t.Error(o)
	}
	if o := other.Wait(); o.Stdout != copied {
		t.Error(o)
	}
}

func TestABrokenFileOfSettingsIsNamed(t *testing.T) {
	w := newSandboxed(t)
	original := w.plant("home/.cargo/config.toml", "[registry]\ntoken = \""+registryToken+"\n")
	o := w.inSession("cat ~/.cargo/config.toml; fails cat " + original)
	if w.contains(o.Stderr, original+": line 2 is not TOML"); strings.Contains(o.Stdout+o.Stderr, registryToken) {
		t.Error(o)
	}
}
