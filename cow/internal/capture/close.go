package capture

import (
	"log/slog"
	"time"

	"parallax/cow/internal/folder"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/roster"
)

// rosterTime is how long a closing may spend on listing names.
const rosterTime = 2 * time.Second

// Written reports whether this process has written to the journal.
func (r *Recorder) Written() (began bool) {
	_ = r.Tree.Locked(func() error { // a closed store has nothing more to write
		began = r.Log.began
		return nil
	})
	return began
}

// Close refuses all further calls. If it is orderly, the journal says so; otherwise the next start recovers.
func (r *Recorder) Close(orderly bool) error {
	return r.Paused(func() error {
		defer r.Tree.Close()
		return r.Tree.Locked(func() error {
			if !orderly || !r.Log.began {
				return nil
			}
			return r.recordClosing()
		})
	})
}

// recordClosing also writes down the names that it leaves unwatched.
func (r *Recorder) recordClosing() error {
	// Without the sync, a power cut could leave Closed and lose what is before it.
	if err := r.Sync(); err != nil {
		return err
	}
	names := roster.Take(r.Folder.Workspace, folder.Name, time.Now().Add(rosterTime))
	closed := r.Log.Anchor(journal.Closed, time.Now())
	if err := r.Log.Append(closed); err != nil {
		return err
	}
	if r.Reserve.Admit(true) != nil { // the last of the room is for getting out of a full disk
		return nil //nolint:nilerr // history is whole without the names
	}
	if err := names.Save(r.Folder.Root, folder.RosterDir, closed.Time); err != nil {
		slog.Info("a file that is deleted before the next mount will be known only by its folder", "cause", err)
	}
	return nil
}
