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
	Path   string
	Ino    uint64 // of what is there now, or 0
	Last   bool   // no later event is about the same name
	Author Author
}

// Notable reports whether c is worth a record even where nothing is known of the path. A close is
// not, nor is a change to the attributes of a directory, whose record would cast doubt on all in it.
func (c *Change) Notable() bool { return !c.Closed && c.Base != "." }

// Began says that a snapshot has begun with the changes that are being taken.
func (w *Watcher) Began(id uint64) { w.began = id }

// Take returns the changes that have been heard, and whether the kernel has left some out.
// It needs the tree's lock.
func (w *Watcher) Take() (changes []Change, missed bool) {
	if w.events == nil {
		return nil, false
	}
	events, missed := w.events.Take()
	if missed {
		w.lossy = true
		w.doubtCaches()
	}
	last := lastOfEachName(events)
	for i, event := range events {
		change, dir := Change{Event: event, Last: last[i]}, w.dirs[event.Dir]
		switch name := (tree.Name{Dir: dir, Base: event.Base}); {
		case dir == nil || w.tree.Hidden(name):
		case event.Closed:
			change.Path, change.Ino = w.noticeClose(name)
		case event.Base != ".":
			change.Path, change.Ino = w.noticeChange(name, event)
		case event.Removed:
			w.Remove(dir)
		default:
			w.stale.AddInode(dir)
			change.Path = w.tree.Path(dir) // its parent does not tell of its attributes
		}
		if change.Path != "" {
			change.Author = w.authors.of(event.PID)
			changes = append(changes, change)
		}
	}
	if len(w.stale.Inodes) > 0 {
		w.events.Wake()
	}
	return changes, missed
}

// noticeClose is for an event that only tells of a close. The file may be unchanged, but the
// kernel's pages of it cannot be trusted.
func (w *Watcher) noticeClose(name tree.Name) (path string, ino uint64) {
	n, err := w.tree.Lookup(name, new(unix.Stat_t))
	if err != nil {
		return "", 0
	}
	defer w.tree.Release(n, 1)
	w.stale.AddInode(n)
	_, ino = n.Identity()
	return w.tree.PathOf(name), ino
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

func (w *Watcher) noticeChange(name tree.Name, event watch.Event) (path string, ino uint64) {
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
		_, ino = n.Identity()
		if n.IsDir() {
			w.Add(n)
		}
	case event.IsDir:
		news.Removed = unix.S_IFDIR
	default:
		news.Removed = unix.S_IFREG
	}
	if news.Path == "" {
		return "", 0
	}
	w.sharing.occupied.Store(true)
	w.stale.Events = append(w.stale.Events, news)
	t.PreserveName(name) // too late for its old state, but a plan that rests on it must be made again
	return news.Path, ino
}

// lastOfEachName says of each event whether no later one is about the same name.
func lastOfEachName(events []watch.Event) []bool {
	last, seen := make([]bool, len(events)), map[watch.Event]bool{}
	for i, event := range slices.Backward(events) {
		name := watch.Event{Dir: event.Dir, Base: event.Base}
		last[i], seen[name] = !seen[name], seen[name] || !event.Closed
	}
	return last
}
