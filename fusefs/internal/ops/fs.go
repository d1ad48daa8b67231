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
	store    *cow.Store
	nodes    *nodes.Table
	cache    *notify.Cache
	events   *notify.Events
	cause    func(thread int) *cow.Cause
	guard    Guard
	beneath  Beneath
	ping     func(word string) error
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
	return &FS{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		store:         c.Store, nodes: c.Nodes, cache: c.Cache, events: c.Events,
		cause: c.Cause, guard: c.Guard, beneath: c.Beneath, ping: c.Ping,
		uid: uint32(os.Geteuid()), gid: uint32(os.Getegid()),
	}
}

func (fs *FS) name(dir uint64, base string) cow.Name {
	return cow.Name{Dir: fs.nodes.Inode(dir), Base: base}
}

func (fs *FS) Forget(id, lookups uint64) { fs.nodes.Forget(id, lookups) }

// mutate is the only way in which a request changes anything.
func (fs *FS) mutate(caller *fuse.InHeader, what target, change func(*cow.Tx) error) fuse.Status {
	if fs.events.IsHelper(caller) {
		return fuse.EPERM
	}
	if fs.endangers(int(caller.Pid), what) {
		return fuse.EBUSY
	}
	cause := fs.cause(int(caller.Pid))
	through, judged := cmp.Or(what.through, caller.NodeId), cause
	if owner := fs.nodes.Owner(through); owner != nil && cause.Key == "" {
		judged = owner.Cause // only its owner can have dirtied the pages of a private node
	}
	if n := what.written; n != nil {
		defer fs.dropOtherNodes(n, through)
	}
	if fs.guard == nil || !fs.guard.Active() && !judged.Confined && (judged.Key != "" || !fs.guard.Watching()) {
		return fs.status(fs.store.Change(cause, change))
	}
	return fs.status(fs.store.Change(cause, func(tx *cow.Tx) error {
		if err := what.check(tx, fs.guard, judged); err != nil {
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
