package cli

import (
	"context"
	"net"
	"os"

	"google.golang.org/grpc"

	"parallax/engine"
	"parallax/ipc"
)

// dialAsAgent connects with the token of the agent that started this process, so that the
// engine limits what it may do. Outside a mounted workspace, it returns nil.
func dialAsAgent(ctx context.Context, agent string, dirs []string) (*grpc.ClientConn, error) {
	if socket := os.Getenv("PARALLAX_SOCKET"); socket != "" {
		return ipc.DialWith(ipc.Token(os.Getenv("PARALLAX_TOKEN")), func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		})
	}
	for _, dir := range dirs {
		place, found, err := engine.MountAbove(dir)
		if !found {
			continue
		} else if err != nil {
			return nil, err
		}
		owner, err := engine.Connect(place, notice)
		if err != nil {
			return nil, err
		}
		defer owner.Close()
		session, err := owner.Attach(ctx, &ipc.AttachRequest{Pid: int32(os.Getppid()), Agent: agent})
		if err != nil {
			return nil, err
		}
		return place.Dial(ipc.Token(session.Token))
	}
	return nil, nil
}
