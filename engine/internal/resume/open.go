package resume

import (
	"errors"
	"os"

	"parallax/engine/internal/locate"
	"parallax/engine/internal/mount"
	"parallax/engine/internal/workspace"
	"parallax/fusefs"
)

// Open opens the workspace of a store for a new daemon. A dead mount is lifted only for
// as long as it takes to open the directory, since recovery may be slow, and may fail.
func Open(path, id string, notice func(string)) (*workspace.Workspace, error) {
	former, err := locate.MountAt(path)
	wasDead := err == nil
	if wasDead && former.Source != id {
		return nil, errors.New("another workspace is mounted there")
	}
	dir, err := mount.Prepare(path, func(string) {})
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	if wasDead {
		if err := fusefs.Block(dir, id); err != nil {
			return nil, errors.Join(err, root.Close())
		}
	}
	return workspace.Resume(root, id, notice)
}
