package gc

import (
	"log/slog"
	"time"

	"parallax/cow/internal/reserve"
	"parallax/cow/internal/task"
)

// Only the disk refuses a change. The size target never does.

// refusalMemory is for how long a refused change makes the disk count as full, unless room is made.
const refusalMemory = 10 * time.Minute

// A Pressure is how short of room history is.
type Pressure int

// The levels of pressure.
const (
	Roomy Pressure = iota
	Tight          // history is near its size target, or over it
	Full           // the disk is, and changes are being refused
)

// Pressure says how short of room history is now.
func (g *Collector) Pressure() Pressure {
	switch target := g.current.Load().MaxSize; {
	case g.lacking() > 0 || g.Reserve.Short():
		return Full
	case target > 0 && g.Size() > percent(target, lowWater):
		return Tight
	}
	return Roomy
}

// A refusal is a change that found no room.
type refusal struct {
	at   time.Time
	need int64 // free room, with which it would have passed
}

// NoteRefusal takes the error of a change that has found no room.
func (g *Collector) NoteRefusal(err error) {
	need, _ := reserve.Need(err)
	g.refused.Store(&refusal{time.Now(), need})
	g.due.Raise()
}

// lacking says how much more room a change would need that was refused of late.
func (g *Collector) lacking() int64 {
	r := g.refused.Load()
	if r == nil || time.Since(r.at) > refusalMemory {
		return 0
	}
	lack := max(r.need-g.Reserve.Free(), 0)
	if lack == 0 {
		g.refused.CompareAndSwap(r, nil)
	}
	return lack
}

// Reclaim gives up regenerable pre-images for a change that the store has refused
// before it began, and reports whether that is worth another try.
func (g *Collector) Reclaim(refused error) bool {
	need, notBegun := reserve.Need(refused)
	if !notBegun {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	lack := need + reserve.FullDisk - g.Reserve.Free()
	if lack <= 0 || time.Now().Before(g.futile) {
		return lack <= 0
	}
	c := &collection{Collector: g, goals: goals{room: lack}, policy: &Policy{}}
	var done Collected
	var err error
	rest := task.Measure(func() { done, err = c.run(c.takeSurvey, c.evict) })
	if err != nil {
		slog.Error("cannot make room on the disk", "cause", err)
	}
	if done.Evicted == 0 {
		g.futile = time.Now().Add(max(time.Second, rest))
	}
	return done.Evicted > 0
}
