package capture

import (
	"parallax/cow/internal/beneath"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/watch"
)

// outsidePath is what an open snapshot has recorded of a path that was changed beneath the mount.
type outsidePath struct {
	epoch      uint64
	made, gone bool
}

// stepsOf gives the flags of the records for an event. The kernel merges the events of
// one process, and so loses their order. What is there now has the last word.
func stepsOf(event watch.Event, there, last, saving bool) []journal.Flags {
	arrival := journal.Appeared | journal.Fresh
	if event.MovedIn && !event.IsDir {
		arrival = journal.Appeared
	}
	var steps []journal.Flags
	switch {
	case event.Created && event.Removed && there:
		steps = []journal.Flags{journal.Vanished, arrival}
	case event.Created && event.Removed:
		steps = []journal.Flags{arrival, journal.Vanished}
	case event.MovedIn && saving && !event.IsDir:
		steps = []journal.Flags{0}
	case event.Created:
		steps = []journal.Flags{arrival}
	case event.Removed:
		steps = []journal.Flags{journal.Vanished}
	default:
		steps = []journal.Flags{0}
	}
	if last && there && steps[len(steps)-1] == journal.Vanished {
		steps = append(steps, arrival)
	}
	return steps
}

// A Baseline has the pre-images of changes that did not pass the mount. All but Behind are
// called with the write lock, and without the tree's.
type Baseline interface {
	// Behind reports whether it has yet to look for what changed while nobody was watching.
	Behind() bool
	// Record gives changes their records, and looks at all files if some were missed.
	Record(changes []beneath.Change, missed bool)
	// BeforeSnapshot comes before one begins.
	BeforeSnapshot()
}

// Watch records in history what other processes do to the files directly, until the tasks stop.
func (r *Recorder) Watch(w beneath.Watch) {
	_ = r.Tree.Locked(func() error { // a closed store has nothing to watch
		if r.Watcher.Start(w) {
			r.Tasks.Go(r.followOutside)
		}
		return nil
	})
}

func (r *Recorder) followOutside() {
	for range r.Watcher.Bursts {
		_ = r.Paused(r.NoticeHeard) // only a closed store fails
	}
}

// NoticeOutside brings history up to date with the workspace. The caller holds the write lock.
func (r *Recorder) NoticeOutside() error {
	return r.Tree.Locked(func() error {
		r.notice(r.Watcher.Deaf())
		return nil
	})
}

// NoticeHeard is NoticeOutside, but does not make up for directories that cannot be watched.
func (r *Recorder) NoticeHeard() error {
	return r.Tree.Locked(func() error {
		r.notice(false)
		return nil
	})
}

// notice lets go of the tree's lock meanwhile.
func (r *Recorder) notice(everywhere bool) {
	changes, missed := r.Watcher.Take()
	missed = missed || everywhere
	if r.Baseline == nil || len(changes) == 0 && !missed && !r.Baseline.Behind() {
		return
	}
	_ = r.Tree.Unlocked(func() error {
		r.Baseline.Record(changes, missed)
		return nil
	})
}

// noticeBefore keeps records in the order of their changes, whichever way those came.
func (r *Recorder) noticeBefore(cause *Cause) {
	if r.Baseline == nil || !r.Sharing.Occupied() && !r.Baseline.Behind() {
		return
	}
	begins := !r.snapshots.continues(cause)
	r.notice(begins && r.Watcher.Deaf())
	if begins {
		r.beforeSnapshot()
	}
}

func (r *Recorder) beforeSnapshot() {
	_ = r.Tree.Unlocked(func() error {
		r.Baseline.BeforeSnapshot()
		return nil
	})
}

// CatchUp is for a reader of the index, who is then to find all that has happened so far.
func (r *Recorder) CatchUp() error {
	if !r.Baseline.Behind() && !r.Sharing.Occupied() {
		return nil
	}
	return r.Exclusive(func() error {
		r.notice(r.Watcher.Deaf())
		if o := r.snapshots.open[anonymous.Key]; o != nil {
			o.seen = true
		}
		return nil
	})
}

// Uncaptured records only that a change happened, for want of its pre-image.
func (l *Late) Uncaptured(change beneath.Change, flags journal.Flags) error {
	r := l.rec
	return r.Tree.Locked(func() error {
		for _, n := range r.Tree.WithNumber(change.Ino) {
			if err := r.captures.seal(n, exactly); err != nil {
				return err
			}
		}
		open, err := l.join()
		if err != nil {
			return err
		}
		if change.IsDir {
			flags |= journal.Folder
		}
		for _, step := range stepsOf(change.Event, change.Ino != 0, change.Last, r.saving) {
			if err := r.recordPath(open, change.Path, step|flags); err != nil {
				return err
			}
		}
		r.saving = change.MovedOut && open.paths[change.Path].made
		return nil
	})
}

// recordPath leaves out a write that says nothing new. Going back to any later snapshot
// must come by a record, so each epoch has its own.
func (r *Recorder) recordPath(open *openSnapshot, path string, flags journal.Flags) error {
	had, known := open.paths[path]
	now := outsidePath{r.captures.epoch, had.made || !known && flags&journal.Appeared != 0, flags&journal.Vanished != 0}
	if known && now == had {
		return nil
	}
	err := r.Log.Append(&journal.Record{Kind: journal.Outside, Snapshot: open.id, Flags: flags, Path: path})
	if err == nil {
		open.paths[path] = now
	}
	return err
}
