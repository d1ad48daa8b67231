// Package recovery owns the start of a store: it reads the end of the journal, and repairs what a
// crash or a power cut left unfinished.
package recovery

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/capture"
	"parallax/cow/internal/chronicle"
	"parallax/cow/internal/history"
	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
	"parallax/cow/internal/restore"
	"parallax/cow/internal/tree"
)

// A Result says what was found after a stop that was not in good order.
type Result struct {
	Crashed  bool
	Reversed uint64   // the rollback that was cut short, and has been taken back
	Failure  error    // why it could not be
	Doubtful []string // the paths that changed just before a power cut
}

// tail is what the end of the journal says about how the last process stopped.
type tail struct {
	anchor     journal.Record  // the last one
	unfinished *journal.Record // a last change, which may not have happened
	alive      int64           // the time of the last dated record
	last       int64           // the position of the last record, loans aside
	lent       []*journal.Record
}

// A recovery has the store to itself, as no other goroutine has begun.
type recovery struct {
	*chronicle.Chronicle
	rec *capture.Recorder
	log *capture.Log
}

// replay tells the index of the records from a position on.
func (s *recovery) replay(from int64) (end tail, err error) {
	if err := s.Journal.MendTail(from, s.Index.Reported()); err != nil {
		return end, err
	}
	err = s.Journal.Scan(from, past.Now, func(r *journal.Record) error {
		switch r.Kind {
		case journal.Lend:
			end.lent = append(end.lent, r)
			return nil
		case journal.Return:
			end.lent = end.lent[:max(len(end.lent)-1, 0)]
			return nil
		}
		end.alive, end.last = max(end.alive, r.Time), r.Pos
		if r.Kind.IsAnchor() {
			end.anchor = *r
			s.Held.Size.Store(r.Anchor.Held)
			s.log.Digested.Store(r.Anchor.Summed)
		}
		if end.unfinished != nil {
			s.Index.Add(end.unfinished)
		}
		end.unfinished = nil
		if r.Kind.ChangesNames() && !r.Voided && !r.Has(journal.Late) {
			end.unfinished = r
		} else if !r.Voided {
			s.Index.Add(r)
		}
		return nil
	})
	return end, err
}

// Run can itself be cut short at any point, and is then simply run again.
func Run(rec *capture.Recorder, restorer *restore.Restorer, start index.Start) (Result, error) {
	s := &recovery{rec.Chronicle, rec, rec.Log}
	end, err := s.replay(start.Pos)
	if err != nil {
		return Result{}, err
	}
	// Damage can leave a snapshot open, or take the Opened record that followed.
	if s.Journal.End() == 0 || end.anchor.Kind == journal.Closed && end.anchor.Pos == end.last && len(s.Index.Unfinished()) == 0 {
		return Result{}, nil
	}
	result := Result{Crashed: true}
	err = s.log.Recovering(end.anchor.Anchor, func() (err error) {
		result.Doubtful, err = s.repair(end)
		return err
	})
	if err != nil {
		return result, err
	}
	// The oldest is the user's. Later ones are attempts to reverse it.
	unfinished := s.Index.Unfinished()
	if i := slices.IndexFunc(unfinished, func(u index.Snapshot) bool { return u.Kind.Planned() }); i >= 0 {
		result.Reversed = unfinished[i].ID
		result.Failure = restorer.Reverse(result.Reversed, new(tree.NewStale()))
	}
	for _, u := range slices.Backward(unfinished) {
		if err := rec.EndCrashed(u.ID); err != nil {
			return result, err
		}
	}
	return result, s.log.Append(s.log.Anchor(journal.Opened, time.Now()))
}

// repair gives the last records their verdicts, and returns the paths that a power cut leaves in doubt.
func (s *recovery) repair(end tail) (doubtful []string, err error) {
	if end.unfinished != nil {
		if err := s.log.Reconcile(end.unfinished); err != nil {
			return nil, fmt.Errorf("recover the last change: %w", err)
		}
	}
	for _, r := range slices.Backward(end.lent) {
		if err := s.log.NarrowMode(r.Path, r.Mode); err != nil {
			return nil, fmt.Errorf("recover the mode of %q: %w", r.Path, err)
		}
	}
	if s.lostPower(end) {
		if doubtful, err = s.doubt(&end.anchor); err != nil {
			return doubtful, fmt.Errorf("look for what a power cut has taken: %w", err)
		}
	}
	if unfinished := s.Index.Unfinished(); len(unfinished) > 0 {
		if err := s.sealLate(unfinished[0].Start, end); err != nil {
			return doubtful, err
		}
	}
	return doubtful, s.Sync() // the next anchor will say that all before it is on the disk
}

func (s *recovery) newView() (*history.View, error) {
	pin, err := s.rec.PinPaused()
	if err != nil {
		return nil, err
	}
	return history.NewView(s.Chronicle, pin), nil
}

// sealLate seals the captures since position from that the crash left open. A file
// that changed well after the last sign of life gets a seal that nothing matches.
func (s *recovery) sealLate(from int64, end tail) error {
	v, err := s.newView()
	if err != nil {
		return err
	}
	defer v.Close()
	if v.Back(from) != nil {
		return nil //nolint:nilerr // what cannot be read is for a rollback to report, and must not stop a mount
	}
	for _, n := range v.Unsealed() {
		var st unix.Stat_t
		if s.Tree.Stat(n, &st) != nil {
			continue
		}
		r := journal.Record{Kind: journal.Seal, Path: s.Tree.Path(n), Stamp: tree.StampOf(&st)}
		if !s.lostPower(end) && min(st.Mtim.Nano(), st.Ctim.Nano()) > end.alive+int64(past.LastBreath) {
			r.Stamp.Size = -1
		}
		if err := s.log.Append(&r); err != nil {
			return err
		}
	}
	return nil
}
