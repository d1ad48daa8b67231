// Package timers has timers whose owner can wait for them, so that none fires after it has closed.
package timers

import (
	"sync"
	"time"
)

// A Group counts the timers that are due or at work. Its zero value is ready for use.
type Group struct{ pending sync.WaitGroup }

// A Timer is one of a group. The zero Timer is not set.
type Timer struct {
	timer *time.Timer
	group *Group
}

// After calls work in its own goroutine after a wait.
func (g *Group) After(wait time.Duration, work func()) Timer {
	g.pending.Add(1)
	return Timer{time.AfterFunc(wait, func() { defer g.pending.Done(); work() }), g}
}

// Wait returns once every timer has been cancelled or has done its work.
func (g *Group) Wait() { g.pending.Wait() }

// IsSet reports whether t came from After.
func (t Timer) IsSet() bool { return t.timer != nil }

// Cancel stops the timer, unless its work has begun.
func (t Timer) Cancel() {
	if t.timer != nil && t.timer.Stop() {
		t.group.pending.Done()
	}
}
