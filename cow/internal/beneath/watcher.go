package beneath

import (
	"errors"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/task"
	"parallax/cow/internal/tree"
	"parallax/cow/internal/watch"
)

// A Watch says what to do about changes that do not pass the mount.
type Watch struct {
	// Occupied says whether any process is inside the workspace, and so will stay beneath the mount.
	Occupied func() bool
	// Identify names the command of a process, if that is still running.
	Identify func(pid int) Author
	// Invalidate, and later Changed, are called with no lock held. If a snapshot began
	// with these changes, began is its id.
	Invalidate func(tree.Stale)
	Changed    func(events []tree.Event, began uint64)
}

// A Watcher hears of changes beneath the mount. The tree's lock guards it.
type Watcher struct {
	Watch
	tree     *tree.Tree
	sharing  *Sharing
	tasks    *task.Group
	authors  authors
	surveyed chan struct{} // closed once it is known whether the workspace is occupied

	events  *watch.Watcher            // nil until Start
	dirs    map[watch.Key]*tree.Inode // each with a reference
	keys    map[*tree.Inode]watch.Key // empty for one that cannot be watched
	failure error
	crowded bool // processes were inside at the start, which may change a directory that is not watched
	lossy   bool // the kernel has left out events

	sweeps      atomic.Uint64 // counts the starts and the ends of invalidate
	stale       tree.Stale
	unannounced []tree.Event
	news        task.Signal
	began       uint64
}

// NewWatcher returns one that hears nothing until Start.
func NewWatcher(t *tree.Tree, sharing *Sharing, tasks *task.Group) *Watcher {
	return &Watcher{
		tree: t, sharing: sharing, tasks: tasks, news: task.NewSignal(), surveyed: make(chan struct{}),
		dirs: map[watch.Key]*tree.Inode{}, keys: map[*tree.Inode]watch.Key{}, stale: tree.NewStale(),
	}
}

// Start reports whether the kernel lets it watch. It needs the tree's lock.
func (w *Watcher) Start(config Watch) bool {
	w.Watch, w.authors.identify = config, config.Identify
	w.sharing.occupied.Store(true) // until it is known not to be
	events, err := watch.New()
	if err != nil {
		w.failure = err
		close(w.surveyed)
		return false
	}
	w.events = events
	w.Add(w.tree.Root)
	w.tasks.Go(w.announce)
	return true
}

// Wake ends the wait for events, so that Bursts sees that its tasks are stopping.
func (w *Watcher) Wake() {
	if w.events != nil {
		w.events.Wake()
	}
}

// Close comes after the tasks have stopped.
func (w *Watcher) Close() error {
	if w.events == nil {
		return nil
	}
	return w.events.Close()
}

// Unwatched says why a change beneath the mount may go unnoticed, if it may.
func (w *Watcher) Unwatched() error { return w.tree.Locked(func() error { return w.failure }) }

// AwaitSurvey returns once Sharing knows whether the workspace is occupied. Before Start, it is not.
func (w *Watcher) AwaitSurvey() {
	if w.sharing.Occupied() {
		<-w.surveyed
	}
}

// Deaf reports whether some directories cannot be watched at all. It needs the tree's lock.
func (w *Watcher) Deaf() bool { return w.failure != nil }

// Incomplete reports whether a change may have gone unheard. It needs the tree's lock.
func (w *Watcher) Incomplete() bool { return w.failure != nil || w.lossy || w.crowded }

// Add comes before anything is learnt about the names in dir. It needs the tree's lock.
func (w *Watcher) Add(dir *tree.Inode) {
	if _, known := w.keys[dir]; known || w.events == nil || w.tree.Top(dir) != w.tree.Root {
		return
	}
	var key watch.Key
	err := w.tree.With(dir, tree.Locate, func(f *tree.File) (err error) {
		key, err = w.events.Add(f.FD)
		return err
	})
	switch {
	case tree.IsGone(err) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENOTDIR):
		return
	case err != nil:
		w.failure = err
	default:
		w.dirs[key] = dir
	}
	w.keys[dir] = key
	w.tree.Retain(dir)
}

// Remove is for a directory that is gone. It needs the tree's lock.
func (w *Watcher) Remove(dir *tree.Inode) {
	if key, known := w.keys[dir]; known {
		delete(w.keys, dir)
		delete(w.dirs, key)
		w.tree.Release(dir, 1)
	}
}
