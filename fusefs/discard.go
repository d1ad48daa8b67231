package fusefs

import (
	"log/slog"
	"sync"
)

// A discarder has the kernel drop pages that it was not allowed to write back. It
// would take them for clean, and go on showing bytes that the file never held.
type discarder struct {
	mu      sync.Mutex
	drop    func(node uint64) error // nil unless the mount serves
	nodes   map[uint64]bool         // nil unless a goroutine works on them
	working sync.WaitGroup
}

// add returns at once: dropping waits for the very request that calls it.
func (d *discarder) add(node uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.drop == nil {
		return
	} else if d.nodes == nil {
		d.nodes = map[uint64]bool{}
		d.working.Go(d.work)
	}
	d.nodes[node] = true
}

func (d *discarder) work() {
	for {
		d.mu.Lock()
		nodes, drop := d.nodes, d.drop
		if len(nodes) == 0 || drop == nil {
			d.nodes = nil
			d.mu.Unlock()
			return
		}
		d.nodes = map[uint64]bool{}
		d.mu.Unlock()
		for node := range nodes {
			if err := drop(node); err != nil {
				slog.Warn("a refused store to a mapping may still show", "cause", err)
			}
		}
	}
}

// use sets the way to drop pages. With nil, it returns once none is being dropped.
func (d *discarder) use(drop func(node uint64) error) {
	d.mu.Lock()
	d.drop = drop
	d.mu.Unlock()
	if drop == nil {
		d.working.Wait()
	}
}
