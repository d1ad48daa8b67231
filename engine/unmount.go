package engine

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/proc"
	"parallax/fusefs"
	"parallax/ipc"
)

// Unmount uncovers the workspace that dir leads to, and returns its path. It needs no
// daemon for that. It changes the process's directory to /.
func Unmount(ctx context.Context, dir string, notice func(string)) (string, error) {
	place, err := Locate(dir)
	absent, _ := errors.AsType[*unreachable](err)
	if err != nil && absent == nil {
		return "", err
	}
	if err := os.Chdir("/"); err != nil { // or this very process would keep it busy
		return "", err
	}
	if absent == nil && place.State != Dead && !place.goesByPath() {
		err := place.call(notice, func(client *Client) error {
			_, err := client.Unmount(ctx, &ipc.UnmountRequest{})
			return err
		})
		if err == nil || ipc.AsError(err).Code != codes.Unauthenticated {
			return place.Dir, err
		}
	}
	stuck := absent != nil && absent.stuck
	if err := place.uncover(stuck); err != nil {
		return "", explain(err)
	}
	if stuck {
		notice("its daemon does not answer, and keeps the store until it goes on or is killed")
	} else if err := place.recoverHistory(ctx, notice); err != nil {
		notice("its history could not be recovered yet: " + ipc.AsError(err).Message)
	}
	return place.Dir, nil
}

// goesByPath reports a daemon of the first release, which knows no knock, and would unmount
// whatever is at the path that it began with.
func (p Place) goesByPath() bool { return p.State == Mounted && errors.Is(p.knock(), unix.ENOTSUP) }

// uncover takes the mount away without its daemon. One that lives sees that, and closes its store.
func (p Place) uncover(stuck bool) error {
	if inSession() {
		return errOwnersCommand
	} else if p.State == Dead {
		return p.mount.Detach()
	}
	err := p.mount.Unmount()
	if !errors.Is(err, fusefs.ErrBusy) {
		return err
	}
	occupants := occupantsOf(p.Dir, p.mount.Device)
	if stuck && len(occupants) == 0 { // our own knock is waiting in it
		return p.mount.Detach()
	}
	return inUse(p.Dir, occupants)
}

// recoverHistory leaves no rollback half done in an ordinary directory.
func (p Place) recoverHistory(ctx context.Context, notice func(string)) error {
	if err := awaitStore(p.Dir); err != nil {
		return err
	}
	return Place{Dir: p.Dir, State: Unmounted}.call(notice, func(client *Client) error {
		_, err := client.Status(ctx, &ipc.StatusRequest{})
		return err
	})
}

// awaitStore returns once no daemon has the store, whether or not this user knows it.
func awaitStore(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	w := &workspace{root: root}
	w.folder, err = cow.OpenFolder(w.root)
	if err == nil {
		err = w.lock(false)
	}
	return errors.Join(err, w.close())
}

func (d *daemon) unmount() error {
	err := d.end("unmounted", d.mount.Unmount)
	if !errors.Is(err, fusefs.ErrBusy) {
		return err
	}
	dir := d.path()
	return inUse(dir, occupantsOf(dir, d.device))
}

func occupantsOf(dir string, mount uint64) []Occupant {
	return proc.Occupants(dir, func(device uint64) bool { return device == mount })
}

func inUse(dir string, occupants []Occupant) error {
	message := dir + " is in use"
	for _, o := range first(occupants, maxListed) {
		message += "\n  by " + proc.Describe(o.PID)
	}
	return failure(`leave the directory ("cd .."), stop what runs in it, and try again; it stays protected meanwhile`, "%s", message)
}
