package engine

import (
	"errors"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/rpc"
	"parallax/engine/internal/workspace"
	"parallax/ipc"
)

// A Client is a connection to the engine of a workspace.
type Client struct {
	ipc.EngineClient
	ipc.ShieldClient
	ipc.SandboxClient
	ipc.ChatClient
	conn *grpc.ClientConn

	// These are set if the engine runs in this process.
	workspace *workspace.Workspace
	api       *rpc.Server
}

// Connect reaches the daemon of a mounted workspace, and otherwise runs an engine
// until Close. That one calls notice with what the user should know.
func Connect(place Place, notice func(string)) (c *Client, err error) {
	c = &Client{}
	switch place.State {
	case Dead:
		return nil, apierror.Failure(fmt.Sprintf("run \"parallax mount %s\"; no history is lost", proc.Quote(place.Dir)),
			"the daemon of %s has died", place.Dir)
	case Mounted:
		c.conn, err = place.DialOwner()
	default:
		if c.workspace, err = workspace.Open(place.Dir, workspace.ForCommand, notice); err != nil {
			return nil, apierror.Explain(err)
		}
		token, listener := ipc.NewToken(), bufconn.Listen(256<<10)
		c.api = rpc.New(c.workspace, nil, token)
		c.api.Start(listener)
		c.conn, err = ipc.DialWith(token, listener.DialContext)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.EngineClient, c.ShieldClient = ipc.NewEngineClient(c.conn), ipc.NewShieldClient(c.conn)
	c.SandboxClient, c.ChatClient = ipc.NewSandboxClient(c.conn), ipc.NewChatClient(c.conn)
	return c, nil
}

// call runs work with a connection of its own.
func call(p Place, notice func(string), work func(*Client) error) error {
	client, err := Connect(p, notice)
	if err != nil {
		return err
	}
	if err := work(client); err != nil {
		_ = client.Close() // the first failure is the one to explain
		return err
	}
	return client.Close()
}

// Close waits for a rollback that runs in this process.
func (c *Client) Close() (err error) {
	if c.conn != nil {
		err = c.conn.Close()
	}
	if c.workspace != nil {
		c.workspace.Drain()
		c.api.Stop(nil)
		err = errors.Join(err, c.workspace.Close())
	}
	return apierror.Explain(err)
}
