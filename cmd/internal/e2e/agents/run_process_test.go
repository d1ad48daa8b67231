package agents

import (
	"context"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"

	"parallax/cmd/internal/e2e/harness"
	"parallax/ipc"
)

// watch takes hold of the process whose id a session writes to a file, and returns a wait for its end.
func (w sandboxed) watch(name string) (pid int, ended func() bool) {
	w.t.Helper()
	pid, err := strconv.Atoi(w.line(name))
	w.Check(err)
	handle, err := unix.PidfdOpen(pid, 0)
	w.Check(err)
	w.t.Cleanup(func() { _, _ = unix.PidfdSendSignal(handle, unix.SIGKILL, nil, 0), unix.Close(handle) })
	return pid, func() bool {
		for {
			if n, err := unix.Poll([]unix.PollFd{{Fd: int32(handle), Events: unix.POLLIN}}, 30_000); err != unix.EINTR { //nolint:errorlint // a bare errno
				return n > 0
			}
		}
	}
}

func TestRunPassesOnExitCodesAndSignals(t *testing.T) {
	if signal.Ignored(unix.SIGINT) { // as in a background job, whose children would inherit that
		signal.Notify(make(chan os.Signal, 1), unix.SIGINT)
	}
	atEachABI(t, func(t *testing.T, w sandboxed) {
		for script, code := range map[string]int{"exit 7": 7, "kill -TERM $$": 143, "kill -TERM 0": 143, "kill -INT $$": -1} {
			if o := w.startSession(script).Wait(); o.Code != code {
				t.Error(o)
			}
		}
		w.inSession(`python3 -c 'import subprocess; p = subprocess.Popen(["sleep", "600"]); p.terminate(); assert p.wait() == -15'`)

		session := w.startSession("trap 'exit 5' TERM; echo $PPID >supervisor; while :; do sleep 0.01; done")
		supervisor, _ := w.watch("supervisor")
		w.Check(unix.Kill(supervisor, unix.SIGTERM))
		if o := session.Wait(); o.Code != 5 {
			t.Error(o)
		}
	})
}

func TestNoProcessOutlivesItsSession(t *testing.T) {
	const daemonise = `(setsid sh -c 'trap "" TERM; echo $$ >daemon; exec sleep 600' >/dev/null 2>&1 &)
		echo $PPID >supervisor; until test -e go; do sleep 0.01; done`
	for name, end := range map[string]func(w sandboxed, supervisor int){
		"the command ends":         func(w sandboxed, _ int) { w.Sh("touch go") },
		"the supervisor is killed": func(w sandboxed, supervisor int) { w.Check(unix.Kill(supervisor, unix.SIGKILL)) },
		"the daemon is killed":     func(w sandboxed, _ int) { w.Kill() },
		"the owner ends it": func(w sandboxed, _ int) {
			_, err := w.owner().EndSession(w.t.Context(), &ipc.EndSessionRequest{Session: "s"})
			w.Check(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newSandboxed(t)
			session := w.startSession(daemonise, "--name", "s")
			_, ended := w.watch("daemon")
			supervisor, _ := w.watch("supervisor")
			end(w, supervisor)
			if o := session.Wait(); !ended() {
				t.Errorf("a process still runs after %v", o)
			}
		})
	}
}

func TestSessionSocketAdmitsOnlyItsSession(t *testing.T) {
	w := newSandboxed(t)
	session := w.startSession(`echo $PARALLAX_SOCKET $PARALLAX_TOKEN >access
		until test -s action; do sleep 0.01; done; ! parallax approve $(cat action)`, "--name", "s")
	socket, token, _ := strings.Cut(w.line("access"), " ")
	with := func(token string) ipc.ShieldClient {
		return ipc.NewShieldClient(w.keep(ipc.DialWith(ipc.Token(token), func(ctx context.Context) (net.Conn, error) {
			return ipc.DialSocket(ctx, filepath.Dir(socket))
		})))
	}
	stream, err := with(token).Propose(t.Context(), &ipc.ProposeRequest{Intent: escalated})
	w.Check(err)
	verdict, err := stream.Recv()
	w.Check(err)
	(&agent{ShieldClient: with(token), w: w.shielded}).propose(blocked, "block")
	owner, err := os.ReadFile(filepath.Join(w.stateDir(), "owner.token"))
	w.Check(err)
	for token, want := range map[string]codes.Code{token: codes.PermissionDenied, string(owner): codes.Unauthenticated, w.agent("other").token: codes.Unauthenticated} {
		if _, err := with(token).Answer(t.Context(), &ipc.AnswerRequest{Action: verdict.Action, Approve: true}); ipc.AsError(err).Code != want {
			t.Errorf("approving: %v, want %v", err, want)
		}
	}
	w.Sh("echo " + verdict.Action + " >action")
	if o := session.Wait(); o.Code != 0 || !strings.Contains(o.Stderr, "refused  an intent, by the rule") || strings.Contains(w.Run("audit"), "action.approved") {
		t.Error(o, w.Run("audit"))
	}
}

func TestRunKeepsTheTerminal(t *testing.T) {
	atEachABI(t, func(t *testing.T, w sandboxed) {
		w.Check(os.WriteFile(w.Path("agent.py"), []byte(`
import fcntl, os, signal, sys, termios
try:
    fcntl.ioctl(0, termios.TIOCSTI, b"#")
except PermissionError:
    print("no keystrokes")
os.openpty()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", os.isatty(0), file=open("/dev/tty", "w"), flush=True)
print("from", signal.sigwaitinfo([signal.SIGINT]).si_pid)
print("read", input().upper())
os.kill(0, signal.SIGTSTP)
print("again", signal.SIGINT in signal.sigpending())
sys.exit(6)
`), 0o644))
		term, read := harness.OpenTerminal(t, w.Workspace, harness.Shells[0]), 0
		press := func(keys, shown string) {
			t.Helper()
			_, err := term.Keyboard.WriteString(keys)
			w.Check(err)
			w.eventually("the text "+shown, func() bool { return strings.Contains(term.Screen()[read:], shown) })
			read += strings.Index(term.Screen()[read:], shown) + len(shown)
		}
		press("parallax -C project run python3 agent.py\n", "no keystrokes")
		press("", "ready True")
		press("\x03", "from 0")
		press("\x1a", "Stopped")
		press("fg\n", "agent.py")
		press("line\n", "read LINE")
		press("", "Stopped")
		press("fg\n", "again False")
		press("", "session python3-")
		press("echo code $?\n", "code 6")
	})
}

func TestABreachedProbeIsAuditedAndRefused(t *testing.T) {
	w := newSandboxed(t)
	engine := ipc.NewSandboxClient(w.keep(ipc.Dial(w.stateDir())))
	ctx, end := context.WithCancel(t.Context())
	defer end()
	stream, err := engine.OpenSandbox(ctx, &ipc.OpenSandboxRequest{Name: "s", SocketDir: []byte(w.Plain)})
	w.Check(err)
	_, err = stream.Recv()
	w.Check(err)
	_, err = engine.Attest(ctx, &ipc.AttestRequest{Session: "s", Held: []string{"read"}, Breached: []string{"write"}})
	w.fails(err, codes.FailedPrecondition, "did not hold")
	w.contains(w.Run("audit", "--type", "sandbox.failed"), `breached=["write"]`)
}
