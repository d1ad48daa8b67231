package sandbox

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// A probe that reported a refusal where there is no sandbox would prove nothing in one.
func TestEveryProbeGetsThroughWithoutASandbox(t *testing.T) {
	targets, err := makeCanaries(t.TempDir(), means{Restricted: true})
	defer targets.remove()
	if err != nil {
		t.Fatal(err)
	}
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &limit); err != nil {
		t.Fatal(err)
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(ends[0])
	defer unix.Close(ends[1])
	r := (&helperConfig{Tag: limit.Max, Means: means{Restricted: true, Listener: true}, Canaries: targets.canaries}).probe(ends[0], int(targets.dir.Fd()))
	if len(r.Held) > 0 || !slices.Contains(r.Breached, "tcp") || !slices.Contains(r.Breached, "mode") {
		t.Errorf("%+v", r)
	}
	r = (&helperConfig{Tag: limit.Max, Means: means{Restricted: true, Namespaces: true}, Canaries: targets.canaries}).probe(ends[0], int(targets.dir.Fd()))
	if len(r.Held) > 0 || !slices.Contains(r.Breached, "tcp") || !slices.Contains(r.Breached, "mode") {
		t.Errorf("for namespaces: %+v", r)
	}
}
