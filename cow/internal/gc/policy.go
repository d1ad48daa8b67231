package gc

import (
	"time"

	"parallax/cow/internal/index"
)

// A Policy says how safely, and for how long, history is kept. A limit of 0 is no limit.
type Policy struct {
	// Strict syncs the way back before every destructive change.
	Strict bool

	MaxSnapshots int
	MaxAge       time.Duration
	MaxSize      int64 // a target: no change is refused for it
	// MinAge keeps younger snapshots whatever the limits say.
	MinAge time.Duration
	// Regenerable has patterns, as path.Match takes them, for the names of folders that
	// tools make. A name alone proves nothing: see package evidence.
	Regenerable []string

	// The baseline copies no file that is larger than the first, and no more than the second in all. Here, 0 is nothing.
	BaselineFileSize, BaselineSize int64
}

// expires reports whether a snapshot is over the limits of age or number.
func (p *Policy) expires(s index.Snapshot, lastID uint64) bool {
	return p.MaxAge > 0 && time.Since(s.Ended) > p.MaxAge || p.MaxSnapshots > 0 && lastID-s.ID >= uint64(p.MaxSnapshots)
}

func (p *Policy) mayDrop(s index.Snapshot) bool { return s.End != 0 && time.Since(s.Ended) >= p.MinAge }

func percent(size, part int64) int64 { return size/100*part + size%100*part/100 }

func (p *Policy) pressed(size int64) bool {
	return p.MaxSize > 0 && size > percent(p.MaxSize, highWater)
}

// leastBulk is the size from which a path, or what one command saved of a folder, is bulky.
func (p *Policy) leastBulk() int64 { return min(max(percent(p.MaxSize, 1), 64<<10), p.MaxSize/4) }
