package agents

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/cmd/internal/e2e/harness"
	"parallax/ipc"
)

const userPolicy = "xdg/parallax/policy.yaml" // beside the project

// These are only ever text for Shield.
var (
	harmless  = command("ls")
	escalated = command("git push --force origin topic") // by Tier 1
	blocked   = command("parallax unmount")              // by Tier 0
)

func command(text string) *ipc.Intent { return &ipc.Intent{Type: "execute_command", Command: text} }

// A shielded workspace is one whose API the test calls, as its owner and as agents.
type shielded struct {
	*harness.Workspace
	t *testing.T
}

func newShielded(t *testing.T) shielded {
	w := harness.New(t)
	w.Env = append(w.Env, "XDG_CONFIG_HOME="+w.Outside("xdg"))
	return shielded{w, t}
}

func (w shielded) writeUserPolicy(text string) {
	w.t.Helper()
	w.Check(os.MkdirAll(filepath.Dir(w.Outside(userPolicy)), 0o755))
	w.Check(os.WriteFile(w.Outside(userPolicy), []byte(text), 0o644))
}

// editPolicy has an editor replace the workspace's policy, or with --user the user's.
func (w shielded) editPolicy(text string, flags ...string) harness.Outcome {
	w.t.Helper()
	w.Check(os.WriteFile(w.Outside("draft"), []byte(text), 0o644))
	argv := []string{"env", "VISUAL=cp " + w.Outside("draft"), "parallax", "-C", w.Dir, "config", "edit", "--policy"}
	return w.Start(w.Scratch, append(argv, flags...)...).Wait()
}

func (w shielded) setPolicy(text string) {
	w.t.Helper()
	if o := w.editPolicy("version: 1\n" + text); o.Code != 0 {
		w.t.Fatal(o)
	}
}

func (w shielded) stateDir() string {
	w.t.Helper()
	dirs, _ := filepath.Glob(w.Outside("state/parallax/stores/*"))
	if len(dirs) != 1 {
		w.t.Fatalf("the stores are %q", dirs)
	}
	return dirs[0]
}

func (w shielded) keep(conn *grpc.ClientConn, err error) *grpc.ClientConn {
	w.t.Helper()
	w.Check(err)
	w.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (w shielded) owner() ipc.ShieldClient {
	return ipc.NewShieldClient(w.keep(ipc.Dial(w.stateDir())))
}

// An agent holds the token of one session.
type agent struct {
	ipc.ShieldClient
	w           shielded
	name, token string
	conn        *grpc.ClientConn
}

func (w shielded) agent(name string) *agent {
	w.t.Helper()
	return w.agentWith(&ipc.OpenSessionRequest{Name: name})
}

func (w shielded) agentWith(request *ipc.OpenSessionRequest) *agent {
	w.t.Helper()
	session, err := w.owner().OpenSession(w.t.Context(), request)
	w.Check(err)
	dir := w.stateDir()
	conn := w.keep(ipc.DialWith(ipc.Token(session.Token), func(ctx context.Context) (net.Conn, error) { return ipc.DialSocket(ctx, dir) }))
	return &agent{ipc.NewShieldClient(conn), w, session.Name, session.Token, conn}
}

// A proposal has had its first verdict, which may be an escalation.
type proposal struct {
	*ipc.Verdict
	w        shielded
	stream   grpc.ServerStreamingClient[ipc.Verdict]
	withdraw context.CancelFunc
}

func (a *agent) try(in *ipc.Intent) (*proposal, error) {
	ctx, cancel := context.WithCancel(a.w.t.Context())
	p := &proposal{w: a.w, withdraw: cancel}
	var err error
	p.stream, err = a.Propose(ctx, &ipc.ProposeRequest{Intent: in})
	if err == nil {
		p.Verdict, err = p.stream.Recv()
	}
	return p, err
}

// propose ends the test unless the first verdict is as wanted, such as "block 0".
func (a *agent) propose(in *ipc.Intent, want string) *proposal {
	a.w.t.Helper()
	p, err := a.try(in)
	a.w.Check(err)
	return p.is(want)
}

func (p *proposal) is(want string) *proposal {
	p.w.t.Helper()
	if got := fmt.Sprintf("%s %d %s", p.Decision, p.Tier, p.Rule); !strings.HasPrefix(got, want) {
		p.w.t.Fatalf("the verdict is %q (%s), want %q", got, p.Reason, want)
	}
	return p
}

// ends waits for the verdict that follows an escalation.
func (p *proposal) ends(want string) *proposal {
	p.w.t.Helper()
	var err error
	p.Verdict, err = p.stream.Recv()
	p.w.Check(err)
	return p.is(want)
}

func (a *agent) begin(action string, in *ipc.Intent) harness.ID {
	a.w.t.Helper()
	reply, err := a.Begin(a.w.t.Context(), &ipc.BeginRequest{Action: action, Intent: in})
	a.w.Check(err)
	return harness.ID(reply.Snapshot)
}

func (a *agent) cannotBegin(action string, in *ipc.Intent, why string) {
	a.w.t.Helper()
	_, err := a.Begin(a.w.t.Context(), &ipc.BeginRequest{Action: action, Intent: in})
	a.w.fails(err, codes.Aborted, why)
}

func (a *agent) report(action, failure string) {
	a.w.t.Helper()
	_, err := a.Report(a.w.t.Context(), &ipc.ReportRequest{Action: action, Error: failure})
	a.w.Check(err)
}

// sh runs one of the test's own scripts in the project, as a process of the session.
func (a *agent) sh(script string) harness.Outcome {
	a.w.t.Helper()
	return a.w.Start(a.w.Dir, "env", "PARALLAX_SESSION="+a.name, "sh", "-euc", script).Wait()
}

func (a *agent) mustSh(script string) {
	a.w.t.Helper()
	if o := a.sh(script); o.Code != 0 {
		a.w.t.Fatal(o)
	}
}

func (w shielded) fails(err error, code codes.Code, message string) {
	w.t.Helper()
	if err == nil || ipc.AsError(err).Code != code || !strings.Contains(ipc.AsError(err).Message, message) || ipc.AsError(err).Hint == "" {
		w.t.Fatalf("got %v, want %v with %q and a hint", err, code, message)
	}
}

func (w shielded) contains(text string, wanted ...string) {
	w.t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			w.t.Fatalf("want %q in:\n%s", want, text)
		}
	}
}

type auditEntry struct {
	Type, Session string
	Data          map[string]any
}

func (w shielded) entries(types ...string) (all []auditEntry) {
	w.t.Helper()
	args := []string{"audit", "--json"}
	for _, t := range types {
		args = append(args, "--type", t)
	}
	for line := range strings.Lines(w.Run(args...)) {
		var entry auditEntry
		w.Check(json.Unmarshal([]byte(line), &entry))
		all = append(all, entry)
	}
	return all
}

// trail ends the test unless these are the types of an action's entries, less their first part.
func (w shielded) trail(action, want string) {
	w.t.Helper()
	var got []string
	for _, entry := range w.entries("action", "shield") {
		if entry.Data["action"] == action {
			got = append(got, entry.Type[strings.Index(entry.Type, ".")+1:])
		}
	}
	if !slices.Equal(got, strings.Fields(want)) {
		w.t.Fatalf("the trail of %s is %q, want %q", action, got, want)
	}
}

// eventually waits for what the daemon does in the background.
func (w shielded) eventually(what string, done func() bool) {
	w.t.Helper()
	if !harness.Soon(done) {
		w.t.Fatalf("%s did not happen", what)
	}
}

// keptNowhere searches the store and the state directory of an unmounted workspace.
func (w shielded) keptNowhere(secrets ...string) {
	w.t.Helper()
	for _, secret := range secrets {
		if o := w.Start(w.Scratch, "grep", "-rlF", "-D", "skip", "-e", secret, "state", "project/.openparallax").Wait(); o.Code != 1 {
			w.t.Errorf("looking for a secret: %v", o)
		}
	}
}
