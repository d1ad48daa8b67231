// Package fusefs owns the mount: it turns the kernel's requests into calls on a
// cow.Store, with every mutation through one function.
//
// The kernel caches names, attributes and pages for as long as it likes, and is
// told never to send OPEN, so a warm read does not leave it. There are therefore
// no file handles, and the kernel checks permissions and keeps the locks.
//
// This package mounts, finds mounts, and wires up its parts. Each part imports only those
// after it: ops answers requests, notify invalidates caches and raises inotify events,
// nodes knows which inodes the kernel holds, and device reads and writes /dev/fuse.
package fusefs

import (
	"errors"
	"io"
	"log"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/fusefs/internal/device"
	"parallax/fusefs/internal/nodes"
	"parallax/fusefs/internal/notify"
	"parallax/fusefs/internal/ops"
)

// Type is the filesystem type in the mount table.
const Type = "fuse." + subtype

const subtype = "parallax"

// Options set up a mount.
type Options struct {
	// Source is what the mount table shows as the device.
	Source string
	// AllowOther lets other users in, as far as the files' permissions do.
	AllowOther bool
	// Cause says on whose behalf a thread asks for a change. It is called with no
	// lock held. The id is 0 if the kernel does not say.
	Cause func(thread int) *cow.Cause
	// Ping answers Entry.Ping. It is called with no lock held.
	Ping func(word string) error
	// Guard, if there is one, may refuse a change, which then fails with EPERM.
	Guard Guard
	// Beneath, if there is one, may refuse a change too, which then fails with EBUSY.
	Beneath Beneath
}

// A Mount serves a store at a directory. The serving process must never touch that directory.
type Mount struct {
	Entry
	fs     *ops.FS
	cache  *notify.Cache
	events *notify.Events
	loop   *device.Loop
}

// New mounts store over dir.
func New(dir string, store *cow.Store, options Options) (*Mount, error) {
	fd, err := attach(dir, options)
	if err != nil {
		return nil, err
	}
	entry, err := Find(func(e Entry) bool { return e.Source == options.Source && e.Dir == dir })
	if errors.Is(err, ErrGone) { // it has been moved already
		entry, err = Find(func(e Entry) bool { return e.Source == options.Source })
	}
	if err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	loop, err := device.NewLoop(fd)
	if err != nil {
		return nil, errors.Join(err, entry.Detach())
	}
	table := nodes.NewTable(store)
	m := &Mount{Entry: entry, cache: notify.NewCache(loop, table), events: notify.NewEvents(store, table), loop: loop}
	m.fs = ops.New(ops.Config{
		Store: store, Nodes: table, Cache: m.cache, Events: m.events,
		Cause: options.Cause, Guard: options.Guard, Beneath: options.Beneath, Ping: options.Ping,
	})
	loop.Serve(fuse.NewProtocolServer(m.fs, protocolOptions()))
	return m, nil
}

func protocolOptions() *fuse.MountOptions {
	return &fuse.MountOptions{
		MaxWrite:             device.MaxTransfer,
		MaxBackground:        64,
		EnableSymlinkCaching: true,
		EnableAcl:            true,
		ExtraCapabilities:    fuse.CAP_NO_OPENDIR_SUPPORT | fuse.CAP_DONT_MASK | fuse.CAP_HANDLE_KILLPRIV_V2 | fuse.CAP_SETXATTR_EXT,
		// Passthrough would hide writes. The other would cost a GETATTR after each.
		DisabledCapabilities: fuse.CAP_PASSTHROUGH | fuse.CAP_AUTO_INVAL_DATA,
		Logger:               log.New(io.Discard, "", 0),
		// Nothing is known about a change that panicked. Recovery sorts it out.
		PanicHandler: func(cause any) fuse.Status { panic(cause) },
	}
}

// Done is closed once the mount is no longer served, whoever ended it.
func (m *Mount) Done() <-chan struct{} { return m.loop.Done() }

// Stop ends the serving. Unless it was unmounted, this leaves a dead mount.
func (m *Mount) Stop() error {
	m.cache.Close() // first, as its work may be waiting for a request
	m.loop.Stop()
	<-m.loop.Done()
	return m.loop.Err()
}

// AwaitWriteback returns once the store has the dirty pages that the kernel has
// sent on their way, as syncfs(2) makes it do.
func (m *Mount) AwaitWriteback() { m.loop.AwaitWriteback() }

// Invalidate drops from the kernel's caches what a rollback has changed.
func (m *Mount) Invalidate(stale cow.Stale) error { return m.cache.Invalidate(stale) }

// RaiseEvents raises inotify events for changes whose caches have been dropped. It calls
// run, which must have RunEventScript read the script in another process.
func (m *Mount) RaiseEvents(events []cow.Event, run func(script io.Reader) error) error {
	return m.events.Raise(events, run)
}

// RunEventScript is the helper's part of RaiseEvents, on the mount at dir.
func RunEventScript(dir string, script io.Reader) error { return notify.RunScript(dir, script) }

// IsolateHardLinks must be called once a confined session counts as open, and before it
// starts. Until then, a file with hard links is isolated only by the name that was looked up.
func (m *Mount) IsolateHardLinks() error { return m.fs.IsolateHardLinks() }

// RefreshIsolation must be called when the guard has changed its mind about any path.
func (m *Mount) RefreshIsolation() error { return m.fs.RefreshIsolation() }
