package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/test/bufconn"

	"parallax/ipc"
)

var errStopping = &ipc.Error{Code: codes.Unavailable, Message: "the workspace is being unmounted", Hint: "try again in a moment"}

// maxRequest bounds an intent, with the contents that it would write.
const maxRequest = 16 << 20

// A server offers an engine's API on a listener.
type server struct {
	ipc.UnimplementedEngineServer
	ipc.UnimplementedShieldServer
	ipc.UnimplementedSandboxServer
	ipc.UnimplementedChatServer
	*engine
	grpc  *grpc.Server
	owner ipc.Token
	web   web

	closing context.Context
	refuse  context.CancelFunc
	inUse   sync.RWMutex // held shared by whatever uses the engine
}

func newServer(e *engine, token ipc.Token, listener net.Listener) *server {
	s := &server{engine: e, owner: token}
	s.closing, s.refuse = context.WithCancel(context.Background())
	s.grpc = s.serve(listener, s.admit)
	s.openWeb()
	return s
}

// serve offers every service on a listener, to the calls that admit lets in.
func (s *server) serve(listener net.Listener, admit func(context.Context) error) *grpc.Server {
	guarded := ipc.Intercept(func(ctx context.Context, call func() error) error {
		if err := admit(ctx); err != nil {
			return err
		}
		_ = s.use(s.keepState) // a call that needs the state directory fails by itself, and Unmount must not
		return s.withWayOut(explain(call()))
	})
	api := grpc.NewServer(append(guarded, grpc.MaxRecvMsgSize(maxRequest))...)
	ipc.RegisterShieldServer(api, s)
	ipc.RegisterEngineServer(api, s)
	ipc.RegisterSandboxServer(api, s)
	ipc.RegisterChatServer(api, s)
	go api.Serve(listener) //nolint:errcheck // it ends when the server stops
	return api
}

// use runs work, unless the engine is closing. Work must not wait for the caller.
func (s *server) use(work func() error) error {
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	if s.closing.Err() != nil {
		return errStopping
	}
	return work()
}

// refuseCalls returns once the engine is no longer in use.
func (s *server) refuseCalls() {
	s.refuse()
	s.inUse.Lock()
	defer s.inUse.Unlock()
}

// stop lets the last replies out, but not wait for a caller who does not read them.
func (s *server) stop() {
	defer time.AfterFunc(time.Second, s.grpc.Stop).Stop()
	s.closeWeb()
	s.grpc.GracefulStop()
}

// A Client is a connection to the engine of a workspace.
type Client struct {
	ipc.EngineClient
	ipc.ShieldClient
	ipc.SandboxClient
	ipc.ChatClient
	conn  *grpc.ClientConn
	local *server // if it runs in this process
}

// Connect reaches the daemon of a mounted workspace, and otherwise runs an engine
// until Close. That one calls notice with what the user should know.
func Connect(place Place, notice func(string)) (c *Client, err error) {
	c = &Client{}
	switch place.State {
	case Dead:
		return nil, failure(fmt.Sprintf("run \"parallax mount %s\"; no history is lost", quote(place.Dir)),
			"the daemon of %s has died", place.Dir)
	case Mounted:
		c.conn, err = ipc.Dial(place.stateDir)
	default:
		w, openErr := openWorkspace(place.Dir, useKnown, notice)
		if openErr != nil {
			return nil, explain(openErr)
		}
		token, listener := ipc.NewToken(), bufconn.Listen(256<<10)
		c.local = newServer(&engine{workspace: w}, token, listener)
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
func (p Place) call(notice func(string), work func(*Client) error) error {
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
	if c.local != nil {
		c.local.refuseCalls()
		c.local.stop()
		err = errors.Join(err, c.local.close())
	}
	return explain(err)
}
