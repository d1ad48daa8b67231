package capture

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// A repair is what a failure has left for later: the End of a rollback, or the rest of a
// change that was half done. Nothing else is changed or recorded before it is made, so
// after a crash, recovery finds it at the end of the journal.

func (l *Log) repairLater(repair func() error) {
	l.repairs = append(l.repairs, repair)
	l.Grown.Raise()
}

func (l *Log) repair() error {
	pending := l.repairs
	l.repairs = nil // a repair writes to the journal
	for i, repair := range pending {
		if err := repair(); err != nil {
			l.repairs = append(l.repairs, pending[i:]...)
			return err
		}
	}
	return nil
}

// Reconcile finds out whether the change that r announces happened.
func (l *Log) Reconcile(r *journal.Record) error {
	var held, other uint64
	at, err := l.inoAt(r.Path)
	if err == nil && journal.IsHeld(r.Heir) {
		held, err = l.inoAt(r.Heir)
	}
	if err == nil && r.Kind == journal.Rename {
		other, err = l.inoAt(r.Other)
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
			if err := l.returnVictim(r.Heir, r.Other); err != nil {
				return err
			}
		}
	}
	if happened {
		l.Index.Add(r)
		return nil
	}
	return l.Append(&journal.Record{Kind: journal.Void})
}

// inoAt returns the inode number at path, or 0 if nothing is there.
func (l *Log) inoAt(path string) (uint64, error) {
	var st unix.Stat_t
	n, err := l.Tree.Resolve(path, &st)
	if tree.OutOfReach(err) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	l.Tree.Release(n, 1)
	return st.Ino, nil
}

// returnVictim undoes the first half of a rename over a file.
func (l *Log) returnVictim(held, path string) error {
	return l.atParent(held, func(heldDir int, heldBase string) error {
		return l.atParent(path, func(dir int, base string) error {
			err := unix.Renameat2(heldDir, heldBase, dir, base, unix.RENAME_NOREPLACE)
			if errors.Is(err, unix.EEXIST) {
				return unix.Unlinkat(heldDir, heldBase, 0)
			}
			return err
		})
	})
}

func (l *Log) atParent(path string, call func(dir int, base string) error) error {
	slash := strings.LastIndexByte(path, '/')
	dir, err := l.Tree.Resolve(path[:max(slash, 0)], new(unix.Stat_t))
	if err != nil {
		return err
	}
	defer l.Tree.Release(dir, 1)
	return l.Tree.With(dir, tree.Locate, func(f *tree.File) error { return call(f.FD, path[slash+1:]) })
}

// NarrowMode gives path its mode back, if that was widened for one call and stayed so.
func (l *Log) NarrowMode(path string, mode uint32) error {
	var st unix.Stat_t
	if n, err := l.Tree.Resolve(path, &st); err != nil && !tree.OutOfReach(err) {
		return err
	} else if err == nil {
		defer l.Tree.Release(n, 1)
		// A loan only ever adds bits for the owner. Any other mode was set since.
		if st.Mode != mode && st.Mode&mode == mode && (st.Mode^mode)&^0o700 == 0 {
			if err := l.Tree.With(n, tree.Locate, func(f *tree.File) error { return f.Chmod(mode) }); err != nil {
				return err
			}
		}
	}
	return l.Append(&journal.Record{Kind: journal.Return})
}
