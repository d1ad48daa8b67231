package capture

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// errCannotMove says that an inode cannot get to its refuge.
const errCannotMove = unix.EXDEV

// A removal is what becomes of an inode that loses a name.
type removal struct {
	heir   string // the path where history finds it afterwards, if it needs to
	moves  bool   // the inode itself goes to refuge
	refuge tree.Name
	stamp  tree.Stamp  // of an inode that goes to be held
	copy   *tree.Inode // made for history, as the inode itself cannot serve
}

// unlink has drop take a name from n, and sees to it that history keeps the inode.
func (tx *Tx) unlink(n *tree.Inode, name tree.Name, st *unix.Stat_t, drop func(removal) error) error {
	if err := tx.saveDirs(name); err != nil {
		return err
	}
	tx.stale.AddInode(n)
	unlink := func() error {
		err := tx.unlinkAs(n, name, st, true, drop)
		if errors.Is(err, errCannotMove) {
			// Another filesystem is mounted here. An inode that is left without a
			// name stays within reach through its descriptor.
			err = tx.unlinkAs(n, name, st, false, drop)
		}
		return err
	}
	if tx.tree.Links(st) == 1 {
		return unlink() // its record has the stamp
	}
	return tx.renaming(n, unlink)
}

func (tx *Tx) unlinkAs(n *tree.Inode, name tree.Name, st *unix.Stat_t, movable bool, drop func(removal) error) error {
	t := tx.tree
	f, err := tx.planRemoval(n, name, st, movable)
	if f.copy != nil {
		defer t.Release(f.copy, 1)
	}
	nameless := n.IsDir() || !movable
	if err == nil && nameless && !tx.abandons {
		var kept *tree.File
		kept, err = t.Open(n, tree.Locate)
		if err == nil {
			defer kept.Close()
		}
	}
	if err == nil {
		err = drop(f)
	}
	if err == nil && journal.IsHeld(f.heir) {
		tx.rec.Held.Size.Add(st.Blocks * 512)
		tx.rec.Held.Added.Raise()
		if c := tx.rec.captures.of[n]; c != nil && c.born {
			tx.rec.captures.expire(n) // history now holds it, so what its maker still writes must be captured
		}
	} else if err == nil && n.IsDir() {
		tx.rec.Watcher.Remove(n)
	}
	if err == nil && f.copy != nil {
		t.PreserveCopy(n, f.copy)
	}
	switch {
	case err != nil && f.copy != nil:
		t.Discard(f.copy)
	case err == nil && f.moves:
		t.MoveName(n, name, f.refuge)
		if f.refuge.Dir == t.Limbo {
			tx.rec.captures.release(n)
		}
	case err == nil:
		t.DropName(n, name)
		if t.Top(n) == nil {
			tx.rec.captures.release(n)
		}
		if nameless && tx.abandons {
			t.Abandon(n)
		}
	}
	return err
}

func (tx *Tx) planRemoval(n *tree.Inode, name tree.Name, st *unix.Stat_t, movable bool) (f removal, err error) {
	t := tx.tree
	f.refuge = tx.tree.LimboName(n)
	if n.IsDir() {
		_, err := tx.saveAttrs(n, incidental) // all there is to an empty directory
		return f, err
	}
	links := t.Links(st)
	if links > 1 {
		if other, ok, err := t.OtherName(n, name); err != nil {
			return f, fmt.Errorf("look for the other names of %q: %w", t.PathOf(name), err)
		} else if ok {
			f.heir = t.PathOf(other)
			return f, nil
		}
	}
	t.DropNamesBut(n, name)
	f.moves = movable
	if c := tx.current(n); c != nil && c.born {
		return f, nil
	}
	if !tx.deleting {
		if err := tx.admit(0); err != nil { // it moves, and takes no more room than before
			return f, err
		}
	}
	held, err := tx.rec.Held.NewName()
	if err != nil {
		return f, err
	}
	f.heir = t.PathOf(held)
	if movable && links == 1 {
		f.refuge, f.stamp = held, tree.StampOf(st)
		return f, nil
	}
	// With a link outside the workspace, the inode could change unseen.
	if _, err := tx.saveAttrs(n, incidental); err != nil {
		return f, err
	}
	if f.copy, err = tx.holdCopy(n, held); err != nil {
		err = fmt.Errorf("keep a copy of %q: %w", t.PathOf(name), err)
	}
	return f, err
}

func (tx *Tx) holdCopy(n *tree.Inode, held tree.Name) (dup *tree.Inode, err error) {
	t := tx.tree
	spec, err := t.SpecOf(n)
	if err != nil {
		return nil, err
	}
	err = t.With(held.Dir, tree.Locate, func(dir *tree.File) (err error) {
		dup, err = t.Make(dir, held.Base, spec, new(unix.Stat_t))
		return err
	})
	if err != nil {
		return nil, err
	}
	err = tx.fill(dup, n)
	if !tx.rec.Log.Strict.Load() {
		tx.rec.Held.NoteCopy()
	}
	return dup, err
}

// fill copies the contents of src into dst, which is new.
func (tx *Tx) fill(dst, src *tree.Inode) error {
	if src.Type() != unix.S_IFREG {
		return nil
	}
	tx.rec.Log.dirty.note()
	return tx.tree.With(src, tree.Read, func(from *tree.File) error {
		return tx.tree.With(dst, tree.Write, func(to *tree.File) error {
			return tx.unlocked(func() error {
				if err := to.CopyFrom(from); err != nil || !tx.rec.Log.Strict.Load() {
					return err
				}
				return unix.Fsync(to.FD)
			})
		})
	})
}
