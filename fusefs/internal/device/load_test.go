package device

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestPollingStopsOnlyForLastingLoad(t *testing.T) {
	const cores = 2
	var l load
	for i, step := range []struct {
		threads, times int
		busy           bool
	}{
		{2, 100, false}, {9, 3, false}, {2, 3, false}, {3, 4, true}, {3, 100, true}, {1, 3, true}, {1, 1, false},
	} {
		for range step.times {
			l.sample(step.threads, cores)
		}
		if l.busy() != step.busy {
			t.Errorf("after step %d, busy is %v", i, l.busy())
		}
	}
}

func TestTheKernelCountsAtLeastTheThreadThatAsks(t *testing.T) {
	l := openLoad()
	defer unix.Close(l.fd)
	if first, again := l.runnable(), l.runnable(); first < 1 || again < 1 {
		t.Errorf("it counts %d, and then %d", first, again)
	}
}
