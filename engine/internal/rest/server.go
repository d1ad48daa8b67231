// Package rest owns the REST API: its routes, the form of its requests and who may call it.
// The replies are the types of apijson.
//
// It is a client of the gRPC API, and passes each caller's token on. So it can do
// nothing that gRPC cannot, and a token opens the same calls either way.
package rest

import (
	"context"
	"net"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc"

	"parallax/ipc"
)

// Options connect a Server to its engine.
type Options struct {
	Workspace func() string // where it is now
	Page      http.Handler  // for all that is not below /v1/
	Dial      func(context.Context) (net.Conn, error)
	Owner     ipc.Token
	// Knows reports whether the engine has such a token, so that no body is read without one.
	Knows func(ipc.Token) bool
	// LoggedIn is called before a link is traded for a token, and may refuse that.
	LoggedIn func() error
}

// A Server serves the API on one listener.
type Server struct {
	options     Options
	conn        *grpc.ClientConn
	engine      ipc.EngineClient
	shield      ipc.ShieldClient
	http        *http.Server
	listener    net.Listener
	connections connections
	listings    listings

	// token stands for the owner's. It ends with the listener, so whoever takes the
	// port next gains nothing from a page that calls again.
	token ipc.Token
	codes loginCodes
}

// New returns a server that is yet to be started.
func New(options Options) (*Server, error) {
	conn, err := ipc.DialWith("", options.Dial) // each call presents its caller's token
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, conn: conn, engine: ipc.NewEngineClient(conn), shield: ipc.NewShieldClient(conn), token: ipc.NewToken()}
	s.http = &http.Server{
		Handler: s.sameOrigin(s.mux()), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		ConnContext: s.connections.add, ConnState: s.connections.stateChanged,
	}
	return s, nil
}

// Start serves until Close.
func (s *Server) Start(listener net.Listener) {
	s.listener = listener
	go s.http.Serve(listener) //nolint:errcheck // it ends when the server is closed
}

// Address is where it serves.
func (s *Server) Address() string { return "http://" + s.listener.Addr().String() }

// Token opens every route, as the owner.
func (s *Server) Token() ipc.Token { return s.token }

// Link opens the page once. A browser sends no fragment to any server.
func (s *Server) Link() string { return s.Address() + "/#code=" + s.codes.issue(time.Now()) }

// Close ends every request, and frees the port. It does not wait for the requests.
func (s *Server) Close() {
	_, _ = s.http.Close(), s.conn.Close() // nothing is lost with them
	s.listings.clear()
	if s.listener != nil {
		_ = s.listener.Close() // Serve may not have begun
	}
}

func (s *Server) mux() http.Handler {
	mux, byPath := http.NewServeMux(), map[string][]route{}
	for _, r := range s.routes() {
		byPath[r.path] = append(byPath[r.path], r)
	}
	for path, routes := range byPath {
		mux.HandleFunc(prefix+path, func(w http.ResponseWriter, request *http.Request) {
			if err := s.dispatch(w, request, routes); err != nil {
				writeError(w, err)
			}
		})
	}
	mux.HandleFunc(prefix+"/", func(w http.ResponseWriter, request *http.Request) {
		writeError(w, refuse(http.StatusNotFound, seeDocument, "there is no route %.200q", request.URL.Path))
	})
	mux.Handle("/", s.options.Page)
	return mux
}

func (s *Server) dispatch(w http.ResponseWriter, request *http.Request, routes []route) (err error) {
	var methods []string
	for _, r := range routes {
		methods = append(methods, r.method)
		if r.method != request.Method {
			continue
		}
		if r.access != public {
			if request, err = s.authorize(request); err != nil {
				return err
			}
		}
		return r.serve(w, request)
	}
	allowed := strings.Join(methods, ", ")
	w.Header().Set("Allow", allowed)
	return refuse(http.StatusMethodNotAllowed, "use "+allowed, "%s does not take %.20q", prefix+routes[0].path, request.Method)
}
