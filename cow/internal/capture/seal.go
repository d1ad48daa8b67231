package capture

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/beneath"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// Old blocks are only right on top of the contents that they were taken from. So each
// capture of a regular file ends with a Seal, which says how our changes left the
// file, and the next Attrs, or the present, shows whether it stayed so.

// captures says what has been saved of each inode. The tree's lock guards it.
type captures struct {
	tree *tree.Tree
	log  *Log

	epoch    uint64
	of       map[*tree.Inode]*capture
	unsealed map[*tree.Inode]*capture // each with a reference
	pulse    time.Time                // of the last Pulse record

	lastBorn, lastExpired *capture
}

// maxUnsealed bounds the memory of a command that changes very many files. Past it, the next tick seals them.
const maxUnsealed = 1 << 14

func everyCapture(*capture) bool { return true }

// A strictness says what a seal makes of a ctime that has moved.
type strictness bool

const (
	exactly   strictness = true  // someone is known to have touched the file
	tolerably strictness = false // it may have been our own rename
)

// disturbed reports whether someone else has written to n since we last did.
func (s *captures) disturbed(n *tree.Inode) bool {
	var st unix.Stat_t
	c := s.unsealed[n]
	return c != nil && s.tree.Stat(n, &st) == nil && tree.StampOf(&st).Loose() != c.left.Loose()
}

// stamped runs a change to n, and remembers how it left the file.
func (tx *Tx) stamped(n *tree.Inode, f *tree.File, change func() error) error {
	s := &tx.rec.captures
	tx.rec.Sharing.Note(n, f, beneath.BeforeChange)
	defer tx.rec.Sharing.Note(n, f, beneath.AfterChange)
	c := s.unsealed[n]
	if c == nil {
		return change()
	}
	// After a crash, this tells our last writes from later ones.
	if now := time.Now(); now.Sub(s.pulse).Abs() > time.Second {
		if err := s.log.Append(&journal.Record{Kind: journal.Pulse, Time: now.UnixNano()}); err != nil {
			return err
		}
		s.pulse = now
	}
	err := change()
	c.left, _ = f.Stamp() // if that fails, the file counts as disturbed
	return err
}

// seal ends the capture of n, if it has one that is unsealed.
func (s *captures) seal(n *tree.Inode, how strictness) error {
	if s.unsealed[n] == nil {
		return nil
	}
	_ = s.tree.Confirm(n) // if no name leads to it, what is at the old one is to fail the seal
	_, err := s.sealAt(n, s.tree.Path(n), how)
	return err
}

// sealAt is seal for a file that has a capture, and that the journal knows by a path.
func (s *captures) sealAt(n *tree.Inode, path string, how strictness) (tree.Stamp, error) {
	c := s.unsealed[n]
	r := journal.Record{Kind: journal.Seal, Snapshot: c.snapshot, Path: path, Stamp: c.left}
	var st unix.Stat_t
	if s.tree.Stat(n, &st) == nil && how == tolerably && tree.StampOf(&st).Loose() == c.left.Loose() {
		r.Stamp = tree.StampOf(&st)
	}
	if path != "" {
		if err := s.log.Append(&r); err != nil {
			return tree.Stamp{}, err
		}
	}
	s.release(n)
	return r.Stamp, nil
}

// renaming runs a change to the names of n. That moves its ctime, which would hide a
// write by someone who puts the mtime back. So the stamps on both sides are recorded.
func (tx *Tx) renaming(n *tree.Inode, change func() error) error {
	if c := tx.rec.captures.of[n]; c != nil && c.born && c.snapshot != tx.id {
		tx.rec.captures.expire(n) // an undo of this change needs the file, even if its maker deletes it
	}
	if c := tx.current(n); n.Type() != unix.S_IFREG || c != nil && c.born || tx.rec.captures.unsealed[n] != nil || tx.tree.Top(n) != tx.tree.Root {
		return change()
	}
	_ = tx.rec.captures.recordStamp(n) // a journal that cannot be written stops the change itself
	err := change()
	_ = tx.rec.captures.recordStamp(n) // without it, size and mtime still count
	return err
}

func (s *captures) recordStamp(n *tree.Inode) error {
	var st unix.Stat_t
	if err := cmp.Or(s.tree.Confirm(n), s.tree.Stat(n, &st)); err != nil || s.tree.Top(n) != s.tree.Root {
		return err
	}
	return s.log.Append(&journal.Record{Kind: journal.Seen, Path: s.tree.Path(n), Stamp: tree.StampOf(&st)})
}

// release is for a file that has its seal, or that history has no use for.
func (s *captures) release(n *tree.Inode) {
	if s.unsealed[n] != nil {
		s.expire(n)
		delete(s.unsealed, n)
		s.tree.Release(n, 1)
	}
}

// expire keeps only what says whose the last change to n was. The next one begins with a record.
func (s *captures) expire(n *tree.Inode) {
	c := s.of[n]
	if c == nil {
		return
	}
	if e := s.lastExpired; e == nil || e.snapshot != c.snapshot || e.madeBy != c.madeBy || e.countedBy != c.countedBy {
		s.lastExpired = &capture{snapshot: c.snapshot, madeBy: c.madeBy, countedBy: c.countedBy}
	}
	s.of[n] = s.lastExpired
}

func (s *captures) sealIf(due func(*capture) bool) error {
	for n, c := range s.unsealed {
		if due(c) {
			if err := s.seal(n, tolerably); err != nil {
				return err
			}
		}
	}
	return nil
}
