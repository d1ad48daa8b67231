package engine

import (
	"errors"
	"log/slog"
	"path/filepath"

	"parallax/engine/internal/mount"
	"parallax/engine/internal/resume"
	"parallax/engine/internal/state"
	"parallax/engine/internal/workspace"
)

type (
	// A Start runs a daemon with Options.Resume set to id, and returns once that serves or has failed.
	Start = resume.Start
	// A Resumed tells of one attempt to mount a workspace again.
	Resumed = resume.Outcome
)

// Resume mounts again each workspace that the user has mounted and not unmounted.
func Resume(start Start) []Resumed { return resume.All(start) }

// Revive is the work of Options.Reviver.
func Revive(id string, start Start, notice func(string)) error {
	return resume.Revive(id, start, notice)
}

// HoldResuming keeps Resume and Revive waiting while the user mounts.
func HoldResuming() (release func()) { return resume.Hold() }

// CameBack reports whether place has a live mount with these options, which Resume or Revive has made.
func CameBack(place Place, allowOther bool) bool {
	record := state.LoadResume(place.Store())
	return place.State == Mounted && record != nil && record.Automatic && record.AllowOther == allowOther
}

// open opens the workspace of a daemon, with the keeper of its mount. It completes the options.
func open(options *Options) (*workspace.Workspace, *resume.Keeper, error) {
	openFor := openForUser
	if options.Resume != "" {
		openFor = openToResume
	}
	w, record, err := openFor(options)
	if err != nil {
		return nil, nil, err
	}
	keeper, relog := resume.NewKeeper(w, record), options.Relog
	folders, listed := state.Folders.Read(w.State.Path())
	options.Relog = func(logPath string) {
		relog(logPath)
		if listed {
			restoreFolders(filepath.Dir(logPath), folders)
		}
		keeper.Restore(filepath.Dir(logPath))
	}
	return w, keeper, nil
}

// restoreFolders is for a state directory that has been made anew. Without the list, a session
// in one folder could write to all.
func restoreFolders(stateDir string, folders []string) {
	if err := state.Folders.Add(stateDir, folders...); err != nil {
		slog.Error("cannot note which folders were mounted, so a session can write to the whole workspace", "cause", err)
	}
}

func openForUser(options *Options) (w *workspace.Workspace, record *state.Resume, err error) {
	dir, err := mount.Prepare(options.Dir, options.Notice)
	if err != nil {
		return nil, nil, err
	}
	mode := workspace.ForMount
	if options.Adopt {
		mode = workspace.ForAdoption
	}
	if options.Lasting {
		record = &state.Resume{AllowOther: options.AllowOther}
	}
	w, err = workspace.Open(dir, mode, options.Notice)
	if err != nil {
		return nil, nil, err
	}
	if err := options.Record(w.State.Path(), w.Dir.IsNew || options.Adopt); err != nil {
		return nil, nil, errors.Join(err, w.Close())
	}
	return w, record, nil
}

func openToResume(options *Options) (*workspace.Workspace, *state.Resume, error) {
	record := state.LoadResume(options.Resume)
	if record == nil {
		return nil, nil, errors.New("it has just been unmounted")
	}
	record.Automatic, record.Problem, options.AllowOther = true, "", record.AllowOther
	w, err := resume.Open(options.Dir, options.Resume, options.Notice)
	return w, record, err
}
