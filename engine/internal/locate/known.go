package locate

import (
	"os"
	"slices"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/state"
	"parallax/fusefs"
	"parallax/ipc"
)

// A Known is a workspace that the user's state has a store of.
type Known struct {
	ID    string
	Dir   string
	Mount *fusefs.Entry // live or dead; nil if there is none
	Lost  error         // why Dir is no longer that workspace

	// For a branch, Origin is the store that it was made from, and Branch its name there.
	Origin, Branch string
}

// Recall finds the workspace of a store, and reports whether the store has one. It calls no daemon.
func Recall(id string) (k Known, found bool) {
	saved, _ := state.Load(id)
	if saved == nil || saved.Workspace == (state.Identity{}) {
		return Known{}, false
	}
	k = Known{ID: id, Dir: saved.Path, Origin: saved.Origin, Branch: saved.Branch}
	here, err := MountAt(k.Dir)
	switch {
	case err != nil:
		k.Lost = checkDir(saved)
	case here.Source == id:
		k.Mount = &here
	default:
		k.Lost = anotherProject(k.Dir)
	}
	if k.Lost == nil {
		return k, true
	}
	// A parent may have been renamed. The oldest mount is the daemon's own, and the others are bound to it.
	table, _ := fusefs.Table()
	i := slices.IndexFunc(table, func(mount fusefs.Entry) bool { return mount.Source == id && mount.Folder == "/" })
	if i >= 0 {
		k.Dir, k.Mount, k.Lost = table[i].Dir, &table[i], nil
	}
	return k, true
}

// checkDir is only a first look. Opening the store is the proof.
func checkDir(saved *state.Known) error {
	root, err := os.OpenRoot(saved.Path)
	if os.IsNotExist(err) {
		return apierror.Failure("if it was moved, mount it where it is now", "%s no longer exists", saved.Path)
	} else if err != nil {
		return err
	}
	defer root.Close()
	now, err := state.Identify(root)
	switch {
	case err != nil:
		return err
	case now.Inode != saved.Workspace.Inode || now.Born != 0 && now.Born != saved.Workspace.Born: // a mount above it hides birth times
		return anotherProject(saved.Path)
	case !hasStore(saved.Path):
		return storeRemoved(saved.Path)
	}
	return nil
}

func anotherProject(dir string) error {
	return apierror.Failure(`"parallax mount" protects the new one`, "%s is not the directory that was mounted there", dir)
}

// AllKnown recalls every store.
func AllKnown() (all []Known) {
	for _, id := range state.IDs() {
		k, found := Recall(id)
		if found {
			all = append(all, k)
		}
	}
	return all
}

// HasDaemon reports whether a process listens for a store. It may be stuck, or have its
// mount in another namespace.
func HasDaemon(id string) bool {
	dir, err := state.Dir(id)
	return err == nil && ipc.Listens(dir)
}

// Store returns the id of the store of a live or dead mount.
func (p Place) Store() string { return p.mount.Source }
