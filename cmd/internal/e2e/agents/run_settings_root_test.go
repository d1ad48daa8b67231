//go:build root

package agents

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestCargoUsesThePrivateRegistry(t *testing.T) {
	install{
		files: map[string]string{
			"home/.cargo/config.toml":      "[registries.corp]\nindex = 'sparse+{url}/cargo/index/'\ncredential-provider = 'cargo:token'\n[registry]\ntoken = '§'\n",
			"home/.cargo/credentials.toml": "[registries.corp]\ntoken = '§'\n",
		},
		path: []string{harness.RustTools(t)},
		script: `cargo init -q --name tiny --vcs none; echo 'dep = { version = "1", registry = "corp" }' >>Cargo.toml
			cargo fetch; cat ~/.cargo/registry/src/*/dep-1.0.0/src/lib.rs`,
	}.works(t)
}

// apart runs a script on a machine of its own, with the files of etc/ laid over /etc, and with
// no network but the addresses 192.0.2.1 to 192.0.2.9, at which it serves itself.
func (w sandboxed) apart(script string) harness.Outcome {
	w.t.Helper()
	const setUp = `mount -t overlay overlay -o lowerdir=$1:/etc /etc
		ip link set lo up; for n in 1 2 3 4 5 6 7 8 9; do ip address add 192.0.2.$n/32 dev lo; done
		parallax mount . >&2; trap 'cd /; parallax unmount $OLDPWD >&2' EXIT; cd "$PWD"
		`
	w.Check(os.MkdirAll(w.Outside("etc"), 0o755))
	o := w.Start(w.Dir, "unshare", "--mount", "--net", "sh", "-euc", setUp+script, "sh", w.Outside("etc")).Wait()
	if o.Code != 0 {
		w.t.Fatal(o)
	}
	return o
}

func unmounted(t *testing.T) sandboxed {
	w := sandboxed{newShielded(t)}
	w.Env = append(w.Env, "PATH="+sessionPath("/usr/sbin", "/sbin"), "GIT_CONFIG_NOSYSTEM=0")
	return w
}

func TestTheSystemsSettingsLoseTheirSecretsToo(t *testing.T) {
	w := unmounted(t)
	w.plant("etc/gitconfig", "[a]\nb = kept\n[github]\ntoken = "+registryToken+"\n")
	w.plant("etc/npmrc", "registry="+registryURL+"/\n_authToken="+registryToken+"\n")
	w.plant("etc/pip.conf", "[global]\nindex-url = https://user:"+registryToken+"@"+registryHost+"/simple\n")
	o := w.apart(`parallax run -- sh -c 'git config a.b; npm config get registry; cat ${XDG_CONFIG_DIRS%%:*}/pip/pip.conf; cat /etc/gitconfig /etc/npmrc /etc/pip.conf; true'`)
	if o.Stdout != "kept\n"+registryURL+"/\n[global]\nindex-url = "+registryURL+"/simple\n" {
		t.Error(o)
	}
}

func TestALoginShellHasTheSystemsVariablesWithoutSecrets(t *testing.T) {
	w := unmounted(t)
	w.plant("etc/environment", "PLACE=here\nDEPLOY_TOKEN="+registryToken+"\n")
	w.plant("etc/profile.d/corp.sh", "export GREETING=hello SOME_TOKEN="+registryToken+" https_proxy=http://proxy.invalid\n")
	o := w.apart(`for mode in auto off; do parallax config set sandbox.namespaces $mode >&2
		parallax run -- sh -lc '. /etc/environment; echo $GREETING $PLACE ${https_proxy%%*invalid}; grep -rs ` + registryToken + ` /etc/environment /etc/profile.d; true'
		done | cut -d: -f1`)
	if o.Stdout != strings.Repeat("hello here http\n", 2) {
		t.Error(o)
	}
}

// direct connects to each of its arguments without the proxy, or reads the one that is a file.
const direct = `
import os, socket, sys
for target in sys.argv[1:]:
    if os.path.exists(target):
        open(target).read()
        continue
    socket.socket(type=socket.SOCK_DGRAM).connect(("192.0.2.9", 53))
    try:
        socket.create_connection((target, 443))
        print(target, flush=True)
    except PermissionError:
        print("refused", flush=True)
`

func TestADirectConnectionToANewHostNeedsApproval(t *testing.T) {
	w := unmounted(t)
	w.plant("etc/hosts", "127.0.0.1 localhost mine.test\n192.0.2.1 before.test\n192.0.2.2 pypi.org\n192.0.2.3 model.test\n192.0.2.4 approved.test\n192.0.2.5 denied.test\n")
	w.plant("etc/resolv.conf", "nameserver 127.0.0.1\n")
	w.Write(".env", "A=1\n")
	w.Write("direct.py", direct)
	w.Env = append(w.Env, "OPENAI_BASE_URL=https://model.test/v1")
	o := w.apart(fmt.Sprintf(`python3 -c 'import socket, time; s = socket.create_server(("", 443)); print(flush=True); time.sleep(600)' >%[1]s & server=$!
		until test -s %[1]s; do sleep 0.05; done
		answer() { until parallax approvals 2>&1 | grep -q $2; do sleep 0.05; done; parallax $1 $(parallax approvals | head -c 10) >&2; }
		for machine in 0,auto 0,off 6,off; do
			parallax config set sandbox.max_abi ${machine%%,*} >&2; parallax config set sandbox.namespaces ${machine#*,} >&2
			parallax run -- python3 direct.py before.test .env before.test localhost pypi.org model.test approved.test approved.test denied.test & session=$!
			answer approve 192.0.2.4; answer deny 192.0.2.5; wait $session
		done
		parallax run -- sh -c 'cat .env; curl -sS -m 60 mine.test:1' >&2; kill $server`, w.Outside("serving")))
	if o.Stdout != strings.Repeat("before.test\nbefore.test\nlocalhost\npypi.org\nmodel.test\napproved.test\napproved.test\nrefused\n", 3) {
		t.Error(o)
	}
	w.contains(o.Stderr, "127.0.0.1:1: connect: connection refused", "has read .env, so a connection to 192.0.2.4 needs your approval", "refused  a connection to 192.0.2.5:443")
}
