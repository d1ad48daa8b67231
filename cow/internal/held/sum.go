package held

import (
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/tree"
)

// Why a file gets no digest.
var (
	ErrInUse    = errors.New("it is in use")
	ErrNoDigest = errors.New("it is gone, has no contents, or is another user's secret")
)

// Sum reads through a descriptor of its own, since a reference would pass for a user of the file.
func (h *Files) Sum(held string, evenInUse bool, stop func() bool) (tree.Sum, error) {
	var fd int
	err := h.tree.Locked(func() error {
		var st unix.Stat_t
		n, err := h.tree.Resolve(held, &st)
		if err != nil {
			return err
		}
		defer h.tree.Release(n, 1)
		if n.Type() != unix.S_IFREG && n.Type() != unix.S_IFLNK || readingCostsSetGID(&st) {
			return ErrNoDigest
		}
		if origin, err := h.tree.Hollow(n); origin != "" || err != nil {
			return cmp.Or(err, ErrNoDigest)
		}
		if h.tree.Shared(n) && !evenInUse {
			h.awaited[n] = true
			return ErrInUse
		}
		return h.tree.With(n, n.SumAccess(), func(f *tree.File) (err error) {
			fd, err = unix.FcntlInt(uintptr(f.FD), unix.F_DUPFD_CLOEXEC, 0)
			return err
		})
	})
	if tree.OutOfReach(err) {
		err = ErrNoDigest
	}
	if err != nil {
		return tree.Sum{}, err
	}
	defer unix.Close(fd)
	return (&tree.File{FD: fd}).Sum(stop)
}

// readingCostsSetGID reports whether a file must be lent a mode to be read, by one outside
// its group. That chmod would drop the bit for good.
func readingCostsSetGID(st *unix.Stat_t) bool {
	if unix.Geteuid() == 0 || st.Mode&(unix.S_ISGID|unix.S_IRUSR) != unix.S_ISGID {
		return false
	}
	groups, _ := unix.Getgroups() // with none, a digest is left out
	return !slices.Contains(append(groups, unix.Getegid()), int(st.Gid))
}

// Check fails with blobs.ErrDamaged if a held file is there, and does not match its digest.
func (h *Files) Check(held string, want blobs.Ref) error {
	if want == (blobs.Ref{}) {
		return nil
	}
	sum, err := h.Sum(held, true, h.tasks.Stopping)
	if err == nil {
		err = h.blobs.CheckSum(want, sum)
	}
	if err == nil || errors.Is(err, ErrNoDigest) {
		return nil
	}
	if st, failure := h.Stat(held); st == nil { // a rollback has fetched it, and it may have changed since
		return failure
	}
	return err
}

// InUse reports whether a process, or just the kernel, still refers to a held file.
func (h *Files) InUse(held string) (used bool) {
	_ = h.tree.Locked(func() error { // one that cannot be found is not in use
		n, err := h.tree.Resolve(held, new(unix.Stat_t))
		if err == nil {
			used = h.tree.Shared(n)
			h.tree.Release(n, 1)
		}
		return err
	})
	return used
}

func (h *Files) dropped(n *tree.Inode) {
	if h.awaited[n] {
		delete(h.awaited, n)
		h.Added.Raise()
	}
}
