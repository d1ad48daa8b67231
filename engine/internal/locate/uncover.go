package locate

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/proc"
	"parallax/fusefs"
)

// UnmountsByPath reports a daemon of the first release, which answers no ping, and would unmount
// whatever is at the path that it began with.
func (p Place) UnmountsByPath() bool { return p.State == Mounted && errors.Is(p.ping(), unix.ENOTSUP) }

// Uncover takes the mount away without its daemon. One that lives sees that, and closes its store.
func (p Place) Uncover(stuck bool) error {
	if inSession() {
		return errOwnersCommand
	} else if p.State == Dead {
		return p.mount.Detach()
	}
	err := p.mount.Unmount()
	if !errors.Is(err, fusefs.ErrBusy) {
		return err
	}
	occupants := Occupants(p.Dir, p.mount.Device)
	if stuck && len(occupants) == 0 { // our own ping is waiting in it
		return p.mount.Detach()
	}
	return InUse(p.Dir, occupants)
}

// Occupants lists the processes that use the mount of a device at dir.
func Occupants(dir string, mount uint64) []proc.Occupant {
	return proc.Occupants(dir, func(device uint64) bool { return device == mount })
}

// CheckIdle fails if processes are seen to use the mount of a device at dir, for more than a passing look.
func CheckIdle(dir string, mount uint64) error {
	const looks, pause = 20, 100 * time.Millisecond
	for look := 1; ; look++ {
		occupants := Occupants(dir, mount)
		if len(occupants) == 0 {
			return nil
		} else if look == looks {
			return InUse(dir, occupants)
		}
		time.Sleep(pause)
	}
}

// InUse is the error about a mount that is too busy to be unmounted.
func InUse(dir string, occupants []proc.Occupant) error {
	message := dir + " is in use"
	for _, o := range fit.List(occupants) {
		message += "\n  by " + proc.Describe(o.PID)
	}
	return apierror.Failure(`leave the directory ("cd .."), stop what runs in it, and try again; it stays protected meanwhile`, "%s", message)
}
