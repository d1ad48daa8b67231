// Package heap owns how far the daemon's heap may grow between collections. It leaves that to
// a user who has set GOGC.
package heap

import (
	"os"
	"runtime/debug"
	"sync"
)

// In percent of what is live. Go would let it double, but the daemon has an entry for each
// file that the kernel knows, and an undo several more for each that it touches.
const (
	usualGrowth = 20
	tightGrowth = 10
)

var (
	mu sync.Mutex
	// ballast is never touched, so it takes no memory, but the collector counts it as live.
	// A small heap so gets some room, and is not collected all the time.
	ballast []byte
	tight   int // how many calls of Tighten are in force
)

// Pace sets the usual growth.
func Pace() {
	mu.Lock()
	defer mu.Unlock()
	if os.Getenv("GOGC") == "" && ballast == nil {
		ballast = make([]byte, 64<<20)
		debug.SetGCPercent(usualGrowth)
	}
}

// Tighten spends more time on collecting until the returned call, for work that may need much memory.
func Tighten() (relax func()) {
	Pace()
	adjust(+1)
	return func() {
		go func() {
			debug.FreeOSMemory() // first, or the usual growth would start from all that the work had
			adjust(-1)
		}()
	}
}

func adjust(by int) {
	mu.Lock()
	defer mu.Unlock()
	tight += by
	switch {
	case ballast == nil:
	case tight > 0:
		debug.SetGCPercent(tightGrowth)
	default:
		debug.SetGCPercent(usualGrowth)
	}
}
