package fusefs

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/fusefs/internal/device"
)

// cacheSeconds is as good as for ever: every change passes through the kernel, or is reported to it.
const cacheSeconds = 365 * 24 * 60 * 60

// fileSystem answers ENOSYS to what it does not implement.
type fileSystem struct {
	fuse.RawFileSystem
	store    *cow.Store
	cause    func(thread int) *cow.Cause
	guard    Guard
	beneath  Beneath
	knock    func(word string) error
	uid, gid uint32

	mu    sync.Mutex
	nodes map[uint64]node
	apartness

	dropName func(dir uint64, base string) error

	echo          echo
	discarder     discarder
	cleared       clearances
	lastComplaint atomic.Int64
}

// A node is an inode that the kernel knows. It holds its references until the last lookup is forgotten.
type node struct {
	inode   *cow.Inode
	lookups uint64
	refs    int
	shadow  *shadow // nil for the node that has the inode's id
}

func newFileSystem(store *cow.Store, options Options) *fileSystem {
	return &fileSystem{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		store:         store, cause: options.Cause, guard: options.Guard, beneath: options.Beneath,
		uid: uint32(os.Geteuid()), gid: uint32(os.Getegid()),
		knock:     options.Knock,
		nodes:     map[uint64]node{},
		apartness: apartness{shadows: map[*cow.Inode]map[string]uint64{}, unchecked: map[*cow.Inode]bool{}},
	}
}

func (fs *fileSystem) inode(id uint64) *cow.Inode {
	if id == device.RootID || id == fuse.FUSE_ROOT_ID {
		return fs.store.Root()
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.nodes[id].inode
}

func (fs *fileSystem) name(dir uint64, base string) cow.Name {
	return cow.Name{Dir: fs.inode(dir), Base: base}
}

func (fs *fileSystem) knows(n *cow.Inode) bool { return fs.inode(n.ID()) != nil }

// introduce hands a reference to n over to the kernel.
func (fs *fileSystem) introduce(n *cow.Inode, st *unix.Stat_t, out *fuse.EntryOut) {
	fs.mu.Lock()
	known := fs.nodes[n.ID()]
	fs.nodes[n.ID()] = node{n, known.lookups + 1, known.refs + 1, nil}
	fs.mu.Unlock()
	out.NodeId, out.EntryValid, out.AttrValid = n.ID(), cacheSeconds, cacheSeconds
	fillAttr(&out.Attr, st)
}

// borrow counts another lookup of n, if the kernel knows it.
func (fs *fileSystem) borrow(n *cow.Inode) bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	known, ok := fs.nodes[n.ID()]
	known.lookups++
	if ok {
		fs.nodes[n.ID()] = known
	}
	return ok
}

func (fs *fileSystem) Forget(id, lookups uint64) {
	fs.mu.Lock()
	n := fs.nodes[id]
	n.lookups -= min(lookups, n.lookups)
	if n.lookups == 0 {
		delete(fs.nodes, id)
		fs.forgetApart(n)
	} else {
		fs.nodes[id] = n
	}
	fs.mu.Unlock()
	if n.inode != nil && n.lookups == 0 {
		fs.store.Release(n.inode, n.refs)
	}
}

// mutate is the one door: no request changes anything but through it.
func (fs *fileSystem) mutate(caller *fuse.InHeader, what target, change func(*cow.Tx) error) fuse.Status {
	if fs.echo.isHelper(caller) {
		return fuse.EPERM
	}
	if fs.endangers(int(caller.Pid), what) {
		return fuse.EBUSY
	}
	cause := fs.cause(int(caller.Pid))
	through, judged := cmp.Or(what.through, caller.NodeId), cause
	if s := fs.shadowOf(through); s != nil && cause.Key == "" {
		judged = s.cause // the pages of a shadow are its viewer's
	}
	if n := what.written; n != nil {
		defer fs.spread(n, through)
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
func (fs *fileSystem) status(err error) fuse.Status {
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
