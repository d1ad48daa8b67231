package engine

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, so it takes no memory, but the collector counts it as live.
var ballast []byte

// paceHeap lets the heap grow by 40% between collections, where Go would let it double:
// the daemon has an entry for each file that the kernel knows. With the ballast, a
// small heap still gets 10 MB of room, and is not collected all the time.
func paceHeap() {
	if os.Getenv("GOGC") == "" && ballast == nil {
		ballast = make([]byte, 24<<20)
		debug.SetGCPercent(40)
	}
}
