package locate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/state"
	"parallax/fusefs"
	"parallax/ipc"
)

// probeTimeout is how long a daemon may take to show that it is alive.
const probeTimeout = 5 * time.Second

// Unreachable is the error about a daemon that is not known to be dead, and cannot be called.
type Unreachable struct {
	error
	Stuck bool // it is there, and does not answer
}

func (e *Unreachable) Unwrap() error { return e.error }

func inSession() bool { return proc.TagOf(os.Getpid()) != 0 }

var errOwnersCommand = apierror.Failure(`ask the user to run it; "parallax mcp" serves a session its own history`,
	"this command is the owner's, and cannot be used inside a session")

// OwnerOnly fails inside a confined session.
func OwnerOnly() error {
	if inSession() {
		return errOwnersCommand
	}
	return nil
}

// Probe tells a live mount from a dead one, without waiting for a stuck daemon.
func Probe(mount fusefs.Entry) (place Place, err error) {
	place = Place{Dir: mount.Dir, State: Mounted, mount: mount}
	place.stateDir, err = state.Dir(mount.Source)
	if err != nil {
		return place, &Unreachable{error: err}
	}
	pid, err := greet(place.stateDir)
	switch {
	case err == nil:
		place.Daemon = pid
		return place, nil
	case inSession(): // whose state directory is its own, and empty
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
	return place.recall()
}

// recall has a daemon that lives put its socket and its token back.
func (p Place) recall() (Place, error) {
	err := p.ping()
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
	return p, &Unreachable{error: apierror.Failure(
		`run parallax as the user who mounted it, with the same XDG_STATE_HOME, which must be writable; "parallax unmount" works without`, "%s", message)}
}

// PingWord tells the daemon where a caller has looked for it.
func PingWord(stateDir string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(stateDir))) }

// ping calls the daemon through its mount. Without an answer it leaves that call behind, which ends with the process.
func (p Place) ping() error {
	answer := make(chan error, 1)
	go func() { answer <- p.mount.Ping(PingWord(p.stateDir)) }()
	select {
	case err := <-answer:
		return err
	case <-time.After(probeTimeout):
		return os.ErrDeadlineExceeded
	}
}

func (p Place) stuck(remedy string) error {
	hint := "if it is stuck, " + remedy + " loses nothing; then mount again"
	return &Unreachable{apierror.Failure(hint, "the daemon of %s does not answer", p.Dir), true}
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
	if err := conn.SetReadDeadline(time.Now().Add(probeTimeout)); err != nil {
		return pid, err
	}
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		return pid, err
	}
	_, err = ipc.ReadToken(stateDir)
	return pid, err
}

// DialOwner connects to the daemon of a mounted workspace with the owner's token.
func (p Place) DialOwner() (*grpc.ClientConn, error) { return ipc.Dial(p.stateDir) }

// Dial connects to the daemon of a mounted workspace with a session's token.
func (p Place) Dial(token ipc.Token) (*grpc.ClientConn, error) {
	return ipc.DialWith(token, p.Socket)
}

// Socket makes a bare connection to the daemon of a mounted workspace.
func (p Place) Socket(ctx context.Context) (net.Conn, error) {
	conn, err := ipc.DialSocket(ctx, p.stateDir)
	if err != nil && p.ping() == nil {
		return ipc.DialSocket(ctx, p.stateDir)
	}
	return conn, err
}
