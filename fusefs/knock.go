package fusefs

import (
	"errors"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// A knock is a call on the daemon through its mount, which is the one way to it that
// nobody can delete. It reads an attribute that no file has. In this namespace the
// kernel checks no mode, and caches nothing.
const knockPrefix = "system.parallax.knock."

// Knock hands a word to Options.Knock, and waits for as long as the daemon takes. A dead
// mount fails with ENOTCONN or ECONNABORTED.
func (e Entry) Knock(word string) error {
	return e.Reach(func(path string) error {
		_, err := unix.Lgetxattr(path, knockPrefix+word, nil)
		return err
	})
}

// answerKnock passes on the errno of a failure, which is all that a reply has room for.
func (fs *fileSystem) answerKnock(word string) fuse.Status {
	err := fs.knock(word)
	if err == nil {
		return fuse.OK
	}
	errno, has := errors.AsType[unix.Errno](err)
	if !has || errno == unix.ENOSYS {
		return fuse.EIO
	}
	return fuse.Status(errno)
}
