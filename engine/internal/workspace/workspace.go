// Package workspace owns what is open of one workspace: its directory, the state directory,
// the audit log, the settings and the store. It knows nothing of mounts or of sessions, and
// serves a daemon as well as a command that works on an unmounted workspace.
package workspace

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/state"
)

// A Mode says who opens a workspace, and so how far opening may go.
type Mode int

// The modes.
const (
	ForCommand  Mode = iota // only a store that this user knows
	ForMount                // also make a store, or go on with what is left of one
	ForAdoption             // also accept a store that came from elsewhere
	forResume               // a mount that goes no further than a command would
)

// mends reports whether the user has asked for a mount, and so accepts what is missing of the store.
func (m Mode) mends() bool { return m == ForMount || m == ForAdoption }

// A Workspace is a directory whose store this user knows. It is safe for concurrent use.
type Workspace struct {
	Dir      *Dir
	State    *State
	Endpoint *Endpoint
	Log      *Log
	Settings *Settings

	// Reading the audit log needs no lock on the store, so history is opened when first needed.
	opening      sync.Once
	openErr      error
	store        *cow.Store
	lossRecorded atomic.Bool // of a part of the store

	closing context.Context
	drain   context.CancelFunc
	inUse   sync.RWMutex // held shared by Use
}

// Open is the last use of the directory's path. The workspace calls notify with what the user should know.
func Open(path string, mode Mode, notify func(string)) (*Workspace, error) {
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	return open(root, mode, notify)
}

// Resume is Open for a mount that nobody attends. It takes over root, which must hold the store id.
func Resume(root *os.Root, id string, notify func(string)) (*Workspace, error) {
	w, err := open(root, forResume, notify)
	if err != nil {
		return nil, err
	}
	if w.Dir.Folder.ID != id {
		return nil, errors.Join(errors.New("it has another store than the one that was mounted there"), w.Close())
	}
	return w, nil
}

// SavePath notes where the workspace is now, if a parent has been renamed.
func (w *Workspace) SavePath() error {
	known := w.Dir.known
	known.Path = w.Dir.Path()
	if known.Path == w.Dir.known.Path {
		return nil
	}
	return state.SaveIn(w.State.Path(), known)
}

func open(root *os.Root, mode Mode, notify func(string)) (*Workspace, error) {
	dir, err := openDir(root, mode, notify)
	if err != nil {
		return nil, err
	}
	stateDir, err := openState(dir.Folder.ID)
	if err != nil {
		return nil, errors.Join(err, dir.close())
	}
	w := &Workspace{Dir: dir, State: stateDir, Endpoint: &Endpoint{dir: dir, state: stateDir}}
	w.Log = &Log{dir: dir, state: stateDir, endpoint: w.Endpoint}
	w.Settings = &Settings{dir: dir, state: stateDir, log: w.Log, changed: make(chan struct{})}
	w.closing, w.drain = context.WithCancel(context.Background())
	return w, nil
}

// Use runs work, unless the workspace is closing. Work must not wait for a client, as Drain waits for it.
func (w *Workspace) Use(work func() error) error {
	w.inUse.RLock()
	defer w.inUse.RUnlock()
	if w.closing.Err() != nil {
		return apierror.ErrStopping
	}
	return work()
}

// UseHistory is Use, for work on the store.
func (w *Workspace) UseHistory(work func(*cow.Store) error) error {
	return w.Use(func() error {
		store, err := w.History()
		if err != nil {
			return err
		}
		if err := store.CatchUp(); err != nil {
			return err
		}
		return work(store)
	})
}

// Closing returns a context that ends when Drain is called.
func (w *Workspace) Closing() context.Context { return w.closing }

// UntilClosing is for work that may wait for long, and must not hold up an unmount.
func (w *Workspace) UntilClosing(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(w.closing, cancel)
	return ctx, func() { stop(); cancel() }
}

// Drain makes Use fail from now on, and returns once the workspace is no longer in use.
func (w *Workspace) Drain() {
	w.drain()
	w.inUse.Lock()
	defer w.inUse.Unlock()
}

// Close records the last events after the snapshots that were still open.
func (w *Workspace) Close(last ...audit.Event) (err error) {
	if w.store != nil {
		err = w.closeStore()
	}
	return errors.Join(err, w.Log.close(last...), w.State.Root().Close(), w.Dir.close())
}

// ReloadSettings reads the files again and puts them in force. History must be open.
func (w *Workspace) ReloadSettings() error {
	if err := w.CheckStore(); err != nil { // rm may still be at work, and nothing must be put back in its way
		return err
	}
	return w.Settings.reload(w.store)
}

// UpdateSettings lets change write the files. It does not open history, which an invalid file would prevent.
func (w *Workspace) UpdateSettings(change func(Files) error) error {
	if err := w.CheckStore(); err != nil {
		return err
	}
	return w.Settings.update(change)
}
