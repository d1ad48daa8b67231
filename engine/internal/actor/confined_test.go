package actor

import (
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/engine/internal/proc"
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

	tag := proc.NewTag(false)
	r.Confine("real", tag)
	if cause := r.Cause(pid); cause.Confined || !r.AnyConfined() {
		t.Fatalf("before the tag: %+v, any confined: %v", cause, r.AnyConfined())
	}
	if err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(tag), Max: uint64(tag)}, nil); err != nil {
		t.Fatal(err)
	}
	if cause := r.Cause(pid); !cause.Confined || cause.Session != "real" {
		t.Errorf("with the tag: %+v", cause)
	}
	r.Release(tag)
	if cause := New().Cause(pid); !cause.Confined || cause.Session == "real" || r.AnyConfined() {
		t.Errorf("after its session: %+v, any confined: %v", cause, r.AnyConfined())
	}
}
