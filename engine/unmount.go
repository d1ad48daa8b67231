package engine

import (
	"context"
	"errors"
	"os"

	"google.golang.org/grpc/codes"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/locate"
	"parallax/engine/internal/workspace"
	"parallax/ipc"
)

// Unmount uncovers the workspace that dir leads to, and returns its path. It needs no
// daemon for that. It changes the process's directory to /.
func Unmount(ctx context.Context, dir string, notice func(string)) (string, error) {
	place, err := Locate(dir)
	absent, _ := errors.AsType[*locate.Unreachable](err)
	if err != nil && absent == nil {
		return "", err
	}
	if err := os.Chdir("/"); err != nil { // or this very process would keep it busy
		return "", err
	}
	if absent == nil && place.State != Dead && !place.UnmountsByPath() {
		err := call(place, notice, func(client *Client) error {
			_, err := client.Unmount(ctx, &ipc.UnmountRequest{})
			return err
		})
		if err == nil || ipc.AsError(err).Code != codes.Unauthenticated {
			return place.Dir, err
		}
	}
	stuck := absent != nil && absent.Stuck
	if err := place.Uncover(stuck); err != nil {
		return "", apierror.Explain(err)
	}
	if stuck {
		notice("its daemon does not answer, and keeps the store until it goes on or is killed")
	} else if err := recoverHistory(ctx, place.Dir, notice); err != nil {
		notice("its history could not be recovered yet: " + ipc.AsError(err).Message)
	}
	return place.Dir, nil
}

// recoverHistory leaves no rollback half done in an ordinary directory.
func recoverHistory(ctx context.Context, dir string, notice func(string)) error {
	if err := workspace.AwaitStore(dir); err != nil {
		return err
	}
	return call(Place{Dir: dir, State: Unmounted}, notice, func(client *Client) error {
		_, err := client.Status(ctx, &ipc.StatusRequest{})
		return err
	})
}
