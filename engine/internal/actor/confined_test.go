package actor

import (
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

func TestMarkOverridesEnvironmentAndCache(t *testing.T) {
	r := New()
	child := exec.Command("sleep", "600")
	child.Env = []string{sessionVariable + "=claimed"}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = child.Process.Kill(), child.Wait() })
	pid := child.Process.Pid

	mark := r.Confine("real", false)
	if cause := r.Cause(pid); cause.Confined || !r.AnyConfined() {
		t.Fatalf("before the mark: %+v, any confined: %v", cause, r.AnyConfined())
	}
	if err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(mark), Max: uint64(mark)}, nil); err != nil {
		t.Fatal(err)
	}
	if cause := r.Cause(pid); !cause.Confined || cause.Session != "real" {
		t.Errorf("with the mark: %+v", cause)
	}
	r.Release(mark)
	if cause := New().Cause(pid); !cause.Confined || cause.Session == "real" || r.AnyConfined() {
		t.Errorf("after its session: %+v, any confined: %v", cause, r.AnyConfined())
	}
}
