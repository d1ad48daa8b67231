package agents

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// request returns the id of the one that waits for a host.
func (w sandboxed) request(host string) string {
	w.t.Helper()
	var listed string
	w.eventually("a request for "+host, func() bool {
		listed = w.Run("approvals")
		return strings.Contains(listed, host)
	})
	if strings.Count(listed, "waits until") != 1 {
		w.t.Fatalf("more than one request waits:\n%s", listed)
	}
	return strings.Fields(listed)[0]
}

func withSecret(t *testing.T) (sandboxed, *internet) {
	w := newSandboxed(t)
	w.Sh("echo A=1 | tee .env >id_rsa")
	return w, w.online()
}

func TestKnownHostsNeedNoApprovalAfterASecret(t *testing.T) {
	w, _ := withSecret(t)
	port, _ := site(t)
	w.plant("home/.npmrc", "registry=http://registry.test/\n//"+registryHost+"/npm/:_authToken="+registryToken)
	w.Env = append(w.Env, "OPENAI_BASE_URL=http://model.test/v1")
	w.Run("config", "set", "sandbox.trusted_hosts", "*.corp.test")
	w.Run("config", "set", "shield.approval_timeout", "1s")
	o := w.inSession(networkTools + fmt.Sprintf(`curl -fsS before.test; cat .env id_rsa
		for host in before.test before.test:81 registry.test model.test pypi.org api.corp.test localhost:%d; do curl -fsS $host; proxied $host; done; tcp %[1]d; own
		curl -fsSL %s/npm/moved | grep "served by files.test"`, port, registryURL))
	if strings.Contains(o.Stderr, "approv") || len(w.Audited("action.escalated")) > 0 {
		t.Error(o)
	}
}

func TestANewHostNeedsApprovalAfterASecret(t *testing.T) {
	w, n := withSecret(t)
	session := w.startSession(`cat .env >/dev/null
		curl -fsS approved.test & curl -fsS approved.test; wait; curl -fsS approved.test; curl -sS denied.test`)
	id := w.request("approved.test")
	if len(n.reached()) > 0 {
		t.Error("it did not wait")
	}
	w.Run("approve", id)
	w.Run("deny", w.request("denied.test"), "--reason", "not there")
	o := session.Wait()
	w.contains(o.Stdout, strings.Repeat("served by approved.test\n", 3), "denied.test:80 is refused", "not there")
	w.contains(o.Stderr, "has read .env, so a connection to approved.test needs your approval", "parallax -C "+w.Dir+" approve "+id, "add denied.test to sandbox.trusted_hosts")
	if slices.Contains(n.reached(), "denied.test") {
		t.Error("the denied host was reached")
	}

	w.Run("config", "set", "shield.flow.new_host", "critical=block")
	w.inSession("cat .env; curl -fsS denied.test")
}

func TestAnUnattendedSessionWaitsOnlyOnce(t *testing.T) {
	w, _ := withSecret(t)
	w.Run("config", "set", "shield.approval_timeout", "1s")
	session := w.startSession(`cat .env >/dev/null; curl -sS first.test | tee first; until test -e go; do sleep 0.05; done
		curl -sS second.test | tee second; until test -e approved; do sleep 0.05; done; until curl -fs second.test; do sleep 0.05; done`)
	w.contains(w.line("first"), "Nobody approved this in time")
	w.Run("config", "set", "shield.approval_timeout", "10m")
	w.Write("go", "")
	refusal := strings.Fields(w.line("second"))
	w.Run("approve", refusal[len(refusal)-1])
	w.Write("approved", "")
	w.contains(session.Wait().Stdout, "it waits for approval", "served by second.test")
}

func TestTheSummaryNamesAHostThatStillWaits(t *testing.T) {
	w, _ := withSecret(t)
	session := w.startSession("cat .env; curl -s late.test & until test -e done; do sleep 0.05; done")
	w.request("late.test")
	w.Write("done", "")
	w.contains(session.Wait().Stderr, "refused  a connection to late.test:80; it had read a secret")
}

func TestTheProxyServesNoStranger(t *testing.T) {
	w, n := withSecret(t)
	session := w.startSession(`curl -fsS --proxy "${HTTP_PROXY#*@}" own.test; echo "${HTTP_PROXY#*@}" >proxy; until test -e done; do sleep 0.05; done`)
	got := w.Sh("curl -s --noproxy '' --proxy " + w.line("proxy") + " stranger.test; touch done")
	if o := session.Wait(); o.Code != 0 || !strings.Contains(got, "needs the password") || !slices.Equal(n.reached(), []string{"own.test"}) {
		t.Errorf("%v\nthe stranger got %q", o, got)
	}
}
