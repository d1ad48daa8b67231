package notify

import (
	"encoding/gob"
	"errors"
	"io"
	"path"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// RunScript is the helper's part of Raise, on the mount at dir. It passes over a step
// that fails, as for lack of permission, and makes no call that the mount has not
// agreed to fake.
func RunScript(dir string, encoded io.Reader) error {
	var s script
	if err := gob.NewDecoder(encoded).Decode(&s); err != nil {
		return err
	}
	runtime.LockOSThread()
	root, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(root)
	for i, step := range s.Steps {
		parent, err := openDir(root, path.Dir(step.Path))
		if err != nil {
			continue
		}
		// Through the very directory, so that the answer is from the mount that gets the call.
		_, err = unix.Getxattr("/proc/self/fd/"+strconv.Itoa(parent), s.Secret+strconv.Itoa(i), nil)
		if err == nil {
			step.run(parent, path.Base(step.Path))
		}
		if err := unix.Close(parent); err != nil {
			return err
		}
	}
	return nil
}

// openDir follows no symlink.
func openDir(root int, dir string) (int, error) {
	fd, err := unix.Dup(root)
	for base := range strings.SplitSeq(dir, "/") {
		if err != nil {
			break
		}
		parent := fd
		fd, err = unix.Openat(parent, base, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		err = errors.Join(err, unix.Close(parent))
	}
	return fd, err
}

func (s step) run(dir int, base string) {
	switch {
	case s.Verb == verbLook:
		_ = unix.Statx(dir, base, unix.AT_SYMLINK_NOFOLLOW|unix.AT_STATX_FORCE_SYNC, unix.STATX_SIZE, new(unix.Statx_t))
	case s.Verb == verbWrite:
		_ = unix.UtimesNanoAt(dir, base, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Nsec: unix.UTIME_NOW}}, unix.AT_SYMLINK_NOFOLLOW)
		if fd, err := unix.Openat(dir, base, unix.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err == nil {
			_ = unix.Close(fd)
		}
	case s.Verb == verbRemove && s.Type == unix.S_IFDIR:
		_ = unix.Unlinkat(dir, base, unix.AT_REMOVEDIR)
	case s.Verb == verbRemove:
		_ = unix.Unlinkat(dir, base, 0)
	case s.Type == unix.S_IFDIR:
		_ = unix.Mkdirat(dir, base, 0)
	case s.Type == unix.S_IFLNK:
		_ = unix.Symlinkat(".", dir, base)
	default:
		_ = unix.Mknodat(dir, base, s.Type, 0)
	}
}
