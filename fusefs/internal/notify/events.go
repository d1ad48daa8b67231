package notify

import (
	"bytes"
	"crypto/rand"
	"encoding/gob"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/fusefs/internal/device"
	"parallax/fusefs/internal/nodes"
)

// The kernel raises inotify events only for calls that pass through it. So to tell
// watchers of a rollback, a helper process makes the calls that would have had the
// same effect, and the mount fakes their results.
//
// Before each, the helper asks for an extended attribute whose name is a secret and
// the number of the step. That tells the mount whose calls to fake, and tells the
// helper that they will be faked.

// A verb is what the helper does to a path.
type verb uint8

const (
	verbRemove verb = iota
	verbCreate
	verbWrite
	verbLook // so that the kernel has the size of an open file, or the place of a directory
)

// A script is what the helper is told.
type script struct {
	Secret string
	Steps  []step
}

type step struct {
	Verb verb
	Path string
	Type uint32

	name    cow.Name
	deleted *cow.Inode
	faked   bool // the kernel has been told that it is still there
}

// Events raises inotify events.
type Events struct {
	store *cow.Store
	nodes *nodes.Table
	owner fuse.Owner // of the files that are faked

	running  sync.Mutex
	script   atomic.Pointer[script]
	thread   atomic.Uint32
	step     atomic.Pointer[step]
	lastFake atomic.Uint64
}

// NewEvents returns the Events of one mount.
func NewEvents(store *cow.Store, table *nodes.Table) *Events {
	return &Events{store: store, nodes: table, owner: fuse.Owner{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())}}
}

// Raise tells watchers of changes whose caches have been dropped. It calls run, which
// must have RunScript read the script in another process.
func (e *Events) Raise(events []cow.Event, run func(script io.Reader) error) error {
	s := &script{Secret: "security.parallax." + rand.Text() + "."}
	for _, event := range events {
		s.Steps = append(s.Steps, e.stepsFor(event)...)
	}
	if len(s.Steps) == 0 {
		return nil
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(s); err != nil {
		return err
	}
	e.running.Lock()
	defer e.running.Unlock()
	e.script.Store(s)
	defer e.thread.Store(0)
	defer e.script.Store(nil)
	return run(&encoded)
}

// stepsFor passes over what the kernel does not know, as nobody can be watching that.
func (e *Events) stepsFor(event cow.Event) (steps []step) {
	add := func(verb verb, kind uint32) {
		steps = append(steps, step{Verb: verb, Path: event.Path, Type: kind, name: event.Name, deleted: event.Deleted})
	}
	known := event.Is != nil && e.nodes.Knows(event.Is)
	if e.nodes.Knows(event.Name.Dir) {
		if event.Removed != 0 {
			add(verbRemove, event.Removed)
		}
		if event.Created && event.Removed == 0 && e.isNewCheckout(event.Is) {
			add(verbWrite, unix.S_IFDIR)
		} else if event.Created {
			add(verbCreate, event.Is.Type())
		}
		if event.Is != nil && event.Is.Type() == unix.S_IFREG {
			add(verbWrite, unix.S_IFREG)
		}
	}
	if known {
		add(verbLook, 0)
	}
	return steps
}

// isNewCheckout reports a directory in which git, started beneath the mount, may still be at work
// through it. While the making of a directory is faked, getcwd(2) fails there, and git would give up.
func (e *Events) isNewCheckout(n *cow.Inode) bool {
	if !n.IsDir() || !e.store.Sharing.Occupied() || !e.nodes.Hold(n) {
		return false
	}
	defer e.nodes.Forget(n.ID(), 1)
	dotGit, err := e.store.Files.Lookup(cow.Name{Dir: n, Base: ".git"}, new(unix.Stat_t))
	if err == nil {
		e.store.Files.Release(dotGit, 1)
	}
	return err == nil
}

// BeginStep reports whether a request for an attribute is the helper's, before a step.
func (e *Events) BeginStep(in *fuse.InHeader, attribute string) bool {
	s := e.script.Load()
	if s == nil || in.Pid == 0 {
		return false
	}
	number, ours := strings.CutPrefix(attribute, s.Secret)
	i, err := strconv.Atoi(number)
	if !ours || err != nil || i < 0 || i >= len(s.Steps) {
		return false
	}
	e.step.Store(&s.Steps[i])
	e.thread.Store(in.Pid)
	return true
}

// IsHelper reports whether a request comes from the helper, and so must change nothing.
func (e *Events) IsHelper(in *fuse.InHeader) bool { return in.Pid != 0 && in.Pid == e.thread.Load() }

// Raising reports whether a helper is at work. It cannot be told from others before its first step.
func (e *Events) Raising() bool { return e.script.Load() != nil }

// FakeLookup answers as if the helper's step were yet to happen. Nobody else gets
// the same answer, as it is not to be cached.
func (e *Events) FakeLookup(name cow.Name, out *fuse.EntryOut) (status fuse.Status, faked bool) {
	switch s := e.step.Load(); {
	case s.name != name:
	case s.Verb == verbCreate:
		return fuse.ENOENT, true
	case s.Verb == verbRemove:
		s.faked = true
		out.NodeId, out.Attr = device.FirstFakeID+e.lastFake.Add(1), fuse.Attr{Mode: s.Type, Owner: e.owner}
		// With the inode itself, those who watch that hear of it too.
		if s.deleted != nil && e.nodes.Hold(s.deleted) {
			var st unix.Stat_t
			if err := e.store.Files.Stat(s.deleted, &st); err == nil && st.Nlink == 0 {
				nodes.FillAttr(&out.Attr, &st)
			} else if !s.deleted.IsDir() {
				e.nodes.Forget(s.deleted.ID(), 1)
				return fuse.OK, true
			}
			out.NodeId = s.deleted.ID()
		}
		return fuse.OK, true
	}
	return fuse.OK, false
}

// FakeRemove answers the helper's unlink or rmdir. It refuses if the kernel did not ask first,
// and so has the file that is there now.
func (e *Events) FakeRemove() fuse.Status {
	if e.step.Load().faked {
		return fuse.OK
	}
	return fuse.EPERM
}
