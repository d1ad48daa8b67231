package resume

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"parallax/engine/internal/state"
)

// lockTimeout keeps a process that hangs from holding up every login. Past it, the lock
// of each store still allows only one daemon.
const lockTimeout = 30 * time.Second

// Hold keeps anything from being resumed while the user mounts or unmounts.
func Hold() (release func()) { return lock(unix.LOCK_SH) }

func exclude() (release func()) { return lock(unix.LOCK_EX) }

// lock needs no lock where it finds no state, as there is nothing to resume.
func lock(how int) (release func()) {
	home, err := state.Home()
	if err != nil {
		return func() {}
	}
	dir, err := os.Open(home)
	if err != nil {
		return func() {}
	}
	deadline := time.Now().Add(lockTimeout)
	for errors.Is(unix.Flock(int(dir.Fd()), how|unix.LOCK_NB), unix.EWOULDBLOCK) && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	return func() { _ = dir.Close() }
}
