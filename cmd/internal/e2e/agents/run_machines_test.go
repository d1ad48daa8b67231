package agents

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// imitate is the command "as-in WSL2|Docker COMMAND...". It runs one under the seccomp filter of such a machine.
func imitate() {
	const load, jumpIf, jumpIfAny, result = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	allow, deny := unix.SockFilter{Code: result, K: unix.SECCOMP_RET_ALLOW}, unix.SockFilter{Code: result, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
	filter, flags := []unix.SockFilter{allow}, uintptr(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	if os.Args[1] == "Docker" {
		filter, flags = []unix.SockFilter{
			{Code: load}, {Code: jumpIf, K: unix.SYS_PIDFD_GETFD, Jt: 3}, {Code: jumpIf, K: unix.SYS_CLONE, Jf: 3},
			{Code: load, K: 16}, {Code: jumpIfAny, K: unix.CLONE_NEWNS | unix.CLONE_NEWUSER, Jf: 1}, deny, allow,
		}, 0
	}
	runtime.LockOSThread()
	path, err := exec.LookPath(os.Args[2])
	if err != nil || unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != nil {
		panic(err)
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		panic(errno)
	}
	_, _ = unix.FcntlInt(listener, unix.F_SETFD, 0) // the listener counts while it is open
	panic(unix.Exec(path, os.Args[2:], os.Environ()))
}

func (w sandboxed) asIn(machine, script string, flags ...string) harness.Outcome {
	w.t.Helper()
	const fails = `fails() { if "$@"; then exit 9; fi; }`
	return w.Start(w.Dir, slices.Concat([]string{"as-in", machine, "parallax", "run"}, flags, []string{"--", "sh", "-euc", fails + networkTools + script})...).Wait()
}

func TestRunStartsInWSL2AndDocker(t *testing.T) {
	for _, c := range []struct{ machine, abi, says string }{
		{"WSL2", "0", "no seccomp listener"}, {"WSL2", "3", "your other processes can be signalled"},
		{"Docker", "0", ""}, {"Docker", "4", "a second thread"},
	} {
		t.Run(c.machine+"/max_abi="+c.abi, func(t *testing.T) {
			w := newSandboxed(t)
			w.Run("config", "set", "sandbox.max_abi", c.abi)
			outside, socket := w.plant("plain/outside", "intact"), w.listen(w.Outside("plain/s"))
			allowed, _ := site(t)
			other, connections := site(t)
			always := fmt.Sprintf(`own; unix $PARALLAX_SOCKET; fails unix %s; fails cat %s; fails chmod 0 %[2]s; fails /bin/kill $PPID
				echo x >>made; f=$(mktemp /tmp/own.XXXXXXXX); rm $f
				`, socket, outside)
			for script, flags := range map[string][]string{
				fmt.Sprintf("tcp %d", allowed):     nil,
				fmt.Sprintf("fails tcp %d", other): {"--offline"},
				fmt.Sprintf(`bound; proxied --proxy "${HTTP_PROXY#*@}" http://localhost:%d; fails proxied http://localhost:%d; fails tcp %[2]d`, allowed, other): {fmt.Sprintf("--allow-host=localhost:%d", allowed)},
			} {
				if o := w.asIn(c.machine, always+script, flags...); o.Code != 0 || !strings.Contains(o.Stderr, c.says) {
					t.Error(o)
				}
			}
			if made := w.Sh("cat made"); made != "x\nx\nx\n" || connections.Load() != 0 {
				t.Errorf("the sessions wrote %q, and the closed server had %d connections", made, connections.Load())
			}
		})
	}
}

func TestRunDoesNotStartWhereNothingWouldHoldIt(t *testing.T) {
	w := newSandboxed(t)
	w.Run("config", "set", "sandbox.namespaces", "off")
	if o := w.asIn("WSL2", "true"); o.Code != 0 {
		t.Error(o)
	}
	if o := w.asIn("WSL2", "true", "--offline"); o.Code != 1 || !strings.Contains(o.Stderr, "nothing could keep the session off the network") {
		t.Error(o)
	}
}
