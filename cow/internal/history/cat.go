package history

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/past"
)

// Why a path cannot be read as it was.
var (
	ErrAbsent   = errors.New("it did not exist then")
	ErrNotAFile = errors.New("it was neither a regular file nor a symlink then")
	// ErrUnvouched is behind each error that says why history does not have the bytes.
	ErrUnvouched = errors.New("history cannot vouch for it")
)

// unvouched keeps the words of its reason.
type unvouched struct{ error }

func (u unvouched) Unwrap() []error { return []error{u.error, ErrUnvouched} }

func explainUnvouched(err error) error {
	reasons := []error{
		past.ErrUnproven, past.ErrVanished, past.ErrUnlisted, past.ErrLost, past.ErrAltered, past.ErrForgotten, past.ErrEvicted, past.ErrDropped,
	}
	if slices.ContainsFunc(reasons, func(reason error) bool { return errors.Is(err, reason) }) {
		return unvouched{err}
	}
	return err
}

// Cat writes a file as it was when a snapshot began, or the target of a symlink.
func (h *Reader) Cat(w io.Writer, id uint64, path string) error {
	return h.CatSince(w, id, time.Time{}, path)
}

// CatSince is Cat for a snapshot that was named by a time.
func (h *Reader) CatSince(w io.Writer, id uint64, since time.Time, path string) error {
	if err := CheckPaths(path); err != nil {
		return err
	}
	return h.withNarrowView(func(v *View) error {
		start, err := v.backForPath(id, since, path)
		if err != nil {
			return err
		}
		if err := v.send(w, start, path); err != nil {
			return fmt.Errorf("%q: %w", path, explainUnvouched(err))
		}
		return nil
	})
}

// backForPath is backToSnapshot and then BackToTime, on a view that is narrowed to one path.
func (v *View) backForPath(id uint64, since time.Time, path string) (pos int64, _ error) {
	snapshot, err := v.chronicle.Index.SnapshotOrNow(id)
	if err != nil {
		return 0, err
	}
	if pos, err = v.closedSince(snapshot.Start, since); err != nil {
		return 0, err
	}
	v.narrowToPaths(pos, path)
	if err := v.backUndamaged(snapshot.Start); err != nil {
		return 0, err
	}
	return pos, v.backIntoGap(snapshot.Start, pos, since)
}

// open leaves it to a full view to say why history cannot tell, and that a path had no directory:
// the records of other paths may show that there was one, or what changed in it.
func (v *View) open(pos int64, name string) (*past.File, error) {
	f, err := v.Open(past.At(pos), name)
	if v.only == nil {
		return f, err
	}
	sure := err == nil
	if sure && f == nil {
		dir, _ := v.Open(past.At(pos), path.Dir(name))
		sure = dir != nil && dir.IsDir()
	}
	if !sure || v.unsure() {
		return nil, errUnsure
	}
	return f, nil
}

func (v *View) send(w io.Writer, pos int64, path string) error {
	f, err := v.open(pos, path)
	if err != nil || f == nil {
		return cmp.Or(err, ErrAbsent)
	}
	if attrs := f.Attrs(); attrs.Type() != unix.S_IFREG && attrs.Type() != unix.S_IFLNK {
		return ErrNotAFile
	}
	return f.Send(w)
}
