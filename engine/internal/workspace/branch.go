package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/engine/internal/state"
)

// openBranch opens the way to the files of a branch.
func (d *Dir) openBranch() (err error) {
	if d.Origin == nil {
		return nil
	}
	if d.mode != ForCommand {
		if err := d.moveStrays(); err != nil {
			return fmt.Errorf("move away what was written to the branch while it was not mounted: %w", err)
		}
	}
	d.base = &remoteBase{origin: *d.Origin}
	d.Branch, err = cow.OpenBranchFiles(d.Folder, d.base)
	return err
}

// moveStrays takes away what lies beside a branch's store. It is no part of the branch, and the mount would hide it.
func (d *Dir) moveStrays() error {
	entries, err := fs.ReadDir(d.root.FS(), ".")
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == cow.FolderName })
	if err != nil || len(entries) == 0 {
		return err
	}
	aside, err := os.MkdirTemp(filepath.Dir(d.Path()), "found-")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := unix.Renameat(int(d.Top.Fd()), entry.Name(), unix.AT_FDCWD, filepath.Join(aside, entry.Name())); err != nil {
			return err
		}
	}
	d.Notice("files were written to branch %s while it was not mounted; they are no part of it, and are now in %s", d.Origin.Name, aside)
	return nil
}

func (d *Dir) closeBranch() error {
	if d.Branch == nil {
		return nil
	}
	d.base.hangUp(nil)
	return d.Branch.Top.Close()
}

// Base returns what a branch stands on, or nil.
func (d *Dir) Base() cow.Base {
	if d.base == nil {
		return nil
	}
	return d.base
}

// MakeBranch makes the store of a branch in an empty directory, with this workspace's settings and policy.
func (w *Workspace) MakeBranch(path string, origin cow.Origin) error {
	if err := w.Settings.beginSharing(); err != nil {
		return err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	branch, err := open(root, ForMount, func(string) {})
	if err != nil {
		return err
	}
	return errors.Join(branch.becomeBranch(origin, w.Dir.Top), branch.Close())
}

func (w *Workspace) becomeBranch(origin cow.Origin, top *os.File) error {
	d := w.Dir
	if err := d.Folder.BecomeBranch(origin, top); err != nil {
		return err
	}
	d.Origin, d.known.Origin, d.known.Branch = &origin, origin.Store, origin.Name
	if err := errors.Join(state.Save(d.Folder.ID, d.known), w.Settings.inherit()); err != nil {
		return err
	}
	if err := w.Log.open(); err != nil {
		return err
	}
	return w.Log.Record(d.pending...)
}
