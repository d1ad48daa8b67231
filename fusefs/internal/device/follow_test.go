package device

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyAThreadThatMakesMostRequestsIsFollowed(t *testing.T) {
	for _, c := range []struct {
		turns []uint32
		want  uint32
	}{
		{[]uint32{7}, 7}, {[]uint32{8, 7, 7, 7}, 7}, {[]uint32{7, 7, 7, 8}, 7},
		{[]uint32{7, 8}, 0}, {[]uint32{7, 7, 8}, 0}, {[]uint32{5, 6, 7, 8}, 0},
	} {
		var f follower
		for i := range 3 * followAfter {
			leader, due := f.elect(c.turns[i%len(c.turns)])
			if due != (i%followAfter == followAfter-1) || due && leader != c.want {
				t.Errorf("%v: request %d elects %d, and a look is due: %v", c.turns, i, leader, due)
			}
		}
	}
}

func affinity(t *testing.T) (set unix.CPUSet) {
	t.Helper()
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		t.Error(err)
	}
	return set
}

// threadOn starts a thread that can run only on one core, until the test ends.
func threadOn(t *testing.T, cpu int) uint32 {
	t.Helper()
	id := make(chan int)
	go func() {
		runtime.LockOSThread()
		var one unix.CPUSet
		one.Set(cpu)
		if err := unix.SchedSetaffinity(0, &one); err != nil {
			t.Error(err)
		}
		id <- unix.Gettid()
		<-t.Context().Done()
	}()
	return uint32(<-id)
}

func TestTheReaderMovesToItsCallerAndBack(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var f follower
	given := affinity(t)
	for cpu, left := 0, given.Count(); left > 0; cpu++ {
		if !given.IsSet(cpu) {
			continue
		}
		left--
		caller := threadOn(t, cpu)
		for range followAfter {
			f.note(caller)
		}
		if now := affinity(t); now.Count() != 1 || !now.IsSet(cpu) {
			t.Errorf("for a caller on core %d, it may run on %v", cpu, now)
		}
	}
	for range followAfter {
		f.note(0)
	}
	if now := affinity(t); now != given || f.pinned {
		t.Errorf("with nobody to follow, it may run on %v of %v", now, given)
	}
}
