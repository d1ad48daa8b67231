package capture

import (
	"log/slog"

	"parallax/cow/internal/beneath"
	"parallax/cow/internal/index"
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
		if err := r.Exclusive(r.noticeOutside); err != nil {
			slog.Error("cannot record a change beneath the mount", "cause", err)
		}
	}
}

// NoticeOutside brings history up to date with what has been heard. The caller holds the write lock.
func (r *Recorder) NoticeOutside() error { return r.Tree.Locked(r.noticeOutside) }

func (r *Recorder) noticeOutside() error { return r.Watcher.Take(r.recordOutside) }

func (r *Recorder) recordOutside(change beneath.Change) error {
	if err := r.captures.seal(change.Inode, exactly); err != nil {
		return err
	}
	event, path := change.Event, change.Path
	cause := &Cause{Key: "outside", Command: "(a process beneath the mount)", PID: event.PID, kind: index.KindOutside}
	if r.snapshots.open[cause.Key] == nil && event.PID != 0 {
		cause.Via = r.Watcher.Describe(event.PID)
	}
	open, err := r.snapshots.of(cause)
	if err != nil {
		return err
	}
	if open.paths == nil {
		open.paths = map[string]outsidePath{}
		r.Watcher.Began(open.id)
	}
	for _, flags := range stepsOf(event, change.Inode != nil, change.Last, r.saving) {
		if event.IsDir {
			flags |= journal.Folder
		}
		if err := r.recordPath(open, path, flags); err != nil {
			return err
		}
	}
	r.saving = event.MovedOut && open.paths[path].made
	return nil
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
