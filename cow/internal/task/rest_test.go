package task

import (
	"testing"
	"time"
)

func TestWaitingEarnsNoLongRest(t *testing.T) {
	const wait = 200 * time.Millisecond
	began := time.Now()
	rest := Measure(func() { time.Sleep(wait) })
	if took := time.Since(began); rest < wait || rest > took {
		t.Errorf("a wait of %v earns %v", took, rest)
	}
}

func TestComputingEarnsTenTimesItsLength(t *testing.T) {
	const work = 5 * time.Millisecond
	rest := Measure(func() {
		end := threadTime() + work
		for now := threadTime(); now < end; {
			now = threadTime()
		}
	})
	if rest < 10*work {
		t.Errorf("work of %v earns %v", work, rest)
	}
}
