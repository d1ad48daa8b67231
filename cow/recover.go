package cow

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/ledger"
	"parallax/cow/internal/past"
	"parallax/cow/internal/tree"
)

// Recovery says what Open found after a stop that was not in good order.
type Recovery struct {
	Crashed  bool
	Reversed uint64   // the rollback that was cut short, and has been taken back
	Failure  error    // why it could not be
	Doubtful []string // the paths that changed just before a power cut
}

// tail is what the end of the journal says about how the last process stopped.
type tail struct {
	start      ledger.Start
	anchor     journal.Record  // the last one
	unfinished *journal.Record // a last change, which may not have happened
	alive      int64           // the time of the last dated record
	last       int64           // the position of the last record, loans aside
	lent       []*journal.Record
}

func (s *Store) replay() (end tail, err error) {
	dir, err := s.folder.Root.OpenRoot(chronicle)
	if err != nil {
		return end, err
	}
	s.closers = append(s.closers, dir)
	s.ledger, end.start = ledger.Open(dir, s.journal, s.options.Reported, s.floor.First, s.floor.Pos)
	if err := s.journal.MendTail(end.start.Pos, s.options.Reported); err != nil {
		return end, err
	}
	err = s.journal.Scan(end.start.Pos, past.Now, func(r *journal.Record) error {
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
			s.heldSize.Store(r.Anchor.Held)
			s.summer.resume(r.Anchor.Summed)
		}
		if end.unfinished != nil {
			s.ledger.Add(end.unfinished)
		}
		end.unfinished = nil
		if r.Kind.ChangesNames() && !r.Voided {
			end.unfinished = r
		} else if !r.Voided {
			s.ledger.Add(r)
		}
		return nil
	})
	return end, err
}

// recover can itself be cut short at any point, and is then simply run again.
func (s *Store) recover() (Recovery, error) {
	end, err := s.replay()
	if err != nil {
		return Recovery{}, err
	}
	if end.start.Cut {
		s.found.Faults = append(s.found.Faults, "the journal had lost the end that it was closed with")
	}
	// Damage can leave a snapshot open, or take the Opened record that followed.
	if s.journal.End() == 0 || end.anchor.Kind == journal.Closed && end.anchor.Pos == end.last && len(s.ledger.Unfinished()) == 0 {
		if end.start.Unreadable {
			s.found.Mended = append(s.found.Mended, ErrIndex.Error())
		}
		return Recovery{}, nil
	}
	s.flusher.upTo = end.anchor.Anchor.Flushed
	s.noteWrite()
	recovery := Recovery{Crashed: true}
	// An Opened record must come neither between a change and its verdict, nor
	// before the doubts that it would hide from a second recovery.
	s.began = true
	if end.unfinished != nil {
		if err := s.reconcile(end.unfinished); err != nil {
			return recovery, fmt.Errorf("recover the last change: %w", err)
		}
	}
	for _, r := range slices.Backward(end.lent) {
		if err := s.takeBackLoan(r); err != nil {
			return recovery, fmt.Errorf("recover the mode of %q: %w", r.Path, err)
		}
	}
	if s.lostPower(end) {
		if recovery.Doubtful, err = s.doubt(&end.anchor); err != nil {
			return recovery, fmt.Errorf("look for what a power cut has taken: %w", err)
		}
	}
	unfinished := s.ledger.Unfinished()
	if len(unfinished) > 0 {
		if err := s.sealLate(unfinished[0].Start, end); err != nil {
			return recovery, err
		}
	}
	// The next anchor will say that all before it is on the disk.
	if err := s.sync(); err != nil {
		return recovery, err
	}
	s.began = false

	// The oldest is the user's. Later ones are attempts to reverse it.
	if i := slices.IndexFunc(unfinished, restores); i >= 0 {
		recovery.Reversed = unfinished[i].ID
		recovery.Failure = s.reverse(recovery.Reversed, new(newStale()))
	}
	for _, u := range slices.Backward(unfinished) {
		if err := s.end(u.ID); err != nil {
			return recovery, err
		}
	}
	return recovery, s.append(s.anchor(journal.Opened, time.Now()))
}

func restores(s ledger.Snapshot) bool {
	return Kind(s.Cause.Kind) == KindRollback || Kind(s.Cause.Kind) == KindUndo
}

// sealLate seals the captures since position from that the crash left open. A file
// that changed well after the last sign of life gets a seal that nothing matches.
func (s *Store) sealLate(from int64, end tail) error {
	v, err := s.newView()
	if err != nil {
		return err
	}
	defer v.Close()
	if v.back(from, v.Replay) != nil {
		return nil //nolint:nilerr // what cannot be read is for a rollback to report, and must not stop a mount
	}
	for _, n := range v.Unsealed() {
		var st unix.Stat_t
		if s.tree.Stat(n, &st) != nil {
			continue
		}
		r := journal.Record{Kind: journal.Seal, Path: s.tree.Path(n), Stamp: tree.StampOf(&st)}
		if !s.lostPower(end) && min(st.Mtim.Nano(), st.Ctim.Nano()) > end.alive+int64(past.LastBreath) {
			r.Stamp.Size = -1
		}
		if err := s.append(&r); err != nil {
			return err
		}
	}
	return nil
}

// inoAt returns the inode number at path, or 0 if nothing is there.
func (s *Store) inoAt(path string) (uint64, error) {
	var st unix.Stat_t
	n, err := s.tree.Resolve(path, &st)
	if err != nil {
		return 0, errorIf(!tree.OutOfReach(err), err)
	}
	s.tree.Release(n, 1)
	return st.Ino, nil
}

// reconcile finds out whether the change that r announces happened.
func (s *Store) reconcile(r *journal.Record) error {
	var held, other uint64
	at, err := s.inoAt(r.Path)
	if err == nil && journal.IsHeld(r.Heir) {
		held, err = s.inoAt(r.Heir)
	}
	if err == nil && r.Kind == journal.Rename {
		other, err = s.inoAt(r.Other)
	}
	if err != nil {
		return err
	}
	happened := false
	switch r.Kind {
	case journal.Create, journal.Link:
		happened = at != 0
	case journal.Remove:
		happened = at == 0 || held != 0 && (r.Stamp != tree.Stamp{}) // without a stamp, it may be a copy
	case journal.Exchange:
		happened = at != r.Ino
	case journal.Rename:
		happened = at == 0 || other == r.Ino
		if !happened && held != 0 && (other == 0 || other == held) {
			if err := s.returnVictim(r.Heir, r.Other); err != nil {
				return err
			}
		}
	}
	if happened {
		s.ledger.Add(r)
		return nil
	}
	return s.append(&journal.Record{Kind: journal.Void})
}

// returnVictim undoes the first half of a rename over a file.
func (s *Store) returnVictim(held, path string) error {
	return s.atParent(held, func(heldDir int, heldBase string) error {
		return s.atParent(path, func(dir int, base string) error {
			err := unix.Renameat2(heldDir, heldBase, dir, base, unix.RENAME_NOREPLACE)
			if errors.Is(err, unix.EEXIST) {
				return unix.Unlinkat(heldDir, heldBase, 0)
			}
			return err
		})
	})
}

func (s *Store) atParent(path string, call func(dir int, base string) error) error {
	slash := strings.LastIndexByte(path, '/')
	dir, err := s.tree.Resolve(path[:max(slash, 0)], new(unix.Stat_t))
	if err != nil {
		return err
	}
	defer s.tree.Release(dir, 1)
	return s.tree.With(dir, tree.Locate, func(f *tree.File) error { return call(f.FD, path[slash+1:]) })
}

func (s *Store) takeBackLoan(r *journal.Record) error {
	var st unix.Stat_t
	if n, err := s.tree.Resolve(r.Path, &st); err != nil && !tree.OutOfReach(err) {
		return err
	} else if err == nil {
		defer s.tree.Release(n, 1)
		// A loan only ever adds bits for the owner. Any other mode was set since.
		if st.Mode != r.Mode && st.Mode&r.Mode == r.Mode && (st.Mode^r.Mode)&^0o700 == 0 {
			if err := s.tree.With(n, tree.Locate, func(f *tree.File) error { return f.Chmod(r.Mode) }); err != nil {
				return err
			}
		}
	}
	return s.append(&journal.Record{Kind: journal.Return})
}
