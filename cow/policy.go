package cow

import "time"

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
}

// SetPolicy takes effect with the next change.
func (s *Store) SetPolicy(policy Policy) {
	if s.policy.Swap(&policy) != nil {
		s.summonTender()
	}
}
