package restore

import (
	"cmp"
	"errors"
	"fmt"
	"iter"

	"parallax/cow/internal/capture"
	"parallax/cow/internal/history"
	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/planning"
	"parallax/cow/internal/tree"
)

// An attempt is one try at a rollback or an undo, on one pinned view.
type attempt struct {
	*Restorer
	options  Options
	holders  map[uint64]string
	running  map[uint64]bool
	view     *history.View
	paused   bool // the write lock has been held since the pin
	reversal bool // of another that failed
	outcome  Outcome

	// The planner sets these.
	plan  *planning.Plan // nil if there is nothing to carry out
	cause journal.Cause
	adds  func(*journal.Record) bool // reports a later record that belongs to the work to undo
}

func (r *Restorer) newAttempt(options Options) *attempt {
	a := &attempt{Restorer: r, options: options, outcome: Outcome{Stale: tree.NewStale()}}
	if options.InUse != nil {
		a.holders, a.running = options.InUse()
	}
	return a
}

func (a *attempt) runUnlocked(plan planner) error {
	pin, err := a.rec.Pin()
	if err != nil {
		return err
	}
	a.view = history.NewView(a.Chronicle, pin)
	defer a.view.Close()
	if err := cmp.Or(plan(a), pin.Tree.Err()); err != nil || a.plan == nil {
		return err
	}
	return a.rec.Paused(func() error {
		if err := a.checkCurrent(); err != nil {
			return err
		}
		return a.apply()
	})
}

func (a *attempt) runPaused(plan planner) error {
	pin, err := a.rec.PinPaused()
	if err != nil {
		return err
	}
	a.view, a.paused = history.NewView(a.Chronicle, pin), true
	defer a.view.Close()
	if err := cmp.Or(plan(a), pin.Tree.Err()); err != nil || a.plan == nil {
		return err
	}
	return a.apply()
}

// giveUpAtAnyChange saves the rest of the work on a plan that every change overtakes.
func (a *attempt) giveUpAtAnyChange() {
	if a.paused || a.options.DryRun {
		return
	}
	steps := 0
	a.view.Interrupt = func() error {
		steps++
		if steps%256 == 0 && a.view.Pin.Tree.Changed() {
			return errOvertaken
		}
		return nil
	}
}

// checkCurrent fails with errOvertaken unless the plan holds after all that has happened since the pin.
func (a *attempt) checkCurrent() error {
	if err := a.rec.NoticeOutside(); err != nil {
		return err
	}
	var end int64
	err := a.Tree.Locked(func() (err error) {
		end, err = a.rec.Log.End()
		return err
	})
	if err != nil {
		return err
	}
	err = a.Journal.Scan(a.view.Pin.End, end, func(r *journal.Record) error {
		restores := r.Kind == journal.Begin && index.Kind(r.Cause.Kind).Planned()
		if restores || r.Kind == journal.Forgot || r.Kind == journal.Dropped || a.adds != nil && a.adds(r) {
			return errOvertaken
		}
		return nil
	})
	if err != nil {
		return err
	}
	changes, err := a.view.Pin.Tree.Changes()
	if err == nil && !a.plan.Reconcile(changes) {
		return errOvertaken
	}
	return err
}

// standing yields the pinned snapshots that have not been taken back, newest first.
func (a *attempt) standing() iter.Seq2[index.Snapshot, error] {
	return a.Index.Standing(a.view.Pin.LastID)
}

func (a *attempt) limits(paths []string) (planning.Limits, error) {
	points, err := a.mountPoints()
	return planning.Limits{
		Paths: paths, Mounts: points,
		Running: func(n *tree.Inode) bool { return a.running[a.view.Pin.Tree.Number(n)] },
		Holder:  func(n *tree.Inode) string { return a.holders[a.view.Pin.Tree.Number(n)] },
	}, err
}

// adopt reports a plan and, unless something speaks against it, has it carried out.
func (a *attempt) adopt(plan *planning.Plan) error {
	a.excuseRegenerable(plan)
	o := &a.outcome
	o.Changes, o.Problems, o.Notes = plan.Changes, plan.Problems, plan.Notes
	o.Restored, o.Removed, o.Modified = plan.Counts[planning.Restored], plan.Counts[planning.Removed], plan.Counts[planning.Modified]
	o.Marked, o.Plan = plan.Marked, digestOf(plan, o.TakesBack)
	if a.view.Damaged {
		o.Problems = append(o.Problems, planning.Problem{Path: ".", Reason: history.ErrDamagedJournal.Error()})
	}
	switch {
	case a.view.Damaged && !a.options.Force:
		return history.ErrDamagedJournal
	case a.options.Expect != "" && a.options.Expect != o.Plan:
		return ErrUnexpected
	case len(plan.InUse) > 0 && !a.options.Force:
		return &BusyError{plan.InUse}
	case plan.Root == nil:
	case a.options.DryRun:
		return a.dryRun(plan)
	default:
		a.plan = plan
	}
	return nil
}

// apply needs the write lock. If it fails part of the way, it takes back what it did.
func (a *attempt) apply() error {
	a.view.Pin.Tree.Detach()
	a.view.Discard()
	defer a.Reserve.Promise()()
	if err := a.Reserve.Ensure(roomFor(a.plan)); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	var tx capture.Restoration
	err := a.Tree.Locked(func() (err error) {
		if tx, err = a.rec.BeginRestoration(a.cause, &a.outcome.Stale); err != nil {
			return err
		}
		a.outcome.ID = tx.ID()
		// So that even after a power cut, the next start knows of it.
		if err := a.Sync(); err != nil {
			return err
		}
		problems, err := a.execute(tx)
		a.outcome.Problems = append(a.outcome.Problems, problems...)
		return err
	})
	if a.outcome.ID == 0 {
		return err
	}
	if err != nil && !a.reversal {
		err = a.takeBack(err)
	}
	return errors.Join(err, a.Tree.Locked(tx.End))
}

// takeBack reverses an attempt that failed for the given reason.
func (a *attempt) takeBack(reason error) error {
	a.Reserve.ReleaseIfFull()
	id := a.outcome.ID
	if err := a.Reverse(id, &a.outcome.Stale); err != nil {
		return fmt.Errorf("stopped half way: %w; rolling back to %d, to return to where it started, failed too: %w", reason, id, err)
	}
	return fmt.Errorf("%w; all is as it was before", reason)
}
