// Package gc owns all that leaves history, or gets smaller in it: pruning, eviction, packing and
// forgetting, and the digests that vouch for deleted files meanwhile.
//
// Nothing is erased before the audit log and the journal say so, nor while a reader has a pin.
package gc

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"parallax/cow/internal/baseline"
	"parallax/cow/internal/capture"
	"parallax/cow/internal/chronicle"
	"parallax/cow/internal/task"
)

// A Collector is safe for concurrent use.
type Collector struct {
	*chronicle.Chronicle
	rec         *capture.Recorder
	checkpoints *capture.Checkpointer
	baseline    *baseline.Baseline
	announce    func(Erasure) error

	current       atomic.Pointer[Policy]
	refused       atomic.Pointer[refusal] // the last one
	lastWrite     atomic.Int64            // about when the journal last grew
	due           task.Signal
	duplicatesDue task.Signal

	// mu is held for a whole round of work, and guards the rest.
	mu       sync.Mutex
	pressure Pressure
	tried    attempt
	futile   time.Time // until then, no room is sought for a change
	samples  sampler
}

// New calls announce before anything leaves history, which stays if that fails.
func New(rec *capture.Recorder, checkpoints *capture.Checkpointer, base *baseline.Baseline, policy Policy, announce func(Erasure) error) *Collector {
	g := &Collector{
		Chronicle: rec.Chronicle, rec: rec, checkpoints: checkpoints, baseline: base, announce: announce,
		due: task.NewSignal(), duplicatesDue: task.NewSignal(),
	}
	g.current.Store(&policy)
	return g
}

// SetPolicy takes effect with the next round.
func (g *Collector) SetPolicy(policy Policy) {
	g.current.Store(&policy)
	g.due.Raise()
}

// Paused runs f while nothing leaves history or is packed.
func (g *Collector) Paused(f func() error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return f()
}

// An Erasure is something that is about to leave history.
type Erasure struct {
	From, To  uint64 // snapshots that are pruned, if any
	Evicted   int    // regenerable pre-images that are dropped to make room
	Dropped   int    // others that are, for a Reason
	Forgotten int    // pre-images that are erased by Forget
	Reason    Reason
	Paths     []string // where those are from, the largest first
	Bytes     int64
}

// A Collected says what was done to keep the store small.
type Collected struct {
	Pruned        int    // snapshots
	First         uint64 // the oldest that is kept
	Evicted       int    // pre-images under regenerable folders
	Dropped       int    // other pre-images of snapshots that are kept
	Packed        int
	Before, After int64  // sizes
	Gone          []Loss // the largest first
}

// A Request is how the user asks for a collection.
type Request struct {
	Force  bool // meets the limits, however young the snapshots
	DryRun bool // only says what would be done
}

// Collect applies a policy now, and packs all that it can.
func (g *Collector) Collect(policy Policy, request Request) (Collected, error) {
	if request.Force {
		policy.MinAge = 0
	}
	if err := g.rec.EndAll(nil); err != nil {
		return Collected{}, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.collect(&policy, goals{Request: request, packBefore: math.MaxInt64})
}
