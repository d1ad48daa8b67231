package engine

import (
	"context"
	"fmt"

	"parallax/engine/internal/locate"
	"parallax/ipc"
)

type (
	// A Target is what to mount, and for whose sake.
	Target = locate.Target
	// Commits says where those of a checkout lie, if that is outside its workspace.
	Commits = locate.Commits
)

// Choose returns what to mount in order to protect dir: as a rule, its whole repository.
func Choose(dir string) Target { return locate.Choose(dir) }

// MountedAt returns the workspace that is mounted at dir, without calling its daemon.
func MountedAt(dir string) (Place, error) { return locate.MountedAt(dir) }

// OutsideCommits looks for the commits of dir, which lies in the workspace at root.
func OutsideCommits(root, dir string) (Commits, bool) { return locate.OutsideCommits(root, dir) }

// ReturnBorrowed unmounts what was mounted only for the commits of a workspace that is now unmounted.
func ReturnBorrowed(ctx context.Context, store string, notice func(string)) {
	for _, dir := range locate.Returnable(store) {
		_, err := Unmount(ctx, dir, notice)
		if err != nil {
			notice(fmt.Sprintf("%s, which has the commits, stays mounted: %s", dir, ipc.AsError(err).Message))
		} else {
			notice(fmt.Sprintf("unmounted %s too, which was mounted for the commits", dir))
		}
	}
}
