package cli

import (
	"context"
	"net"
	"os"
	"slices"

	"google.golang.org/grpc"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/fspath"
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
	if !slices.ContainsFunc(dirs, fspath.Exists) {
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
