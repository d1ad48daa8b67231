package cow

import "time"

// A Policy says how safely, and for how long, history is kept. A limit of 0 is no limit.
type Policy struct {
	// Strict syncs the way back before every destructive change.
	Strict bool

	MaxSnapshots int
	MaxAge       time.Duration
	MaxSize      int64
	// MinAge keeps younger snapshots whatever the limits say.
	MinAge time.Duration
	// Regenerable has patterns, as path.Match takes them, for the names of directories
	// whose pre-images go first when the store is too large, whatever their age.
	Regenerable []string
}

// SetPolicy takes effect with the next change.
func (s *Store) SetPolicy(policy Policy) {
	if s.policy.Swap(&policy) != nil {
		s.refused.Store(0)
		s.summonTender()
	}
}
