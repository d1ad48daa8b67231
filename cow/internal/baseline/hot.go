package baseline

import (
	"maps"
	"time"

	"parallax/cow/internal/blobs"
)

// A file that changes all the time, such as a log, is not read again after each change. History
// needs its state only as of the beginning of a snapshot, so it is read then.

const (
	freeReads = 4                      // of one file in a row, before it is put off
	coolAfter = 2 * time.Second        // without a read
	longest   = 800 * time.Millisecond // delay for its frequency, which is less than ends a snapshot

	// What the beginning of a snapshot may wait for.
	hotPatience = 100 * time.Millisecond
	maxHotSize  = 8 << 20
)

// heat is what is known of a file that was read of late.
type heat struct {
	reads       int
	last, until time.Time
	beneath     bool // its last change did not pass the mount
}

// putOff says when a file may be read again. That takes at most a tenth of a processor.
func (b *Baseline) putOff(n *node, j *job) {
	h, known := b.hot[n]
	if !known && j.previous == nil && j.err == nil {
		return // most files are read once
	}
	now := time.Now()
	if now.Sub(h.last) > coolAfter+j.rest {
		h.reads = 0
	}
	h.reads, h.last, h.until = h.reads+1, now, now
	if h.reads > freeReads {
		h.until = now.Add(max(min(10*time.Millisecond<<min(h.reads-freeReads, 10), longest), j.rest))
	}
	b.hot[n] = h
}

// heat notes that the contents of n have changed beneath the mount.
func (b *Baseline) heat(n *node) {
	if h, known := b.hot[n]; known {
		h.beneath = true
		b.anyHot.Store(true)
		b.hot[n] = h
	}
}

// cool forgets the files that have come to rest, and the marks of the snapshots that have ended.
func (b *Baseline) cool(t *table) {
	open := map[uint64]bool{}
	maps.DeleteFunc(b.marks, func(_ *node, m *mark) bool {
		if _, asked := open[m.snapshot]; !asked {
			open[m.snapshot] = !b.rec.LastChange(m.snapshot).IsZero()
		}
		return !open[m.snapshot]
	})
	maps.DeleteFunc(b.hot, func(n *node, h heat) bool { return !t.pending[n] && time.Since(h.last) > coolAfter })
	if len(b.hot) == 0 {
		b.anyHot.Store(false)
	}
}

// secureHot reads the files that have been put off. It needs the write lock and the table's.
func (b *Baseline) secureHot() {
	t, began := b.table, time.Now()
	var c *copier
	for n, h := range b.hot {
		if !h.beneath || h.reads <= freeReads || !t.pending[n] || n.stale || n.size > min(maxHotSize, b.policy.Load().MaxFileSize) {
			continue
		}
		if time.Since(began) > hotPatience || n.size > b.room(t) {
			break
		}
		if c == nil {
			c = &copier{disk: newDisk(b.rec.Tree), store: b.rec.Blobs, packer: b.lockedPacker()}
			defer c.disk.close()
		}
		j := newJob(n)
		j.mayCopy = true
		if c.run(j); j.err == nil {
			b.commit(t, j)
		}
	}
}

// lockedPacker is for a caller that holds the table's lock. It knows no blob that gc may be erasing.
func (b *Baseline) lockedPacker() *blobs.Packer {
	if b.tablePacker == nil {
		b.tablePacker = b.rec.Blobs.NewPacker()
	}
	b.tablePacker.Reset()
	return b.tablePacker
}
