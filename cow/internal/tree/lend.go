package tree

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// A Lender keeps the way back from a mode that is widened for one call.
type Lender interface {
	Lend(path string, mode uint32) error
	// Return follows each Lend. If the mode could not be narrowed, that is left to the lender.
	Return(path string, mode uint32, narrowed bool)
}

// lend runs call, and again with bits added to the mode if only that stands in
// its way. Without root, this is how we read a 0200 file to save it, or go on
// writing to one that became 0444 while it was open.
func (t *Tree) lend(f *File, bits uint32, call func() error) error {
	err := call()
	var st unix.Stat_t
	if !errors.Is(err, unix.EACCES) || t.asIs || unix.Fstat(f.FD, &st) != nil || st.Uid != t.uid || st.Mode&bits == bits {
		return err
	}
	t.PreserveTimes(f.inode)
	var back error
	if path := t.Path(f.inode); path != "" {
		if err := t.Lender.Lend(path, st.Mode); err != nil {
			return err
		}
		defer func() { t.Lender.Return(path, st.Mode, back == nil) }()
	}
	t.loansBegun.Add(1)
	defer t.loansEnded.Add(1)
	if err := f.Chmod(st.Mode | bits); err != nil {
		return err
	}
	err = call()
	if back = f.Chmod(st.Mode); back != nil {
		return back
	}
	return err
}

// BetweenLoans runs look until no mode was widened meanwhile. Its caller does not hold the lock.
func (t *Tree) BetweenLoans(look func() error) error {
	for ; ; time.Sleep(50 * time.Microsecond) {
		ended := t.loansEnded.Load()
		if err := look(); t.loansBegun.Load() == ended {
			return err
		}
	}
}

// OpenAsIs is Open for a caller that can do without the file. It widens no mode, which
// would move the ctime, and can cost a set-gid bit.
func (t *Tree) OpenAsIs(n *Inode, access Access) (*File, error) {
	t.asIs = true
	defer func() { t.asIs = false }()
	return t.Open(n, access)
}
