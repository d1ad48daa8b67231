package sandbox

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// A probe that reported a refusal where there is no sandbox would prove nothing in one.
func TestEveryProbeGetsThroughWithoutASandbox(t *testing.T) {
	targets, remove, err := makeCanaries(t.TempDir(), true)
	defer remove()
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
	r := (&helperConfig{Tag: limit.Max, Restricted: true, Canaries: targets}).probe(ends[0])
	if len(r.Held) > 0 || !slices.Contains(r.Breached, "tcp") {
		t.Errorf("%+v", r)
	}
}
