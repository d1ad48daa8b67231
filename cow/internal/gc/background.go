package gc

import (
	"cmp"
	"errors"
	"log/slog"
	"time"

	"parallax/cow/internal/task"
	"parallax/cow/internal/tree"
)

// overLimits is cheap. It cannot tell whether anything may be done about it.
func (g *Collector) overLimits() bool {
	p := g.current.Load()
	return g.Pressure() != Roomy || p.MaxSnapshots > 0 && g.Index.LastID()+1-g.Index.FirstID() > uint64(p.MaxSnapshots)
}

// NoteGrowth is called after history has grown.
func (g *Collector) NoteGrowth() {
	g.lastWrite.Store(time.Now().UnixNano())
	if g.overLimits() {
		g.due.Raise()
	}
	if g.rec.Saved.Load() >= largeFile {
		g.duplicatesDue.Raise()
	}
}

// Start applies the policy and packs duplicates in the background, until the tasks stop.
// It calls pressed when the pressure has changed.
func (g *Collector) Start(pressed func(Pressure)) {
	g.Tasks.Go(g.packDuplicatesAtPauses)
	g.Tasks.Go(g.sweepForBaseline)
	g.Tasks.Go(func() { g.collectWhenDue(pressed) })
}

func (g *Collector) collectWhenDue(pressed func(Pressure)) {
	packed, packedUpTo := time.Now().Add(time.Minute-coldAge), int64(-1)
	for wait := 2 * time.Second; g.Tasks.AwaitAtMost(g.due, wait); {
		began, extra := time.Now(), goals{}
		if end := g.Journal.End(); began.Sub(packed) >= coldAge && end != packedUpTo {
			// Another round follows unless all is cold by now.
			extra.packBefore, packed = began.Add(-coldAge).UnixNano(), began
			if g.lastWrite.Load() < extra.packBefore {
				packedUpTo = end
			}
		}
		var err error
		rest := task.Measure(func() { err = g.collectIfDue(extra, pressed) })
		if err != nil && !errors.Is(err, tree.ErrClosed) {
			slog.Error("cannot keep the store small", "cause", err)
		}
		g.Tasks.Sleep(max(time.Second, rest))
		policy := g.current.Load()
		wait = max(coldAge-time.Since(packed), time.Minute)
		if g.overLimits() {
			wait = min(wait, max(policy.MinAge, time.Second))
		} else if policy.MaxAge > 0 {
			wait = min(wait, max(policy.MinAge, policy.MaxAge, time.Second))
		}
	}
}

func (g *Collector) collectIfDue(extra goals, pressed func(Pressure)) (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	policy := g.current.Load()
	extra.room = g.lacking()
	due := extra.packBefore != 0 || (extra.room > 0 || policy.pressed(g.Size())) && g.tried.stale(policy, g.Size())
	for oldest, failure := range g.Index.OldestFirst() {
		due, err = due || failure == nil && policy.expires(oldest, g.Index.LastID()) && policy.mayDrop(oldest), failure
		break
	}
	if due {
		_, failure := g.collect(policy, extra)
		err, g.tried = cmp.Or(err, failure), attempt{time.Now(), policy, g.Size()}
	}
	// A full disk is news only once it has cost a change.
	if now := g.Pressure(); now != g.pressure && (now != Full || g.lacking() > 0) {
		g.pressure = now
		pressed(now)
	}
	return err
}

// An attempt is the last round of retention. History may stay over its target for a
// day, and a round reads the whole journal, so not every change is followed by one.
type attempt struct {
	ended  time.Time
	policy *Policy
	size   int64
}

// stale reports whether another round could get further.
func (a attempt) stale(policy *Policy, size int64) bool {
	return a.policy != policy || size > a.size+percent(policy.MaxSize, 1) || time.Since(a.ended) >= min(policy.MinAge, time.Minute)
}

// sweepForBaseline erases the copies that the baseline has replaced.
func (g *Collector) sweepForBaseline() {
	for g.Tasks.Await(g.baseline.Wasteful) && g.rec.AwaitIdle(longestWait) {
		var err error
		rest := task.Measure(func() { err = g.Paused(g.sweepUnused) })
		g.baseline.Wasteful.Clear()
		if err != nil && !errors.Is(err, tree.ErrClosed) {
			slog.Error("cannot erase the old copies of the baseline", "cause", err)
		}
		g.Tasks.Sleep(rest)
	}
}

func (g *Collector) sweepUnused() error {
	k, err := g.TakeSurvey(true)
	if err != nil {
		return err
	}
	return k.sweep(nil)
}
