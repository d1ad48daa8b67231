package cow

import (
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// errCannotMove says that an inode cannot get to its refuge.
const errCannotMove = unix.EXDEV

// A fate is what becomes of an inode that loses a name.
type fate struct {
	heir   string // the path where history finds it afterwards, if it needs to
	moves  bool   // the inode itself goes to refuge
	refuge Name
	stamp  tree.Stamp // of an inode that goes to be held
	copy   *Inode     // made for history, as the inode itself cannot serve
}

// retire has drop take a name from n, and sees to it that history keeps the inode.
func (tx *Tx) retire(n *Inode, name Name, st *unix.Stat_t, drop func(fate) error) error {
	if err := tx.saveDirs(name); err != nil {
		return err
	}
	tx.stale.addInode(n)
	retire := func() error {
		err := tx.retireAs(n, name, st, true, drop)
		if errors.Is(err, errCannotMove) {
			// Another filesystem is mounted here. An inode that is left without a
			// name stays within reach through its descriptor.
			err = tx.retireAs(n, name, st, false, drop)
		}
		return err
	}
	if st.Nlink == 1 {
		return retire() // its record has the stamp
	}
	return tx.renaming(n, retire)
}

func (tx *Tx) retireAs(n *Inode, name Name, st *unix.Stat_t, movable bool, drop func(fate) error) error {
	t := tx.s.tree
	f, err := tx.fateOf(n, name, st, movable)
	if f.copy != nil {
		defer t.Release(f.copy, 1)
	}
	nameless := n.IsDir() || !movable
	if err == nil && nameless && !tx.unpinned {
		var pin *tree.File
		pin, err = t.Open(n, tree.Locate)
		if err == nil {
			defer pin.Close()
		}
	}
	if err == nil {
		err = drop(f)
	}
	if err == nil && journal.IsHeld(f.heir) {
		tx.s.heldSize.Add(st.Blocks * 512)
		tx.s.summer.summon.raise()
		if c := tx.s.captures[n]; c != nil && c.born {
			c.epoch = 0 // history now holds it, so what its maker still writes must be captured
		}
	} else if err == nil && n.IsDir() {
		tx.s.unwatch(n)
	}
	switch {
	case err != nil && f.copy != nil:
		t.Discard(f.copy)
	case err == nil && f.moves:
		t.MoveName(n, name, f.refuge)
		if f.refuge.Dir == t.Limbo {
			tx.s.letGo(n)
		}
	case err == nil:
		t.DropName(n, name)
		if t.Top(n) == nil {
			tx.s.letGo(n)
		}
		if nameless && tx.unpinned {
			t.Abandon(n)
		}
	}
	return err
}

func (tx *Tx) fateOf(n *Inode, name Name, st *unix.Stat_t, movable bool) (f fate, err error) {
	t := tx.s.tree
	f.refuge = tx.limboName(n)
	if n.IsDir() {
		_, err := tx.saveAttrs(n, incidental) // all there is to an empty directory
		return f, err
	}
	if st.Nlink > 1 {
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
	held, err := tx.heldName()
	if err != nil {
		return f, err
	}
	f.heir = t.PathOf(held)
	if movable && st.Nlink == 1 {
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

func (tx *Tx) holdCopy(n *Inode, held Name) (dup *Inode, err error) {
	t := tx.s.tree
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
	if !tx.s.policy.Load().Strict {
		tx.s.flusher.copied.Store(true)
	}
	return dup, err
}

// fill copies the contents of src into dst, which is new.
func (tx *Tx) fill(dst, src *Inode) error {
	if src.Type() != unix.S_IFREG {
		return nil
	}
	tx.s.noteWrite()
	return tx.s.tree.With(src, tree.Read, func(from *tree.File) error {
		return tx.s.tree.With(dst, tree.Write, func(to *tree.File) error {
			return tx.aside(func() error {
				if err := to.CopyFrom(from); err != nil || !tx.s.policy.Load().Strict {
					return err
				}
				return unix.Fsync(to.FD)
			})
		})
	})
}

func (tx *Tx) limboName(n *Inode) Name {
	return Name{Dir: tx.s.tree.Limbo, Base: strconv.FormatUint(n.ID(), 10)}
}

const shelfSize = 4096

// A shelf is the directory under held that is being filled. Each is new, so no
// name is ever used twice, even if the journal has lost its tail.
type shelf struct {
	dir  *Inode
	used int
}

func (tx *Tx) heldName() (Name, error) {
	s := &tx.s.shelf
	if s.dir == nil || s.used == shelfSize {
		dir, err := tx.newShelf()
		if err != nil {
			return Name{}, fmt.Errorf("make room for deleted files: %w", err)
		}
		tx.s.leaveShelf()
		tx.s.watchShelf(dir)
		s.dir = dir
	}
	s.used++
	return Name{Dir: s.dir, Base: strconv.Itoa(s.used)}, nil
}

func (s *Store) leaveShelf() {
	if s.shelf.dir != nil {
		s.tree.Release(s.shelf.dir, 1)
	}
	s.shelf = shelf{}
}

func (tx *Tx) newShelf() (dir *Inode, err error) {
	t := tx.s.tree
	err = t.With(t.Held, tree.Locate, func(held *tree.File) error {
		for pos := tx.s.journal.End(); ; pos++ {
			dir, err = t.Make(held, strconv.FormatInt(pos, 16), Spec{Mode: unix.S_IFDIR | 0o700}, new(unix.Stat_t))
			if !errors.Is(err, unix.EEXIST) {
				return err
			}
		}
	})
	return dir, err
}
