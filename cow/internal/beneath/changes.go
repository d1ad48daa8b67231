package beneath

import (
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/tree"
	"parallax/cow/internal/watch"
)

// A Change is an event about a path of the workspace.
type Change struct {
	watch.Event
	Path  string
	Inode *tree.Inode // what is there now, or nil
	Last  bool        // no later event is about the same name
}

// Began says that a snapshot has begun with the changes that are being taken.
func (w *Watcher) Began(id uint64) { w.began = id }

// Take hands each change that has been heard to record. It needs the tree's lock.
func (w *Watcher) Take(record func(Change) error) (err error) {
	if w.events == nil {
		return nil
	}
	events, overflow := w.events.Take()
	if overflow {
		w.lossy = true
		w.doubtCaches()
	}
	events = slices.DeleteFunc(events, w.noticeClose)
	last := lastOfEachName(events)
	for i, event := range events {
		dir := w.dirs[event.Dir]
		switch name := (tree.Name{Dir: dir, Base: event.Base}); {
		case dir == nil || w.tree.Hidden(name):
		case event.Base != ".":
			if failure := w.noticeChange(name, event, last[i], record); err == nil {
				err = failure
			}
		case event.Removed:
			w.Remove(dir)
		default:
			w.stale.AddInode(dir)
		}
	}
	if len(w.stale.Inodes) > 0 {
		w.events.Wake()
	}
	return err
}

// noticeClose reports whether an event only tells of a close. The file may be unchanged,
// so history gets no record, but the kernel's pages of it cannot be trusted.
func (w *Watcher) noticeClose(event watch.Event) bool {
	dir := w.dirs[event.Dir]
	if !event.Closed || dir == nil {
		return event.Closed
	}
	if n, err := w.tree.Lookup(tree.Name{Dir: dir, Base: event.Base}, new(unix.Stat_t)); err == nil {
		w.stale.AddInode(n)
		w.tree.Release(n, 1)
	}
	return true
}

// doubtCaches is for when events were lost.
func (w *Watcher) doubtCaches() {
	stale := &w.stale
	w.tree.Each(stale.AddInode)
	for n := range stale.Inodes {
		for _, name := range w.tree.StaleNames(n) {
			stale.AddName(name)
		}
	}
	for dir := range w.keys {
		bases, _ := w.tree.List(dir)
		for _, base := range bases {
			if name := (tree.Name{Dir: dir, Base: base}); !w.tree.Knows(name) {
				stale.AddName(name)
			}
		}
	}
}

func (w *Watcher) noticeChange(name tree.Name, event watch.Event, last bool, record func(Change) error) error {
	t := w.tree
	news := tree.Event{Name: name, Path: t.PathOf(name)}
	w.stale.AddInode(name.Dir)
	if event.Created || event.Removed {
		w.stale.AddName(name)
	}
	n, err := t.Lookup(name, new(unix.Stat_t))
	switch {
	case err == nil:
		defer t.Release(n, 1)
		w.stale.AddInode(n)
		news.Is, news.Created = n, event.Created
		if n.IsDir() {
			w.watchNew(n)
		}
	case event.IsDir:
		news.Removed = unix.S_IFDIR
	default:
		news.Removed = unix.S_IFREG
	}
	if news.Path == "" {
		return nil
	}
	w.sharing.occupied.Store(true)
	w.stale.Events = append(w.stale.Events, news)
	t.PreserveName(name) // too late for its old state, but a plan that rests on it must be made again
	return record(Change{event, news.Path, n, last})
}

// lastOfEachName says of each event whether no later one is about the same name.
func lastOfEachName(events []watch.Event) []bool {
	last, seen := make([]bool, len(events)), map[watch.Event]bool{}
	for i, event := range slices.Backward(events) {
		name := watch.Event{Dir: event.Dir, Base: event.Base}
		last[i], seen[name] = !seen[name], true
	}
	return last
}
