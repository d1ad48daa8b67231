package history

import (
	"cmp"
	"errors"
	"fmt"
	"io"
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
	return h.withView(func(v *View) error {
		snapshot, err := v.backToSnapshot(id)
		if err != nil {
			return err
		}
		start, err := v.BackToTime(snapshot.Start, since)
		if err != nil {
			return err
		}
		if err := v.send(w, start, path); err != nil {
			return fmt.Errorf("%q: %w", path, explainUnvouched(err))
		}
		return nil
	})
}

func (v *View) send(w io.Writer, pos int64, path string) error {
	f, err := v.Open(past.At(pos), path)
	if err != nil || f == nil {
		return cmp.Or(err, ErrAbsent)
	}
	if attrs := f.Attrs(); attrs.Type() != unix.S_IFREG && attrs.Type() != unix.S_IFLNK {
		return ErrNotAFile
	}
	return f.Send(w)
}
