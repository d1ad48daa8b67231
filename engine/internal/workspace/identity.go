package workspace

import (
	"errors"
	"fmt"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/event"
	"parallax/engine/internal/locate"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/state"
	"parallax/fusefs"
)

// openFolder opens or makes the store's folder, and refuses one that this user does not know.
func (d *Dir) openFolder() (err error) {
	if d.known.Workspace, err = state.Identify(d.root); err != nil {
		return err
	}
	d.Folder, err = cow.OpenFolder(d.root)
	if errors.Is(err, cow.ErrNoStore) && d.mode.mends() {
		err = d.create()
	} else if errors.Is(err, cow.ErrNoFormat) {
		err = d.revive(err)
	}
	if err != nil {
		return err
	}
	if d.known.Store, err = state.Identify(d.Folder.Root); err != nil {
		return err
	}
	if d.Origin, err = d.Folder.Origin(); err != nil {
		return err
	} else if d.Origin != nil {
		d.known.Origin, d.known.Branch = d.Origin.Store, d.Origin.Name
	}
	if err := d.recognise(); err != nil {
		return err
	}
	return d.UndoGitClean()
}

// create gives a workspace that has lost its store the old id, so that the old
// checkpoint still speaks against the new chain.
func (d *Dir) create() (err error) {
	id := state.StoreOf(d.known.Workspace)
	d.known.Replaced = id != ""
	if !d.known.Replaced {
		if id, err = state.NewID(); err != nil {
			return err
		}
	}
	if d.Folder, err = cow.CreateFolder(d.root, id); err != nil {
		return fmt.Errorf("create the store: %w", err)
	}
	d.pending = append(d.pending, event.Created(id))
	d.IsNew = true
	return nil
}

// revive opens a store without a format file, if it is the directory that this user made here.
func (d *Dir) revive(foreign error) error {
	id := state.StoreOf(d.known.Workspace)
	if id == "" || !d.isStoreOf(id) {
		return foreign
	} else if !d.mode.mends() {
		return apierror.Failure(fmt.Sprintf(`"parallax mount %s" goes on with what is left`, proc.Quote(d.Path())),
			"history is gone, or some of it: %s/chronicle was removed, or its format file", cow.FolderName)
	}
	folder, err := cow.ReviveFolder(d.root, id)
	if err != nil {
		return err
	}
	d.Folder, d.known.Replaced = folder, !folder.Has(audit.FileName)
	d.pending = append(d.pending, event.StoreRepaired("chronicle/format"))
	return nil
}

func (d *Dir) isStoreOf(id string) bool {
	known, _ := state.Load(id)
	folder, err := d.root.OpenRoot(cow.FolderName)
	if err != nil {
		return false
	}
	defer folder.Close()
	identity, err := state.Identify(folder)
	return err == nil && known != nil && known.Store == identity
}

func (d *Dir) recognise() error {
	id := d.Folder.ID
	known, err := state.Load(id)
	if err != nil && !errors.Is(err, state.ErrUnknown) {
		return err
	}
	ours := err == nil && (known == nil || known.Store == d.known.Store || d.known.Replaced) && !d.hasMountedTwin()
	if ours && known != nil {
		d.known.Replaced = d.known.Replaced || known.Replaced
	}
	switch {
	case d.mode == ForAdoption && (!ours || d.known.Replaced):
		return d.adopt()
	case !ours:
		return apierror.Failure(fmt.Sprintf("if you trust its history and settings, run \"parallax mount --adopt %s\"", proc.Quote(d.Path())),
			"the store in %s is not one that you made there: it came with a copy or a clone, or is another user's, or parallax's state directory was deleted", d.Path())
	case d.known.Replaced && d.mode == ForMount:
		d.Notice(`the earlier store of this workspace was removed, and its history with it; "audit --verify" fails until you accept that with "mount --adopt"`)
	}
	if known != nil && known.Store == d.known.Store && known.Workspace == d.known.Workspace && known.Path == d.known.Path &&
		known.Replaced == d.known.Replaced && known.Origin == d.known.Origin {
		return nil
	}
	return state.Save(id, d.known)
}

// hasMountedTwin reports whether another store of this id is mounted. A snapshot of a
// filesystem has the identity of its original, and would take over its daemon's socket.
func (d *Dir) hasMountedTwin() bool {
	twin, err := fusefs.Find(func(mount fusefs.Entry) bool { return mount.Source == d.Folder.ID && mount.Dir != d.Path() })
	if err != nil || d.Folder.Lock() != nil { // a locked store is the mounted one, seen by another way
		return false
	}
	place, err := locate.Probe(twin)
	return err == nil && place.State == locate.Mounted
}

// adopt gives the store a new id, so that the one it was copied from keeps its own checkpoints.
func (d *Dir) adopt() error {
	if err := d.lock(); err != nil {
		return err
	}
	if former := state.StoreOf(d.known.Workspace); former != "" {
		if err := state.Disown(former); err != nil {
			return err
		}
	}
	id, err := state.NewID()
	if err != nil {
		return err
	}
	d.pending = append(d.pending, event.Adopted(id, d.Folder.ID))
	earlier := d.Folder.ID
	original, found := locate.Recall(earlier)
	if err := d.Folder.SetID(id); err != nil {
		return err
	}
	if !found || original.Lost != nil { // or this is a copy, and the branches stay with the original
		if err := cow.InheritBranches(d.Folder, earlier); err != nil {
			d.Notice("not all of its branches came with it: %v", err)
		}
	}
	d.known.Replaced = false
	return state.Save(id, d.known)
}
