package ops

import (
	"slices"
	"sync"
	"time"

	"parallax/cow"
)

// Beneath knows of the processes that use the covered files directly. Its methods are
// called with no lock held. The thread is the caller's, or 0.
type Beneath interface {
	// LockConflict reports whether the caller relies on a lock that one of them holds too, or
	// may have used to write a file that the caller had read.
	// Unless afresh is set, it may go by what it found a moment ago.
	LockConflict(thread int, what cow.Overwrite, afresh bool) bool
	// Holds reports whether one of them relies on any of these files staying as it is.
	Holds(thread int, files []cow.SharedFile) bool
	// WorksThere reports whether the caller is one of them, by its current directory.
	WorksThere(thread int) bool
}

// endangers reports whether a change could damage what a process beneath the mount is using.
func (fs *FS) endangers(thread int, what target) bool {
	if fs.Beneath == nil {
		return false
	}
	overwritten := what.written
	if what.AttrsOnly || what.Linked || what.appending {
		overwritten = nil
	}
	database := fs.Store.Sharing.InDatabase(overwritten, what.name, what.to)
	lost := cow.Overwrite{Inode: overwritten, Name: what.to}
	if thread != 0 && fs.Store.Sharing.Occupied() && fs.Beneath.LockConflict(thread, lost, database || fs.Store.Sharing.Contested(lost)) {
		return true
	}
	if !database && (what.op == OpCreate || what.op == "" && (overwritten == nil || fs.cleared.has(thread, overwritten))) {
		return false
	}
	shared := fs.Store.Sharing.Shared(overwritten, what.name, what.to)
	if thread == 0 { // the pages of a mapping, which may be the database's holder's own
		shared = slices.DeleteFunc(shared, func(file cow.SharedFile) bool { return file.Indirect })
	}
	if len(shared) > 0 && fs.Beneath.Holds(thread, shared) {
		return true
	}
	fs.cleared.add(thread, overwritten)
	return false
}

// clearances spare a run of writes from asking each time. One holds for a thread that
// has just made a file, or found it free, and for about as long as a program takes to start.
type clearances struct {
	mu     sync.Mutex
	latest [16]clearance // by thread
}

type clearance struct {
	thread int
	inode  *cow.Inode
	at     time.Time
}

func (c *clearances) add(thread int, n *cow.Inode) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest[thread%len(c.latest)] = clearance{thread, n, time.Now()}
}

func (c *clearances) has(thread int, n *cow.Inode) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	latest := c.latest[thread%len(c.latest)]
	return latest.thread == thread && latest.inode == n && time.Since(latest.at) < time.Millisecond
}
