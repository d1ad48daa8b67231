package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A claim says that an entry of the real /tmp is a session's, for the Sweep after a crash. It is
// a symlink of the same name whose target identifies the file, and is made before the entry is.

func (s scratch) claims() string { return s.inScratch("claims") }

// identity includes the time of birth, since the next file often gets the inode number of
// one that was deleted. It is "" where that is not known.
func identity(dir int, path string) string {
	var st unix.Statx_t
	err := unix.Statx(dir, path, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW|unix.AT_STATX_DONT_SYNC, unix.STATX_INO|unix.STATX_BTIME, &st)
	if err != nil || st.Mask&unix.STATX_BTIME == 0 {
		return ""
	}
	return fmt.Sprint(st.Ino, st.Btime.Sec, st.Btime.Nsec)
}

// claim is for the open file that is about to get a path. Without one, a crash only leaves the entry behind.
func (s scratch) claim(path string, fd int) {
	s.disclaim(path)
	_ = os.Symlink(identity(fd, ""), filepath.Join(s.claims(), filepath.Base(path)))
}

func (s scratch) disclaim(path string) {
	_ = unix.Unlink(filepath.Join(s.claims(), filepath.Base(path)))
}

// takeBack moves an entry of the real /tmp to where a session with namespaces has its own.
func (s scratch) takeBack(path string) error {
	return s.move(path, filepath.Join(s.inScratch(ownFolders["/tmp"]), filepath.Base(path)))
}

// takeBackClaimed leaves alone what the user has renamed or replaced since.
func (s scratch) takeBackClaimed() (err error) {
	claims, _ := os.ReadDir(s.claims()) // only a session without namespaces has any
	for _, claim := range claims {
		path := filepath.Join(filepath.Dir(s.path), claim.Name())
		if claimed, _ := os.Readlink(filepath.Join(s.claims(), claim.Name())); claimed != "" && claimed == identity(unix.AT_FDCWD, path) {
			err = errors.Join(err, s.takeBack(path))
		}
	}
	return err
}
