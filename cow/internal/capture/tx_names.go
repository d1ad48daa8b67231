package capture

import (
	"errors"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// Make creates an inode of any type, fills st, and takes a reference.
func (tx *Tx) Make(name tree.Name, spec tree.Spec, st *unix.Stat_t) (*tree.Inode, error) {
	return tx.make(name, spec, journal.Origin{}, st)
}

func (tx *Tx) make(name tree.Name, spec tree.Spec, origin journal.Origin, st *unix.Stat_t) (n *tree.Inode, err error) {
	t := tx.tree
	err = t.With(name.Dir, tree.Locate, func(dir *tree.File) error {
		if err := tx.admitInode(); err != nil {
			return err
		}
		if err := tx.saveDirs(name); err != nil {
			return err
		}
		r := journal.Record{Kind: journal.Create, Path: t.PathOf(name), Mode: spec.Mode & unix.S_IFMT, Origin: origin}
		return tx.announce(&r, func() (err error) {
			n, err = t.Make(dir, name.Base, spec, st)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	tx.noteBorn(n)
	if n.IsDir() && tx.rec.Sharing.Occupied() {
		tx.rec.Watcher.Add(n)
	}
	t.Present(n, st)
	return n, nil
}

// MakeUnnamed is O_TMPFILE: history hears of the file only if it is linked.
func (tx *Tx) MakeUnnamed(dir *tree.Inode, mode uint32, st *unix.Stat_t) (n *tree.Inode, err error) {
	if err := tx.admitInode(); err != nil {
		return nil, err
	}
	t := tx.tree
	err = t.With(dir, tree.Locate, func(f *tree.File) (err error) {
		n, err = t.MakeUnnamed(f, mode, st)
		return err
	})
	if err != nil {
		return nil, err
	}
	t.Present(n, st)
	// If this fails, the file keeps its descriptor instead.
	limbo := tx.tree.LimboName(n)
	_ = t.With(n, tree.Locate, func(f *tree.File) error {
		return t.With(t.Limbo, tree.Locate, func(dir *tree.File) error {
			err := f.LinkTo(dir.FD, limbo.Base)
			if err == nil {
				t.AddName(n, limbo)
			}
			return err
		})
	})
	return n, nil
}

// Link gives n another name, and takes a reference.
func (tx *Tx) Link(n *tree.Inode, name tree.Name) error {
	t := tx.tree
	if t.Top(n) == t.Held {
		return unix.ENOENT // it is deleted
	}
	if err := tx.saveDirs(name); err != nil {
		return err
	}
	r := journal.Record{Kind: journal.Create, Path: t.PathOf(name), Mode: n.Type()}
	if t.Top(n) == t.Root {
		if err := t.Confirm(n); err != nil {
			return err
		}
		t.Preserve(n)
		r.Kind, r.Other = journal.Link, t.Path(n)
	}
	limbo, inLimbo := tx.tree.LimboName(n), t.Top(n) == t.Limbo
	link := func(f *tree.File) error {
		return tx.tree.WithDirs(t.Limbo, name.Dir, func(limboDir, dir int) error {
			return tx.announce(&r, func() error {
				if inLimbo {
					return unix.Renameat2(limboDir, limbo.Base, dir, name.Base, unix.RENAME_NOREPLACE)
				}
				return f.LinkTo(dir, name.Base)
			})
		})
	}
	if err := tx.renaming(n, func() error { return t.With(n, tree.Locate, link) }); err != nil {
		return err
	}
	t.MoveName(n, limbo, name)
	t.Retain(n)
	if r.Kind == journal.Create {
		tx.noteBorn(n)
	}
	tx.stale.AddInode(n)
	return nil
}

// Remove is rmdir(2) if dir is set, and otherwise unlink(2).
func (tx *Tx) Remove(name tree.Name, dir bool) error {
	t := tx.tree
	var st unix.Stat_t
	n, err := t.Lookup(name, &st)
	if err != nil {
		return err
	}
	defer t.Release(n, 1)
	tx.deleting = true
	flags := 0
	switch {
	case dir && !n.IsDir():
		return unix.ENOTDIR
	case !dir && n.IsDir():
		return unix.EISDIR
	case dir:
		flags = unix.AT_REMOVEDIR
	}
	return tx.unlink(n, name, &st, func(f removal) error {
		r := journal.Record{Kind: journal.Remove, Flags: tx.flags(n), Path: t.PathOf(name), Mode: n.Type(), Heir: f.heir, Stamp: f.stamp}
		return tx.tree.WithDirs(name.Dir, f.refuge.Dir, func(parent, refuge int) error {
			return tx.announce(&r, func() error {
				if f.moves {
					return unix.Renameat(parent, name.Base, refuge, f.refuge.Base)
				}
				return unix.Unlinkat(parent, name.Base, flags)
			})
		})
	})
}

// Rename is renameat2(2).
func (tx *Tx) Rename(from, to tree.Name, flags uint) error {
	t := tx.tree
	if flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return unix.EINVAL
	}
	var st, victimStat unix.Stat_t
	n, err := t.Lookup(from, &st)
	if err != nil {
		return err
	}
	defer t.Release(n, 1)
	victim, err := t.Lookup(to, &victimStat)
	if err == nil {
		defer t.Release(victim, 1)
	} else if !errors.Is(err, unix.ENOENT) || flags&unix.RENAME_EXCHANGE != 0 {
		return err
	}
	switch {
	case victim != nil && flags&unix.RENAME_NOREPLACE != 0:
		return unix.EEXIST
	case victim == n:
		return nil
	}
	if err := tx.saveDirs(from, to); err != nil {
		return err
	}
	move := func() error { return tx.move(from, to, flags, n, victim, &st, &victimStat) }
	if flags&unix.RENAME_EXCHANGE != 0 {
		for _, moved := range []*tree.Inode{n, victim} {
			if moved.IsDir() { // XFS gives it a new mtime
				if _, err := tx.saveAttrs(moved, incidental); err != nil {
					return err
				}
			}
		}
		return tx.renaming(n, func() error { return tx.renaming(victim, move) })
	}
	return tx.renaming(n, move)
}

// move is the rest of Rename, for n at from and victim, if any, at to.
func (tx *Tx) move(from, to tree.Name, flags uint, n, victim *tree.Inode, st, victimStat *unix.Stat_t) error {
	t := tx.tree
	r := journal.Record{Kind: journal.Rename, Flags: tx.flags(n), Path: t.PathOf(from), Other: t.PathOf(to), Mode: n.Type(), Ino: st.Ino}
	err := tx.tree.WithDirs(from.Dir, to.Dir, func(fromDir, toDir int) error {
		rename := func() error { return unix.Renameat2(fromDir, from.Base, toDir, to.Base, flags) }
		if flags&unix.RENAME_EXCHANGE != 0 {
			r.Kind = journal.Exchange
		} else if victim != nil {
			return tx.unlink(victim, to, victimStat, func(f removal) error { return tx.replace(&r, victim, toDir, to.Base, f, rename) })
		}
		return tx.announce(&r, rename)
	})
	if err != nil {
		return err
	}
	if t.Top(from.Dir) == t.Held {
		tx.rec.Held.Size.Add(-st.Blocks * 512)
	}
	t.MoveName(n, from, to)
	if r.Kind == journal.Exchange {
		t.MoveName(victim, to, from)
	}
	tx.stale.AddInode(n)
	return nil
}

// replace renames over a victim that is called base in dir. The victim reaches its
// refuge by a link, so that its name is never empty, even after a crash.
func (tx *Tx) replace(r *journal.Record, victim *tree.Inode, dir int, base string, f removal, rename func() error) error {
	r.Victim, r.Heir, r.Stamp = victim.Type(), f.heir, f.stamp
	if tx.flags(victim)&journal.Fresh != 0 {
		r.Flags |= journal.FreshVictim
	}
	if !f.moves {
		return tx.announce(r, rename)
	}
	return tx.tree.With(f.refuge.Dir, tree.Locate, func(refuge *tree.File) error {
		return tx.announce(r, func() error {
			undo := func() error {
				if err := unix.Unlinkat(refuge.FD, f.refuge.Base, 0); !errors.Is(err, unix.ENOENT) {
					return err
				}
				return nil
			}
			err := unix.Linkat(dir, base, refuge.FD, f.refuge.Base, 0)
			if errors.Is(err, unix.EPERM) { // another user's file, or no hard links here
				if f.refuge.Dir == tx.tree.Limbo {
					return errCannotMove
				}
				undo = func() error { return unix.Renameat(refuge.FD, f.refuge.Base, dir, base) }
				err = unix.Renameat(dir, base, refuge.FD, f.refuge.Base)
			}
			if err != nil {
				return err
			}
			err = rename()
			if err == nil {
				return nil
			}
			undoing := undo()
			if undoing != nil && f.refuge.Dir == tx.tree.Limbo { // which no record names, and whose descriptor stays
				tx.rec.Log.repairLater(undo)
				return err
			}
			return tree.Undone(err, undoing)
		})
	})
}
