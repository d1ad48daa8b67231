package cli

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/ipc"
)

// dialAsAgent connects with the token of the agent that started this process, so that the
// engine limits what it may do. Outside a mounted workspace, it returns nil.
func dialAsAgent(ctx context.Context, agent string, dirs []string) (_ *grpc.ClientConn, session string, _ error) {
	if socket := os.Getenv("PARALLAX_SOCKET"); socket != "" {
		conn, err := ipc.DialWith(ipc.Token(os.Getenv("PARALLAX_TOKEN")), func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		})
		return conn, os.Getenv("PARALLAX_SESSION"), err
	}
	// An agent goes on naming the path that it was started in, after that was renamed.
	if !slices.ContainsFunc(dirs, exists) {
		dirs = append(dirs, ".")
	}
	for _, dir := range dirs {
		place, found, err := engine.MountAbove(dir)
		if !found {
			continue
		} else if err != nil {
			return nil, "", err
		}
		owner, err := engine.Connect(place, console.Notice)
		if err != nil {
			return nil, "", err
		}
		defer owner.Close()
		attached, err := owner.Attach(ctx, &ipc.AttachRequest{Pid: int32(os.Getppid()), Agent: agent})
		if err != nil {
			return nil, "", err
		}
		conn, err := place.Dial(ipc.Token(attached.Token))
		return conn, attached.Name, err
	}
	return nil, "", nil
}

// exists asks for no attributes, which would be a call on the daemon.
func exists(path string) bool {
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, 0, new(unix.Statx_t))
	return !errors.Is(err, fs.ErrNotExist)
}
