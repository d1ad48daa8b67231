package fusefs

import (
	"slices"

	"parallax/cow"
)

// Beneath knows of the processes that use the covered files directly. Its methods are
// called with no lock held. The thread is the caller's, or 0.
type Beneath interface {
	// Outlocked reports whether the caller relies on a lock that one of them holds too.
	// Unless afresh is set, it may go by what it found a moment ago.
	Outlocked(thread int, afresh bool) bool
	// Holds reports whether one of them relies on any of these files staying as it is.
	Holds(thread int, files []cow.SharedFile) bool
}

// endangers reports whether a change could damage what a process beneath the mount is using.
func (fs *fileSystem) endangers(thread int, what target) bool {
	if fs.beneath == nil {
		return false
	}
	overwritten := what.written
	if what.AttrsOnly || what.Linked || what.appending {
		overwritten = nil
	}
	if thread != 0 && fs.store.Occupied() && fs.beneath.Outlocked(thread, fs.store.InDatabase(overwritten, what.name, what.to)) {
		return true
	}
	shared := fs.store.Shared(overwritten, what.name, what.to)
	if thread == 0 { // the pages of a mapping, which may be the database's holder's own
		shared = slices.DeleteFunc(shared, func(file cow.SharedFile) bool { return file.Indirect })
	}
	return len(shared) > 0 && fs.beneath.Holds(thread, shared)
}
