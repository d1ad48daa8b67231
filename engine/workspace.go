package engine

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/config"
	"parallax/engine/internal/policy"
	"parallax/engine/internal/state"
	"parallax/fusefs"
)

// A workspace is a directory whose store this user knows.
type workspace struct {
	root   *os.Root // the directory itself, whatever is mounted over it later
	top    *os.File // the same, once the store is open
	folder *cow.Folder
	known  state.Known // as of its opening

	stateDir  string // where commands look for it
	stateRoot atomic.Pointer[os.Root]

	events []audit.Event // for the audit log, once it is open
	notify func(string)  // tells the user of something that happened on the way
}

// state returns the state directory, which a daemon may have to make anew.
func (w *workspace) state() *os.Root { return w.stateRoot.Load() }

func (w *workspace) notice(format string, args ...any) { w.notify(fmt.Sprintf(format, args...)) }

// An access says how far opening a workspace may go.
type access int

const (
	useKnown access = iota
	mayCreate
	mayAdopt
)

// openWorkspace is the last use of the directory's path.
func openWorkspace(dir string, may access, notify func(string)) (*workspace, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	w := &workspace{root: root, known: state.Known{Path: dir}, notify: notify}
	err = w.open(may)
	if err == nil {
		w.top, err = root.Open(".")
	}
	if err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *workspace) open(may access) (err error) {
	here := &w.known
	if here.Workspace, err = state.Identify(w.root); err != nil {
		return err
	}
	w.folder, err = cow.OpenFolder(w.root)
	if errors.Is(err, cow.ErrNoStore) && may >= mayCreate {
		err = w.create(here)
	} else if errors.Is(err, cow.ErrNoFormat) {
		err = w.revive(may, err)
	}
	if err != nil {
		return err
	}
	if here.Store, err = state.Identify(w.folder.Root); err != nil {
		return err
	}
	if err := w.recognise(here, may); err != nil {
		return err
	}
	if w.stateDir, err = state.Dir(w.folder.ID); err != nil {
		return err
	}
	root, err := os.OpenRoot(w.stateDir)
	if err != nil {
		return err
	}
	w.stateRoot.Store(root)
	return w.undoGitClean()
}

// create gives a workspace that has lost its store the old id, so that the old
// checkpoint still speaks against the new chain.
func (w *workspace) create(here *state.Known) (err error) {
	id := state.StoreOf(here.Workspace)
	here.Replaced = id != ""
	if !here.Replaced {
		if id, err = state.NewID(); err != nil {
			return err
		}
	}
	if w.folder, err = cow.CreateFolder(w.root, id); err != nil {
		return fmt.Errorf("create the store: %w", err)
	}
	w.events = append(w.events, audit.Event{Type: eventCreated, Data: storeData{Store: id}})
	return nil
}

func (w *workspace) recognise(here *state.Known, may access) error {
	id := w.folder.ID
	known, err := state.Load(id)
	if err != nil && !errors.Is(err, state.ErrUnknown) {
		return err
	}
	ours := err == nil && (known == nil || known.Store == here.Store || here.Replaced) && !w.hasMountedTwin()
	if ours && known != nil {
		here.Replaced = here.Replaced || known.Replaced
	}
	switch {
	case may == mayAdopt && (!ours || here.Replaced):
		return w.adopt(here)
	case !ours:
		return failure(fmt.Sprintf("if you trust its history and settings, run \"parallax mount --adopt %s\"", quote(w.path())),
			"the store in %s is not one that you made there: it came with a copy or a clone, or is another user's, or parallax's state directory was deleted", w.path())
	case here.Replaced && may == mayCreate:
		w.notice(`the earlier store of this workspace was removed, and its history with it; "audit --verify" fails until you accept that with "mount --adopt"`)
	}
	if known != nil && known.Store == here.Store && known.Path == here.Path && known.Replaced == here.Replaced {
		return nil
	}
	return state.Save(id, *here)
}

// hasMountedTwin reports whether another store of this id is mounted. A snapshot of a
// filesystem has the identity of its original, and would take over its daemon's socket.
func (w *workspace) hasMountedTwin() bool {
	twin, err := fusefs.Find(func(mount fusefs.Entry) bool { return mount.Source == w.folder.ID && mount.Dir != w.path() })
	if err != nil || w.folder.Lock() != nil { // a locked store is the mounted one, seen by another way
		return false
	}
	place, err := probe(twin)
	return err == nil && place.State == Mounted
}

// adopt gives the store a new id, so that the one it was copied from keeps its own checkpoints.
func (w *workspace) adopt(here *state.Known) error {
	if err := w.lock(false); err != nil {
		return err
	}
	if former := state.StoreOf(here.Workspace); former != "" {
		if err := state.Disown(former); err != nil {
			return err
		}
	}
	id, err := state.NewID()
	if err != nil {
		return err
	}
	w.events = append(w.events, audit.Event{Type: eventAdopted, Data: storeData{Store: id, Former: w.folder.ID}})
	if err := w.folder.SetID(id); err != nil {
		return err
	}
	here.Replaced = false
	return state.Save(id, *here)
}

// undoGitClean leaves a file that is missing on its own: that is for verification to report.
func (w *workspace) undoGitClean() error {
	if !w.folder.Swept() {
		return nil
	}
	_, err := w.folder.PutBack(audit.FileName, config.FileName, policy.FileName)
	return err
}

func (w *workspace) auditPlace() audit.Place {
	return audit.Place{Store: w.folder.Root, State: w.state(), Origin: w.folder.ID}
}

func (w *workspace) close() (err error) {
	if w.state() != nil {
		err = w.state().Close()
	}
	if w.folder != nil {
		err = errors.Join(err, w.folder.Close())
	}
	if w.top != nil {
		err = errors.Join(err, w.top.Close())
	}
	return errors.Join(err, w.root.Close())
}
