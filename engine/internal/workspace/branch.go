package workspace

import (
	"errors"
	"io/fs"
	"os"

	"parallax/cow"
	"parallax/engine/internal/config"
	"parallax/engine/internal/policy"
)

// openBranch finds out whether the store is that of a branch, and if so opens the way to its files.
func (d *Dir) openBranch() (err error) {
	if d.Origin, err = d.Folder.Origin(); d.Origin == nil {
		return err
	}
	d.base = &remoteBase{origin: *d.Origin}
	d.Branch, err = cow.OpenBranchFiles(d.Folder, d.base)
	return err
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
	top, err := w.Dir.Top.Stat()
	if err != nil {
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
	err = branch.Dir.Folder.BecomeBranch(origin, top.Mode().Perm())
	for _, name := range []string{config.FileName, policy.FileName} {
		if text, failure := w.Dir.Folder.Root.ReadFile(name); failure == nil {
			err = errors.Join(err, branch.Dir.Folder.Root.WriteFile(name, text, 0o600))
		} else if !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	if err == nil {
		err = branch.Log.open()
	}
	if err == nil {
		err = branch.Log.Record(branch.Dir.pending...)
	}
	return errors.Join(err, branch.Close())
}
