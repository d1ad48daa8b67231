// Package notify owns what the mount tells others without being asked. It tells the kernel
// which of its caches are stale, and inotify watchers what has changed behind the mount.
package notify

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"parallax/cow"
	"parallax/fusefs/internal/device"
	"parallax/fusefs/internal/nodes"
)

// A Cache invalidates what the kernel has cached. The kernel does that only once the
// requests in flight are answered, so a handler may call Queue, Await and Go, and no other.
type Cache struct {
	loop  *device.Loop
	nodes *nodes.Table

	mu      sync.Mutex
	closed  bool
	queued  map[uint64]bool // nil unless a goroutine works on them
	drained chan struct{}   // closed when it has finished
	working sync.WaitGroup
}

// NewCache returns the Cache of one connection.
func NewCache(loop *device.Loop, table *nodes.Table) *Cache { return &Cache{loop: loop, nodes: table} }

// Invalidate drops what has changed without passing through the kernel.
func (c *Cache) Invalidate(stale cow.Stale) (err error) {
	// Names first: that waits for lookups in flight, which may bring old attributes.
	for name := range stale.Names {
		if c.nodes.Knows(name.Dir) {
			err = errors.Join(err, c.DropName(name))
		}
	}
	for n := range stale.Inodes {
		err = errors.Join(err, c.DropNodes(c.nodes.IDs(n)))
	}
	return err
}

// DropName makes the kernel forget where a name leads, or that it leads nowhere.
func (c *Cache) DropName(name cow.Name) error { return c.loop.DropName(name.Dir.ID(), name.Base) }

// DropNodes makes the kernel forget the attributes and the contents of nodes.
func (c *Cache) DropNodes(ids []uint64) (err error) {
	for _, id := range ids {
		err = errors.Join(err, c.loop.DropInode(id))
	}
	return err
}

// Queue has a node dropped in the background.
func (c *Cache) Queue(node uint64) (dropped <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	if c.queued == nil {
		c.queued, c.drained = map[uint64]bool{}, make(chan struct{})
		c.working.Go(c.drain)
	}
	c.queued[node] = true
	return c.drained
}

// Await is Queue for a writer who may read next. It soon gives up, since the drop may be
// waiting for the very request that calls it.
func (c *Cache) Await(node uint64) {
	select {
	case <-c.Queue(node):
	case <-time.After(20 * time.Millisecond):
	}
}

// Go runs work in the background, unless the Cache is closed.
func (c *Cache) Go(work func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.working.Go(work)
	}
}

func (c *Cache) drain() {
	for batch := c.take(); batch != nil; batch = c.take() {
		for node := range batch {
			if err := c.loop.DropInode(node); err != nil {
				slog.Warn("a refused write may still show", "cause", err)
			}
		}
	}
}

// take returns the queued nodes, or ends the draining and returns nil.
func (c *Cache) take() map[uint64]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	batch := c.queued
	if len(batch) == 0 || c.closed {
		c.queued = nil
		close(c.drained)
		return nil
	}
	c.queued = map[uint64]bool{}
	return batch
}

// Close waits for the work in the background. That may need a request answered, so the
// loop must still be running.
func (c *Cache) Close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.working.Wait()
}
