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
	// Everywhere says whether to watch all directories, and not only those that have been looked into.
	Everywhere func() bool
	// Describe gives the command line of a process.
	Describe func(pid int) string
	// Invalidate, and later Changed, are called with no lock held. If a snapshot began
	// with these changes, began is its id.
	Invalidate func(tree.Stale)
	Changed    func(events []tree.Event, began uint64)
}

// A Watcher hears of changes beneath the mount. The tree's lock guards it.
type Watcher struct {
	Watch
	tree    *tree.Tree
	sharing *Sharing
	tasks   *task.Group

	events  *watch.Watcher            // nil until Start
	dirs    map[watch.Key]*tree.Inode // each with a reference
	keys    map[*tree.Inode]watch.Key // empty for one that cannot be watched
	failure error
	whole   bool // all directories are watched
	lossy   bool // the kernel has left out events

	sweeps      atomic.Uint64 // counts the starts and the ends of invalidate
	stale       tree.Stale
	unannounced []tree.Event
	news        task.Signal
	began       uint64
	unlisted    []*tree.Inode // new directories that may have others in them, each with a reference
}

// NewWatcher returns one that hears nothing until Start.
func NewWatcher(t *tree.Tree, sharing *Sharing, tasks *task.Group) *Watcher {
	return &Watcher{
		tree: t, sharing: sharing, tasks: tasks, news: task.NewSignal(),
		dirs: map[watch.Key]*tree.Inode{}, keys: map[*tree.Inode]watch.Key{}, stale: tree.NewStale(),
	}
}

// Start reports whether the kernel lets it watch. It needs the tree's lock.
func (w *Watcher) Start(config Watch) bool {
	w.Watch = config
	w.sharing.occupied.Store(true) // until it is known not to be
	events, err := watch.New()
	if err != nil {
		w.failure = err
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

// Incomplete reports whether a change may have gone unheard. It needs the tree's lock.
func (w *Watcher) Incomplete() bool { return w.failure != nil || w.lossy || w.whole }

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

// watchNew is for a directory that someone beneath the mount may have made, or moved in.
func (w *Watcher) watchNew(dir *tree.Inode) {
	if _, known := w.keys[dir]; !known && w.whole {
		w.tree.Retain(dir)
		w.unlisted = append(w.unlisted, dir)
	}
	w.Add(dir)
}

// Remove is for a directory that is gone. It needs the tree's lock.
func (w *Watcher) Remove(dir *tree.Inode) {
	if key, known := w.keys[dir]; known {
		delete(w.keys, dir)
		delete(w.dirs, key)
		w.tree.Release(dir, 1)
	}
}

// watchBelow holds the lock for one directory at a time. It takes over a reference to dir.
func (w *Watcher) watchBelow(dir *tree.Inode) {
	var below []*tree.Inode
	_ = w.tree.Locked(func() error { // what cannot be listed cannot be watched
		defer w.tree.Release(dir, 1)
		if w.tasks.Stopping() {
			return nil
		}
		w.Add(dir)
		return w.tree.ReadDir(dir, 0, func(e tree.Dirent) bool {
			if e.Type == unix.S_IFDIR || e.Type == 0 {
				if n, err := w.tree.Lookup(tree.Name{Dir: dir, Base: e.Name}, new(unix.Stat_t)); err == nil {
					below = append(below, n)
				}
			}
			return true
		})
	})
	for _, n := range below {
		w.watchBelow(n)
	}
}
