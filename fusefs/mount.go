// Package fusefs owns the mount: it turns the kernel's requests into calls on a
// cow.Store, with every mutation through one door.
//
// The kernel caches names, attributes and pages for as long as it likes, and is
// told never to send OPEN, so a warm read does not leave it. There are therefore
// no file handles, and the kernel checks permissions and keeps the locks.
package fusefs

import (
	"errors"
	"io"
	"log"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/fusefs/internal/device"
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
	// Knock answers Entry.Knock. It is called with no lock held.
	Knock func(word string) error
	// Guard, if there is one, may refuse a change, which then fails with EPERM.
	Guard Guard
	// Beneath, if there is one, may refuse a change too, which then fails with EBUSY.
	Beneath Beneath
}

// A Mount serves a store at a directory. The serving process must never touch that directory.
type Mount struct {
	Entry
	fs   *fileSystem
	loop *device.Loop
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
	fs := newFileSystem(store, options)
	loop, err := device.Serve(fd, fuse.NewProtocolServer(fs, &fuse.MountOptions{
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
	}))
	if err != nil {
		return nil, errors.Join(err, entry.Detach())
	}
	fs.dropName = loop.DropName
	fs.discarder.use(loop.DropInode)
	return &Mount{Entry: entry, fs: fs, loop: loop}, nil
}

// Done is closed once the mount is no longer served, whoever ended it.
func (m *Mount) Done() <-chan struct{} { return m.loop.Done() }

// Stop ends the serving. Unless it was unmounted, this leaves a dead mount.
func (m *Mount) Stop() error {
	m.fs.discarder.use(nil) // it may be waiting for a request
	m.loop.Stop()
	<-m.loop.Done()
	return m.loop.Err()
}

// AwaitWriteback returns once the store has the dirty pages that the kernel has
// sent on their way, as syncfs(2) makes it do.
func (m *Mount) AwaitWriteback() { m.loop.AwaitWriteback() }

// Invalidate drops from the kernel's caches what a rollback has changed.
func (m *Mount) Invalidate(stale cow.Stale) (err error) {
	// Names first: that waits for lookups in flight, which may bring old attributes.
	for name := range stale.Names {
		if m.fs.knows(name.Dir) {
			err = errors.Join(err, m.loop.DropName(name.Dir.ID(), name.Base))
		}
	}
	for n := range stale.Inodes {
		for _, id := range m.fs.nodesOf(n) {
			err = errors.Join(err, m.loop.DropInode(id))
		}
	}
	return err
}
