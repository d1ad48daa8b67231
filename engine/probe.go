package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"parallax/engine/internal/proc"
	"parallax/engine/internal/state"
	"parallax/fusefs"
	"parallax/ipc"
)

// probePatience is how long a daemon may take to show that it is alive.
const probePatience = 5 * time.Second

// unreachable is the error about a daemon that is not known to be dead, and cannot be called.
type unreachable struct {
	error
	stuck bool
}

func (e *unreachable) Unwrap() error { return e.error }

func inSession() bool { return proc.MarkOf(os.Getpid()) != 0 }

var errOwnersCommand = failure(`ask the user to run it; "parallax mcp" serves a session its own history`,
	"this command is the owner's, and cannot be used inside a session")

// probe tells a live mount from a dead one, without waiting for a stuck daemon.
func probe(mount fusefs.Entry) (place Place, err error) {
	place = Place{Dir: mount.Dir, State: Mounted, mount: mount}
	place.stateDir, err = state.Dir(mount.Source)
	if err != nil {
		return place, &unreachable{error: err}
	}
	pid, err := greet(place.stateDir)
	switch {
	case err == nil:
		return place, nil
	case errors.Is(err, os.ErrPermission) && inSession():
		return place, errOwnersCommand
	case errors.Is(err, os.ErrDeadlineExceeded):
		stat, exists := proc.ReadStat(pid)
		if exists && !stat.Zombie {
			return place, place.stuck(fmt.Sprintf(`"kill -9 %d"`, pid))
		}
		// It was killed while a thread of its own was waiting for the mount.
		if err := mount.Abort(); err != nil {
			return place, err
		}
	}
	return place.summon()
}

// summon has a daemon that lives put its socket and its token back.
func (p Place) summon() (Place, error) {
	err := p.knock()
	if errors.Is(err, unix.ENOTCONN) || errors.Is(err, unix.ECONNABORTED) {
		p.State = Dead
		return p, nil
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return p, p.stuck("killing it")
	}
	_, unanswered := greet(p.stateDir)
	if unanswered == nil {
		return p, nil
	}
	message := fmt.Sprintf("%s is mounted, but its daemon is not at %s", p.Dir, p.stateDir)
	if err != nil {
		message += fmt.Sprintf(", and could not be called there: %v", err)
	}
	return p, &unreachable{error: failure(
		`run parallax as the user who mounted it, with the same XDG_STATE_HOME, which must be writable; "parallax unmount" works without`, "%s", message)}
}

// knock leaves its call behind if there is no answer. That ends with the process.
func (p Place) knock() error {
	answer := make(chan error, 1)
	go func() { answer <- p.mount.Ping(knockWord(p.stateDir)) }()
	select {
	case err := <-answer:
		return err
	case <-time.After(probePatience):
		return os.ErrDeadlineExceeded
	}
}

func (p Place) stuck(remedy string) error {
	hint := "if it is stuck, " + remedy + " loses nothing; then mount again"
	return &unreachable{failure(hint, "the daemon of %s does not answer", p.Dir), true}
}

// greet waits for the first byte that a daemon sends to all who connect. One whose token
// is gone is of no use.
func greet(stateDir string) (pid int, err error) {
	conn, err := ipc.DialSocket(context.Background(), stateDir)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if raw, err := conn.(*net.UnixConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				pid = int(peer.Pid)
			}
		})
	}
	if err := conn.SetReadDeadline(time.Now().Add(probePatience)); err != nil {
		return pid, err
	}
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		return pid, err
	}
	_, err = ipc.ReadToken(stateDir)
	return pid, err
}
