package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Outcome is what a finished process left.
type Outcome struct {
	Argv           []string
	Code           int // -1 after a signal
	Stdout, Stderr string
}

func (o Outcome) String() string {
	return fmt.Sprintf("%s: exit %d\n%s%s", strings.Join(o.Argv, " "), o.Code, o.Stdout, o.Stderr)
}

// Process is a running program. It leads a process group, so history takes it
// and its children for one command.
type Process struct {
	w              *Workspace
	argv           []string
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	kill           context.CancelFunc
}

// Start runs a program in dir. It is killed if it outlasts the test or the
// hang timeout.
func (w *Workspace) Start(dir string, argv ...string) *Process {
	w.t.Helper()
	w.progress()
	p := &Process{w: w, argv: argv}
	if dir != w.Scratch {
		// The child enters after its exec. Before that it shares this process's
		// thread, so a hung mount would stop the runtime and the watchdog too.
		argv = append([]string{"sh", "-c", `cd "$0" && exec "$@"`, dir}, argv...)
	}
	var ctx context.Context
	// The watchdog goes first, since it can show where the daemon is stuck.
	ctx, p.kill = context.WithTimeout(context.Background(), hangTimeout+10*time.Second)
	p.cmd = exec.CommandContext(ctx, argv[0], argv[1:]...)
	p.cmd.Dir, p.cmd.Env, w.once = w.Scratch, slices.Concat(w.Env, w.once), nil
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.cmd.Cancel = func() error { return syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) }
	p.cmd.WaitDelay = 5 * time.Second
	w.Check(p.cmd.Start())
	w.t.Cleanup(func() {
		if p.cmd.ProcessState == nil {
			p.kill()
			_ = p.cmd.Wait()
		}
	})
	return p
}

// Signal reaches the process alone.
func (p *Process) Signal(sig syscall.Signal) { p.w.Check(p.cmd.Process.Signal(sig)) }

// Kill sends SIGKILL to the process and its group. Wait must still be called.
func (p *Process) Kill() { p.kill() }

// Wait waits for the process to exit, with any code.
func (p *Process) Wait() Outcome {
	p.w.t.Helper()
	defer p.kill()
	if err := p.cmd.Wait(); errors.Is(err, exec.ErrWaitDelay) {
		p.w.t.Errorf("%q exited, but a child still holds its output open", p.argv)
	}
	p.w.progress()
	return Outcome{p.argv, p.cmd.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

func (w *Workspace) succeed(o Outcome) string {
	w.t.Helper()
	if o.Code != 0 {
		w.t.Fatal(o)
	}
	return o.Stdout
}

// Sh runs a shell script in the project as one command, and returns its output.
// Every line of the script must succeed.
func (w *Workspace) Sh(script string) string {
	w.t.Helper()
	return w.ShIn(w.Dir, script)
}

// ShIn is like Sh in another directory.
func (w *Workspace) ShIn(dir, script string) string {
	w.t.Helper()
	return w.succeed(w.Start(dir, "sh", "-euc", script).Wait())
}

// RustTools returns the folder of cargo and rustc. The tests that use it are root's
// alone, since rustup installs into a home that no other user can read.
func RustTools(t *testing.T) string {
	sysroot, err := exec.Command("rustc", "--print", "sysroot").Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(sysroot)) + "/bin"
}

// GoTools returns the folder of go and gofmt. A binary built with -trimpath does not know it.
func GoTools(t *testing.T) string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(root)) + "/bin"
}
