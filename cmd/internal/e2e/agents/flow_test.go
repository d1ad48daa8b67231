package agents

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/ipc"
)

func TestASessionTakesTheLevelOfWhatItReads(t *testing.T) {
	w := newShielded(t)
	w.Sh("mkdir vault; echo A=1 | tee .env .env.example vault/key > plain; ln vault/key hardlink")
	w.Mount()
	w.Sh("cat .env vault/key hardlink") // so that the kernel has them all
	w.Run("config", "set", "shield.flow.labels.critical", "/vault")
	for i, c := range []struct{ script, want string }{
		{"ls -lR; stat .env vault/key; cat plain .env.example; mkdir d; mv d tests", ""},
		{". ./.env; echo x > result", "confidential"},
		{"cat hardlink", "critical"},
		{`python3 -c 'import mmap; f=open("vault/key"); mmap.mmap(f.fileno(),0,prot=mmap.PROT_READ)[0]'`, "critical"},
		{`python3 -c 'import os; os.copy_file_range(os.open(".env",0),os.open("plain",1),1)'`, "confidential"},
		{"ln .env linked; rm linked", "confidential"},
		{"mv vault open; mv open vault", "critical"},
	} {
		name := fmt.Sprint("reader", i)
		w.confined(name, c.script)
		raised := w.Run("audit", "--json", "--type", "flow.raised", "--session", name)
		if c.want == "" && raised != "" || c.want != "" && !strings.Contains(raised, `"level":"`+c.want) {
			t.Errorf("%s should give the level %q, and gave %s", c.script, c.want, raised)
		}
	}
}

func TestTheTableOfFlowsHoldsForSystemCalls(t *testing.T) {
	w := newShielded(t)
	w.Write(".env", "A=1\n")
	w.Mount()
	w.Run("config", "set", "shield.flow.workspace_write", "confidential=block")
	const script = "touch before; cat .env > /dev/null; if touch after 2> /dev/null; then echo written; fi"
	if got := w.confined("enforced", script); got != "" {
		t.Errorf("the session printed %q", got)
	}
	w.Run("config", "set", "shield.flow.mode", "audit")
	if got := w.confined("audited", script); got != "written\n" {
		t.Errorf("with audit only, the session printed %q", got)
	}
	decisions := w.Audited("flow.decided")
	if len(decisions) != 2 || !strings.Contains(decisions[0], `"decision":"block"}`) || !strings.Contains(decisions[1], `"decision":"block","audit_only":true`) {
		t.Errorf("the decisions are %q", decisions)
	}
}

func TestTheTableOfFlowsHoldsForIntents(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	w.Run("config", "set", "shield.flow.labels.restricted", "plans")
	w.Run("config", "set", "shield.flow.labels.critical", "crown")
	a := w.agent("a")
	read := func(path string) {
		in := &ipc.Intent{Type: "read_file", Path: []byte(w.Path(path))}
		a.begin(a.propose(in, "allow").Action, in)
	}
	fetch, note := command("curl https://docs.example.invalid"), &ipc.Intent{Type: "memory_write", Content: []byte("Use tabs.")}

	a.propose(&ipc.Intent{Type: "memory_write", Content: []byte("AKIAIOSFODNN7EXAMPLE")}, "block 0 flow-restricted-memory")
	a.propose(fetch, "allow")
	read("plans")
	a.propose(harmless, "allow")
	a.propose(note, "block 0 flow-restricted-memory")
	asked := a.propose(fetch, "escalate 0 flow-restricted-network")
	w.Run("approve", asked.Action)
	a.begin(asked.ends("allow 3").Action, fetch)
	read("crown")
	a.propose(fetch, "block 0 flow-critical-network")
	a.propose(harmless, "escalate 0 flow-critical-command")
	w.agent("b").propose(fetch, "allow")
}

// The script tunnels to a server twice, and reads a labelled file in between.
const tunnelling = `
import base64, http.client, os, sys, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"])
login = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()

def tunnel():
    conn = http.client.HTTPConnection(proxy.hostname, proxy.port)
    conn.set_tunnel(sys.argv[1], headers={"Proxy-Authorization": "Basic " + login})
    return conn

def get(conn):
    try:
        conn.request("GET", "/")
        print(conn.getresponse().read().decode(), flush=True)
    except OSError:
        print("refused", flush=True)

kept = tunnel()
get(kept)
get(kept)
open(sys.argv[2]).read()
get(kept)
get(tunnel())
`

func TestTheTableOfFlowsHoldsAtTheProxy(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") }))
	defer server.Close()
	address, _ := url.Parse(server.URL)
	w := newShielded(t)
	w.Sh("echo A=1 | tee .env id_rsa > crown")
	w.Mount()
	w.Run("config", "set", "shield.flow.labels.critical", "crown")
	for file, want := range map[string]string{".env": "served served", "id_rsa": "refused served", "crown": "refused refused"} {
		session := w.Start(w.Dir, "parallax", "run", "--allow-host", address.Host, "--", "python3", "-c", tunnelling, address.Host, file)
		if file == "id_rsa" {
			var request string
			if !harness.Soon(func() bool { request = w.Run("approvals"); return strings.Contains(request, "flow-restricted-network") }) {
				t.Fatal("the connection was never put to the owner")
			}
			w.Run("approve", strings.Fields(request)[0])
		}
		if o := session.Wait(); strings.Join(strings.Fields(o.Stdout), " ") != "served served "+want {
			t.Errorf("with %s: %v", file, o)
		}
	}
}
