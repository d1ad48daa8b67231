package cow

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// Old blocks are only right on top of the contents that they were taken from. So each
// capture of a regular file ends with a Seal, which says how our changes left the
// file, and the next Attrs, or the present, shows whether it stayed so.

// A strictness says what a seal makes of a ctime that has moved.
type strictness bool

const (
	exactly   strictness = true  // someone is known to have touched the file
	tolerably strictness = false // it may have been our own rename
)

// disturbed reports whether someone else has written to n since we last did.
func (s *Store) disturbed(n *Inode) bool {
	var st unix.Stat_t
	c := s.unsealed[n]
	return c != nil && s.tree.Stat(n, &st) == nil && tree.StampOf(&st).Loose() != c.left.Loose()
}

// stamped runs a change to n, and remembers how it left the file.
func (s *Store) stamped(n *Inode, f *tree.File, change func() error) error {
	s.noteShown(n, f, beforeChange)
	defer s.noteShown(n, f, afterChange)
	c := s.unsealed[n]
	if c == nil {
		return change()
	}
	// After a crash, this tells our last writes from later ones.
	if now := time.Now(); now.Sub(s.pulse).Abs() > time.Second {
		if err := s.append(&journal.Record{Kind: journal.Pulse, Time: now.UnixNano()}); err != nil {
			return err
		}
		s.pulse = now
	}
	err := change()
	c.left, _ = f.Stamp() // if that fails, the file counts as disturbed
	return err
}

// seal ends the capture of n, if it has one that is unsealed.
func (s *Store) seal(n *Inode, how strictness) error {
	c := s.unsealed[n]
	if c == nil {
		return nil
	}
	r := journal.Record{Kind: journal.Seal, Snapshot: c.snapshot, Stamp: c.left}
	var st unix.Stat_t
	if s.tree.Stat(n, &st) == nil && how == tolerably && tree.StampOf(&st).Loose() == c.left.Loose() {
		r.Stamp = tree.StampOf(&st)
	}
	_ = s.tree.Confirm(n) // if no name leads to it, what is at the old one is to fail the seal
	r.Path = s.tree.Path(n)
	if r.Path != "" {
		if err := s.append(&r); err != nil {
			return err
		}
	}
	s.letGo(n)
	return nil
}

// renaming runs a change to the names of n. That moves its ctime, which would hide a
// write by someone who puts the mtime back. So the stamps on both sides are recorded.
func (tx *Tx) renaming(n *Inode, change func() error) error {
	if c := tx.current(n); n.Type() != unix.S_IFREG || c != nil && c.born || tx.s.unsealed[n] != nil || tx.s.tree.Top(n) != tx.s.tree.Root {
		return change()
	}
	_ = tx.s.see(n) // a journal that cannot be written stops the change itself
	err := change()
	_ = tx.s.see(n) // without it, size and mtime still count
	return err
}

func (s *Store) see(n *Inode) error {
	var st unix.Stat_t
	if err := cmp.Or(s.tree.Confirm(n), s.tree.Stat(n, &st)); err != nil || s.tree.Top(n) != s.tree.Root {
		return err
	}
	return s.append(&journal.Record{Kind: journal.Seen, Path: s.tree.Path(n), Stamp: tree.StampOf(&st)})
}

// letGo is for a file that has its seal, or that history has no use for.
func (s *Store) letGo(n *Inode) {
	if c := s.unsealed[n]; c != nil {
		c.epoch = 0 // so that it is not current
		delete(s.unsealed, n)
		s.tree.Release(n, 1)
	}
}

func (s *Store) sealIf(due func(*capture) bool) error {
	for n, c := range s.unsealed {
		if due(c) {
			if err := s.seal(n, tolerably); err != nil {
				return err
			}
		}
	}
	return nil
}
