// Package restore owns rollback and undo: it chooses what to take back, has it planned, and
// carries out the plan as a change like any other.
//
// Planning reads a pinned view, and holds up no change. The write lock is taken to see that
// the plan still holds, and to follow it.
package restore

import (
	"errors"

	"parallax/cow/internal/baseline"
	"parallax/cow/internal/capture"
	"parallax/cow/internal/chronicle"
	"parallax/cow/internal/tree"
)

// After so many plans that changes have overtaken, the next is made with the write lock held.
const unlockedAttempts = 2

var errOvertaken = errors.New("the workspace has changed since the plan was made")

// A Restorer is safe for concurrent use.
type Restorer struct {
	*chronicle.Chronicle
	rec         *capture.Recorder
	checkpoints *capture.Checkpointer
	baseline    *baseline.Baseline
}

// New makes its changes through rec.
func New(rec *capture.Recorder, checkpoints *capture.Checkpointer, base *baseline.Baseline) *Restorer {
	return &Restorer{rec.Chronicle, rec, checkpoints, base}
}

// A planner fills in an attempt.
type planner func(*attempt) error

func (r *Restorer) run(options Options, plan planner) (Outcome, error) {
	r.baseline.Unload()
	outcome, err := r.runAttempts(options, plan)
	if outcome.ID != 0 {
		err = errors.Join(err, r.checkpoints.Checkpoint())
	}
	return outcome, err
}

func (r *Restorer) runAttempts(options Options, plan planner) (Outcome, error) {
	r.Erasing.RLock()
	defer r.Erasing.RUnlock()
	for range unlockedAttempts {
		a := r.newAttempt(options)
		if err := a.runUnlocked(plan); !errors.Is(err, errOvertaken) {
			return a.outcome, err
		}
	}
	a := r.newAttempt(options)
	err := r.rec.Paused(func() error {
		if err := r.rec.NoticeOutside(); err != nil {
			return err
		}
		return a.runPaused(plan)
	})
	return a.outcome, err
}

// Reverse takes back the open rollback id, in a snapshot of its own, and adds what that outdates
// to stale. It does not go past damage, which may be all that keeps a finished rollback open.
// Nothing else may change the workspace meanwhile.
func (r *Restorer) Reverse(id uint64, stale *tree.Stale) error {
	request := Rollback{Target: id, Options: Options{Cause: capture.Cause{Command: "(reversal of an unfinished rollback)"}}}
	a := r.newAttempt(request.Options)
	a.outcome.Stale, a.reversal = *stale, true
	err := a.runPaused(func(a *attempt) error { return a.planRollback(request) })
	*stale = a.outcome.Stale
	return err
}
