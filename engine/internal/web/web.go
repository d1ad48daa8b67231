// Package web owns the life of the REST API and the page: it starts and stops them as the
// settings and "parallax ui" ask.
package web

import (
	"errors"
	"fmt"
	"html"
	"log/slog"
	"net"
	"path/filepath"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"parallax/audit"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/config"
	"parallax/engine/internal/page"
	"parallax/engine/internal/rest"
	"parallax/engine/internal/rpc"
	"parallax/engine/internal/workspace"
	"parallax/ipc"
)

const (
	eventAPIStarted = "api.started"
	eventAPIStopped = "api.stopped"
	eventAPILogin   = "api.login"

	// launcherName is a file of the state directory. A browser is started on it, since
	// any process could read the link itself from the browser's arguments.
	launcherName = "open.html"
)

type apiData struct {
	Address string `json:"address"`
	By      string `json:"by,omitempty"`
}

// A Server is safe for concurrent use.
type Server struct {
	workspace *workspace.Workspace
	api       *rpc.Server
	owner     ipc.Token

	mu        sync.Mutex
	settings  config.API   // as last obeyed
	front     *rest.Server // nil while it is off
	back      *grpc.Server // that the front calls, like any other client
	signposts *signposts   // at its earlier addresses
}

// Start serves whenever the settings ask for it, until Close.
func Start(w *workspace.Workspace, api *rpc.Server, owner ipc.Token) *Server {
	s := &Server{workspace: w, api: api, owner: owner}
	api.HandleWeb(s.control)
	changed := w.Settings.Changed()
	s.followSettings()
	go func() {
		for {
			select {
			case <-w.Closing().Done():
				return
			case <-changed:
				changed = w.Settings.Changed()
				s.followSettings()
			}
		}
	}()
	return s
}

// Close comes after the workspace has been drained.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disconnect()
}

// locked is Workspace.Use, with the lock held.
func (s *Server) locked(work func() error) error {
	return s.workspace.Use(func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		return work()
	})
}

// followSettings acts on changes alone, so that "parallax ui" has the last word between them.
func (s *Server) followSettings() {
	err := s.locked(func() (err error) {
		old, now := s.settings, s.workspace.Settings.Current().API
		s.settings = now
		if old == now {
			return nil
		}
		wanted := now.Enabled || s.front != nil && !old.Enabled
		if !wanted || old.Addr != now.Addr {
			err = s.stop("settings")
		}
		if wanted && err == nil {
			err = s.start("settings")
		}
		return err
	})
	if err != nil && !errors.Is(err, apierror.ErrStopping) {
		slog.Warn("the REST API does not follow its settings", "cause", err)
	}
}

// control is the call Web.
func (s *Server) control(request *ipc.WebRequest) (*ipc.WebReply, error) {
	s.followSettings() // they may have been set a moment ago
	reply := &ipc.WebReply{}
	return reply, s.locked(func() error {
		if request.Stop {
			return s.stop("owner")
		} else if err := s.start("owner"); err != nil {
			return err
		}
		reply.Address, reply.Token, reply.Link = s.front.Address(), string(s.front.Token()), s.front.Link()
		reply.Launcher = []byte(filepath.Join(s.workspace.State.Path(), launcherName))
		const launcher = `<!doctype html><title>parallax</title><meta http-equiv="refresh" content="0;url=%[1]s"><a href="%[1]s">Open the page</a>`
		return s.workspace.State.Root().WriteFile(launcherName, fmt.Appendf(nil, launcher, html.EscapeString(reply.Link)), 0o600)
	})
}

// start answers nobody before the start is in the audit log.
func (s *Server) start(by string) error {
	if s.front != nil {
		return nil
	}
	// They come first, so that the new port is none of theirs.
	posts := takeEarlierPorts(s.workspace.State.Root(), s.settings.Addr)
	if err := s.serve(by); err != nil {
		posts.close()
		return err
	}
	s.signposts = posts
	posts.pointTo(s.front.Address())
	return nil
}

func (s *Server) serve(by string) error {
	listener, err := net.Listen("tcp", s.settings.Addr)
	if err != nil {
		return apierror.Failure(`choose another with "parallax config set api.addr", where port 0 is any free one`, "the REST API has no address: %v", err)
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		return errors.Join(apierror.Failure("set api.addr to 127.0.0.1:0", "%s is not on loopback on this machine", s.settings.Addr), listener.Close())
	}
	inner, data := bufconn.Listen(256<<10), apiData{Address: "http://" + listener.Addr().String()}
	front, err := rest.New(rest.Options{
		Workspace: s.workspace.Dir.Path, Page: page.Handler(), Dial: inner.DialContext, Owner: s.owner, Knows: s.api.KnowsToken,
		LoggedIn: func() error {
			return apierror.Explain(s.workspace.Use(func() error { return s.workspace.Log.Record(audit.Event{Type: eventAPILogin, Data: data}) }))
		},
	})
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	if err := s.workspace.Log.Record(audit.Event{Type: eventAPIStarted, Data: apiData{data.Address, by}}); err != nil {
		front.Close()
		return errors.Join(err, listener.Close())
	}
	s.front, s.back = front, s.api.Serve(inner)
	front.Start(listener)
	return nil
}

func (s *Server) stop(by string) error {
	if s.front == nil {
		return nil
	}
	data := apiData{s.front.Address(), by}
	s.disconnect()
	return s.workspace.Log.Record(audit.Event{Type: eventAPIStopped, Data: data})
}

func (s *Server) disconnect() {
	if s.front != nil {
		s.front.Close()
		s.signposts.close()
		// It waits for the calls that it ends, and those may wait for a lock that is held here.
		go s.back.Stop()
	}
	s.front, s.back, s.signposts = nil, nil, nil
	s.api.DropIndex()
}
