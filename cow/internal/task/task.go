// Package task owns the goroutines that work in the background of a store, and their end.
package task

import (
	"sync"
	"time"
)

// A Group is goroutines that stop together.
type Group struct {
	sync.WaitGroup
	stop chan struct{}
}

// NewGroup returns one that is running.
func NewGroup() *Group { return &Group{stop: make(chan struct{})} }

// Stop tells the goroutines to end, and does not wait for them.
func (g *Group) Stop() { close(g.stop) }

// Stopping reports whether Stop has been called.
func (g *Group) Stopping() bool {
	select {
	case <-g.stop:
		return true
	default:
		return false
	}
}

// Sleep waits for a while, and reports whether the group is still running.
func (g *Group) Sleep(while time.Duration) bool { return g.AwaitAtMost(nil, while) }

// Await waits for a signal, and reports whether the group is still running.
func (g *Group) Await(s Signal) bool { return g.await(s, nil) }

// AwaitAtMost is Await, but also returns after a while.
func (g *Group) AwaitAtMost(s Signal, while time.Duration) bool { return g.await(s, time.After(while)) }

func (g *Group) await(s Signal, timeout <-chan time.Time) bool {
	select {
	case <-g.stop:
	case <-s:
	case <-timeout:
	}
	return !g.Stopping() // select takes any case that is ready
}

// A Signal wakes a goroutine that waits for work.
type Signal chan struct{}

// NewSignal returns one that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Clear takes back a signal that nobody has seen.
func (s Signal) Clear() {
	select {
	case <-s:
	default:
	}
}
