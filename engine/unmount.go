package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/locate"
	"parallax/engine/internal/resume"
	"parallax/engine/internal/state"
	"parallax/engine/internal/workspace"
	"parallax/ipc"
)

// Unmount uncovers the workspace that dir leads to for good, and returns its path. It needs no
// daemon for that. It changes the process's directory to /.
func Unmount(ctx context.Context, dir string, notice func(string)) (string, error) {
	defer resume.Hold()()
	dir, err := Resolve(dir)
	if err != nil {
		return "", err
	}
	place, absent := Locate(dir)
	for _, candidate := range []string{dir, place.Dir} {
		dropped, err := resume.DropAt(candidate)
		if len(dropped) == 0 {
			continue
		}
		notice(fmt.Sprintf("%s was not mounted, and will not be mounted at login", candidate))
		for _, store := range dropped {
			ReturnBorrowed(ctx, store, notice)
		}
		return candidate, err
	}
	if err := uncover(ctx, place, absent, notice); err != nil {
		return place.Dir, err
	}
	ReturnBorrowed(ctx, place.Store(), notice)
	return place.Dir, nil
}

// UnmountAll is Unmount for each workspace of this user that is mounted or is to come back.
// It calls done with the result for each.
func UnmountAll(ctx context.Context, notice func(string), done func(dir string, err error)) error {
	if err := locate.OwnerOnly(); err != nil {
		return err
	}
	defer resume.Hold()()
	all := known()
	slices.SortStableFunc(all, func(a, b locate.Known) int { return strings.Compare(b.Origin, a.Origin) }) // branches first
	for _, k := range all {
		if k.Mount != nil {
			place, absent := locate.Probe(*k.Mount)
			done(k.Dir, uncover(ctx, place, absent, notice))
		} else if state.LoadResume(k.ID) != nil {
			done(k.Dir, state.DropResume(k.ID))
		}
	}
	return nil
}

// uncover takes a place, and the error that came with it.
func uncover(ctx context.Context, place Place, found error, notice func(string)) error {
	absent, _ := errors.AsType[*locate.Unreachable](found)
	if found != nil && absent == nil {
		return found
	}
	if err := os.Chdir("/"); err != nil { // or this very process would keep it busy
		return err
	}
	if absent != nil || place.State == Dead { // else its daemon does this
		if err := uncoverBranches(ctx, place, notice); err != nil {
			return err
		}
	}
	if err := endMount(ctx, place, absent, notice); err != nil {
		return err
	}
	if err := state.DropResume(place.Store()); err != nil { // a dead or older daemon has not done so
		notice(fmt.Sprintf("%s may be mounted again at login: %v", place.Dir, err))
	}
	return nil
}

func uncoverBranches(ctx context.Context, project Place, notice func(string)) error {
	for _, k := range project.Branches() {
		if k.Mount == nil {
			continue
		}
		place, absent := locate.Probe(*k.Mount)
		if err := uncover(ctx, place, absent, notice); err != nil {
			return err
		}
	}
	return nil
}

func endMount(ctx context.Context, place Place, absent *locate.Unreachable, notice func(string)) error {
	if absent == nil && place.State != Dead && !place.UnmountsByPath() {
		err := call(place, notice, func(client *Client) error {
			_, err := client.Unmount(ctx, &ipc.UnmountRequest{})
			return err
		})
		if err == nil || ipc.AsError(err).Code != codes.Unauthenticated {
			return err
		}
	}
	stuck := absent != nil && absent.Stuck
	if err := place.Uncover(stuck); err != nil {
		return apierror.Explain(err)
	}
	if stuck {
		notice("its daemon does not answer, and keeps the store until it goes on or is killed")
	} else if err := recoverHistory(ctx, place.Dir, notice); err != nil {
		notice("its history could not be recovered yet: " + ipc.AsError(err).Message)
	}
	return nil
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
