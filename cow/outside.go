package cow

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/tree"
	"parallax/cow/internal/watch"
)

// A rest lets events gather, most of which are our own. The kernel's caches may be stale
// for that long, so it grows only while our own changes keep coming, and no others.
const (
	shortestRest, longestRest = time.Millisecond, 100 * time.Millisecond
	alertFor                  = 2 * time.Second // after a change by another
)

// A Watch says what to do about changes that do not pass the door.
type Watch struct {
	// Everywhere says whether to watch all directories, and not only those that have been looked into.
	Everywhere func() bool
	// Describe gives the command line of a process.
	Describe func(pid int) string
	// Invalidate, and later Changed, are called with no lock held. If a snapshot began
	// with these changes, began is its id.
	Invalidate func(Stale)
	Changed    func(events []Event, began uint64)
}

// outside is the state of a Watch, guarded by mu.
type outside struct {
	Watch
	watcher *watch.Watcher
	dirs    map[watch.Key]*Inode // each with a reference
	keys    map[*Inode]watch.Key // empty for one that cannot be watched
	failure error
	whole   bool // all directories are watched
	lossy   bool // the kernel has left out events
	saving  bool // the last event moved away a new file, as editors do to save

	stale    Stale
	untold   []Event
	news     signal
	began    uint64
	unlisted []*Inode // new directories that may have others in them, each with a reference
}

// Watch marks in history what other processes do to the files directly, until Close.
func (s *Store) Watch(w Watch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := &s.outside
	s.occupied.Store(true) // until it is known not to be
	o.watcher, o.failure = watch.New()
	if o.failure != nil {
		return
	}
	o.Watch, o.dirs, o.keys, o.stale = w, map[watch.Key]*Inode{}, map[*Inode]watch.Key{}, newStale()
	s.closers = append(s.closers, o.watcher)
	s.watch(s.tree.Root)
	o.news = newSignal()
	s.running.Go(s.keepWatch)
	s.running.Go(s.keepTelling)
}

// Unwatched says why a change that does not pass the door may go unnoticed, if it may.
func (s *Store) Unwatched() error { return s.locked(func() error { return s.outside.failure }) }

// watch comes before anything is learnt about the names in dir.
func (s *Store) watch(dir *Inode) {
	o := &s.outside
	if _, known := o.keys[dir]; known || o.watcher == nil || s.tree.Top(dir) != s.tree.Root {
		return
	}
	var key watch.Key
	err := s.tree.With(dir, tree.Locate, func(f *tree.File) (err error) {
		key, err = o.watcher.Add(f.FD)
		return err
	})
	switch {
	case tree.IsGone(err) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENOTDIR):
		return
	case err != nil:
		o.failure = err
	default:
		o.dirs[key] = dir
	}
	o.keys[dir] = key
	s.tree.Retain(dir)
}

// watchNew is for a directory that someone beneath the mount may have made, or moved in.
func (s *Store) watchNew(dir *Inode) {
	o := &s.outside
	if _, known := o.keys[dir]; !known && o.whole {
		s.tree.Retain(dir)
		o.unlisted = append(o.unlisted, dir)
	}
	s.watch(dir)
}

func (s *Store) unwatch(dir *Inode) {
	if key, known := s.outside.keys[dir]; known {
		delete(s.outside.keys, dir)
		delete(s.outside.dirs, key)
		s.tree.Release(dir, 1)
	}
}

// watchBelow holds mu for one directory at a time. It takes over a reference to dir.
func (s *Store) watchBelow(dir *Inode) {
	var below []*Inode
	_ = s.locked(func() error { // what cannot be listed cannot be watched
		defer s.tree.Release(dir, 1)
		if s.stopping() {
			return nil
		}
		s.watch(dir)
		return s.tree.ReadDir(dir, 0, func(e Dirent) bool {
			if e.Type == unix.S_IFDIR || e.Type == 0 {
				if n, err := s.tree.Lookup(Name{Dir: dir, Base: e.Name}, new(unix.Stat_t)); err == nil {
					below = append(below, n)
				}
			}
			return true
		})
	})
	for _, n := range below {
		s.watchBelow(n)
	}
}

func (s *Store) keepWatch() {
	o := &s.outside
	s.occupied.Store(o.Everywhere())
	if s.Occupied() {
		s.mu.Lock()
		o.whole = true
		s.tree.Retain(s.tree.Root)
		s.mu.Unlock()
		s.running.Go(func() { s.watchBelow(s.tree.Root) })
	}
	var heard time.Time
	for rest := time.Duration(0); s.rest(rest); {
		began := time.Now()
		o.watcher.Wait()
		paused := time.Since(began) > longestRest/10
		if s.followOutside() {
			heard = time.Now()
		}
		rest = min(max(2*rest, shortestRest), longestRest)
		if paused || time.Since(heard) < alertFor {
			rest = shortestRest
		}
	}
}

// followOutside reports whether another process has changed anything.
func (s *Store) followOutside() bool {
	o := &s.outside
	if o.watcher.Pending() {
		if err := s.exclusively(s.noticeOutside); err != nil {
			slog.Error("cannot record a change beneath the mount", "cause", err)
		}
	}
	s.mu.Lock()
	stale, unlisted := o.stale, o.unlisted
	o.stale, o.unlisted = newStale(), nil
	s.mu.Unlock()
	for _, dir := range unlisted {
		s.running.Go(func() { s.watchBelow(dir) })
	}
	if len(stale.Inodes) == 0 {
		return false
	}
	o.Invalidate(stale)
	s.mu.Lock()
	o.untold = append(o.untold, stale.Events...)
	s.mu.Unlock()
	o.news.raise()
	return true
}

// keepTelling has a pace of its own: telling is slow, and must not keep caches stale.
func (s *Store) keepTelling() {
	const period = 100 * time.Millisecond
	o := &s.outside
	for open := s.awaits(o.news); open; open = s.rest(period) && s.awaits(o.news) {
		s.mu.Lock()
		events, began := o.untold, o.began
		if len(events) > 0 {
			o.untold, o.began = nil, 0
		}
		s.mu.Unlock()
		if len(events) > 0 {
			o.Changed(distinct(events), began)
		}
	}
}

// distinct keeps the last of equal events.
func distinct(events []Event) (kept []Event) {
	last := map[Event]int{}
	for i, event := range events {
		last[event] = i
	}
	for i, event := range events {
		if last[event] == i {
			kept = append(kept, event)
		}
	}
	return kept
}

// noticeOutside brings history up to date with what has been heard. The door is held.
func (s *Store) noticeOutside() (err error) {
	o := &s.outside
	if o.watcher == nil {
		return nil
	}
	events, overflow := o.watcher.Take()
	if overflow {
		o.lossy = true
		s.doubtCaches()
	}
	events = slices.DeleteFunc(events, s.noticeClose)
	last := lastOfEachName(events)
	for i, event := range events {
		dir := o.dirs[event.Dir]
		switch name := (Name{Dir: dir, Base: event.Base}); {
		case dir == nil || s.tree.Hidden(name):
		case event.Base != ".":
			if failure := s.noticeChange(name, event, last[i]); err == nil {
				err = failure
			}
		case event.Removed:
			s.unwatch(dir)
		default:
			o.stale.addInode(dir)
		}
	}
	if len(o.stale.Inodes) > 0 {
		o.watcher.Wake()
	}
	return err
}

// noticeClose reports whether an event only tells of a close. The file may be unchanged,
// so history gets no mark, but the kernel's pages of it cannot be trusted.
func (s *Store) noticeClose(event watch.Event) bool {
	dir := s.outside.dirs[event.Dir]
	if !event.Closed || dir == nil {
		return event.Closed
	}
	if n, err := s.tree.Lookup(Name{Dir: dir, Base: event.Base}, new(unix.Stat_t)); err == nil {
		s.outside.stale.addInode(n)
		s.tree.Release(n, 1)
	}
	return true
}

// doubtCaches is for when events were lost.
func (s *Store) doubtCaches() {
	stale := &s.outside.stale
	s.tree.Each(stale.addInode)
	for n := range stale.Inodes {
		for _, name := range s.tree.StaleNames(n) {
			stale.addName(name)
		}
	}
	for dir := range s.outside.keys {
		bases, _ := s.tree.List(dir)
		for _, base := range bases {
			if name := (Name{Dir: dir, Base: base}); !s.tree.Knows(name) {
				stale.addName(name)
			}
		}
	}
}

func (s *Store) noticeChange(name Name, event watch.Event, last bool) error {
	o, t := &s.outside, s.tree
	echo := Event{Name: name, Path: t.PathOf(name)}
	o.stale.addInode(name.Dir)
	if event.Created || event.Removed {
		o.stale.addName(name)
	}
	n, err := t.Lookup(name, new(unix.Stat_t))
	switch {
	case err == nil:
		defer t.Release(n, 1)
		o.stale.addInode(n)
		echo.Is, echo.Created = n, event.Created
		if n.IsDir() {
			s.watchNew(n)
		}
	case event.IsDir:
		echo.Removed = unix.S_IFDIR
	default:
		echo.Removed = unix.S_IFREG
	}
	if echo.Path == "" {
		return nil
	}
	s.occupied.Store(true)
	o.stale.Events = append(o.stale.Events, echo)
	if err := s.seal(n, exactly); err != nil {
		return err
	}
	return s.recordOutside(echo.Path, event, n, last)
}
