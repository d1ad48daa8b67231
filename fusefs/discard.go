package fusefs

import (
	"log/slog"
	"sync"
	"time"
)

// A discarder has the kernel drop the pages of a write that failed. It would take
// them for clean, and go on showing bytes that the file never held.
type discarder struct {
	mu      sync.Mutex
	drop    func(node uint64) error // nil unless the mount serves
	nodes   map[uint64]bool         // nil unless a goroutine works on them
	done    chan struct{}           // closed when it has finished
	working sync.WaitGroup
}

// add returns at once: dropping may wait for the very request that calls it.
func (d *discarder) add(node uint64) (done <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.drop == nil {
		return nil
	} else if d.nodes == nil {
		d.nodes, d.done = map[uint64]bool{}, make(chan struct{})
		d.working.Go(d.work)
	}
	d.nodes[node] = true
	return d.done
}

// await is add for a writer who may read next. It gives up if the drop waits for it.
func (d *discarder) await(node uint64) {
	select {
	case <-d.add(node):
	case <-time.After(20 * time.Millisecond):
	}
}

// then runs work that must not hold up a request, unless the mount no longer serves.
func (d *discarder) then(work func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.drop != nil {
		d.working.Go(work)
	}
}

func (d *discarder) work() {
	for {
		d.mu.Lock()
		nodes, drop := d.nodes, d.drop
		if len(nodes) == 0 || drop == nil {
			d.nodes = nil
			close(d.done)
			d.mu.Unlock()
			return
		}
		d.nodes = map[uint64]bool{}
		d.mu.Unlock()
		for node := range nodes {
			if err := drop(node); err != nil {
				slog.Warn("a refused write may still show", "cause", err)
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
