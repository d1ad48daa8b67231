// Package ops owns the answers to the kernel's requests. It turns each into calls on a
// cow.Store, with every mutation through one function. Its files are split by family of
// operation.
package ops

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/fusefs/internal/nodes"
	"parallax/fusefs/internal/notify"
)

// An FS is the handlers of one mount. It answers ENOSYS to what it does not implement.
type FS struct {
	fuse.RawFileSystem
	Config
	uid, gid uint32

	cleared       clearances
	lastComplaint atomic.Int64
}

// Config is what the handlers work with. Only Guard and Beneath may be nil.
type Config struct {
	Store   *cow.Store
	Nodes   *nodes.Table
	Cache   *notify.Cache
	Events  *notify.Events
	Cause   func(thread int) *cow.Cause
	Guard   Guard
	Beneath Beneath
	Ping    func(word string) error
}

// New returns the handlers, for the protocol server of go-fuse.
func New(c Config) *FS {
	return &FS{RawFileSystem: fuse.NewDefaultRawFileSystem(), Config: c, uid: uint32(os.Geteuid()), gid: uint32(os.Getegid())}
}

func (fs *FS) name(dir uint64, base string) cow.Name {
	return cow.Name{Dir: fs.Nodes.Inode(dir), Base: base}
}

func (fs *FS) Forget(id, lookups uint64) { fs.Nodes.Forget(id, lookups) }

// mutate is the only way in which a request changes anything.
func (fs *FS) mutate(caller *fuse.InHeader, what target, change func(*cow.Tx) error) fuse.Status {
	if fs.Events.IsHelper(caller) {
		return fuse.EPERM
	}
	if fs.endangers(int(caller.Pid), what) {
		return fuse.EBUSY
	}
	cause := fs.Cause(int(caller.Pid))
	through, judged := cmp.Or(what.through, caller.NodeId), cause
	if owner := fs.Nodes.Owner(through); owner != nil && cause.Key == "" {
		judged = owner.Cause // only its owner can have dirtied the pages of a private node
	}
	if n := what.written; n != nil {
		defer fs.dropOtherNodes(n, through)
	}
	if fs.Guard == nil || !fs.Guard.Active() && !judged.Confined && (judged.Key != "" || !fs.Guard.Watching()) {
		return fs.status(fs.Store.Change(cause, change))
	}
	return fs.status(fs.Store.Change(cause, func(tx *cow.Tx) error {
		if err := what.check(tx, fs.Guard, judged, int(caller.Pid)); err != nil {
			return err
		}
		return change(tx)
	}))
}

// status maps errors to errnos.
func (fs *FS) status(err error) fuse.Status {
	if err == nil {
		return fuse.OK
	}
	errno, bare := err.(unix.Errno) //nolint:errorlint // a wrapped errno is the store's own, not the caller's
	switch {
	case bare && errno == unix.ENOSYS:
		return fuse.ENOTSUP // or the kernel would never ask again
	case bare:
		return fuse.Status(errno)
	}
	if now := time.Now().Unix(); fs.lastComplaint.Swap(now) != now {
		slog.Error("refused a request", "cause", err)
	}
	for _, telling := range []unix.Errno{unix.ENOSPC, unix.EDQUOT, unix.EROFS, unix.EACCES} {
		if errors.Is(err, telling) {
			return fuse.Status(telling)
		}
	}
	return fuse.EIO
}
