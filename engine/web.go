package engine

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"html"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"parallax/audit"
	"parallax/engine/internal/config"
	"parallax/engine/internal/page"
	"parallax/engine/internal/rest"
	"parallax/engine/internal/trail"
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

// web is the REST API and the page.
type web struct {
	trail    trail.Index
	watchers atomic.Int32

	mu       sync.Mutex
	settings config.API // as last obeyed
	front    *rest.Server
	back     *grpc.Server // that the front calls, like any other client
}

// openWeb serves them while the settings ask for it.
func (s *server) openWeb() {
	if s.daemon == nil {
		return
	}
	changed := s.configChanged()
	s.obeyWebSettings()
	go func() {
		for {
			select {
			case <-s.closing.Done():
				return
			case <-changed:
				changed = s.configChanged()
				s.obeyWebSettings()
			}
		}
	}()
}

func (s *server) closeWeb() {
	s.web.mu.Lock()
	defer s.web.mu.Unlock()
	s.web.hangUp()
}

// withWeb is use, with the web to itself.
func (s *server) withWeb(work func(*web) error) error {
	return s.use(func() error {
		s.web.mu.Lock()
		defer s.web.mu.Unlock()
		return work(&s.web)
	})
}

// obeyWebSettings acts on changes alone, so that "parallax ui" has the last word between them.
func (s *server) obeyWebSettings() {
	err := s.withWeb(func(w *web) (err error) {
		old, now := w.settings, s.config().API
		w.settings = now
		if old == now {
			return nil
		}
		wanted := now.Enabled || w.front != nil && !old.Enabled
		if !wanted || old.Addr != now.Addr {
			err = s.stopWeb("settings")
		}
		if wanted && err == nil {
			err = s.startWeb("settings")
		}
		return err
	})
	if err != nil && !errors.Is(err, errStopping) {
		slog.Warn("the REST API does not follow its settings", "cause", err)
	}
}

func (s *server) Web(_ context.Context, request *ipc.WebRequest) (*ipc.WebReply, error) {
	if s.daemon == nil {
		return nil, failure(`"parallax mount" starts the daemon that serves them`, "%s is not mounted, so it has no page and no REST API", s.path())
	}
	s.obeyWebSettings() // they may have been set a moment ago
	reply := &ipc.WebReply{}
	return reply, s.withWeb(func(w *web) error {
		if request.Stop {
			return s.stopWeb("owner")
		} else if err := s.startWeb("owner"); err != nil {
			return err
		}
		reply.Address, reply.Token, reply.Link = w.front.Address(), string(w.front.Token()), w.front.Link()
		reply.Launcher = []byte(filepath.Join(s.statePath(), launcherName))
		const launcher = `<!doctype html><title>parallax</title><meta http-equiv="refresh" content="0;url=%[1]s"><a href="%[1]s">Open the timeline</a>`
		return s.state().WriteFile(launcherName, fmt.Appendf(nil, launcher, html.EscapeString(reply.Link)), 0o600)
	})
}

// startWeb answers nobody before the start is in the audit log.
func (s *server) startWeb(by string) error {
	w := &s.web
	if w.front != nil {
		return nil
	}
	listener, err := net.Listen("tcp", w.settings.Addr)
	if err != nil {
		return failure(`choose another with "parallax config set api.addr", where port 0 is any free one`, "the REST API has no address: %v", err)
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		return errors.Join(failure("set api.addr to 127.0.0.1:0", "%s is not on loopback on this machine", w.settings.Addr), listener.Close())
	}
	inner, data := bufconn.Listen(256<<10), apiData{Address: "http://" + listener.Addr().String()}
	front, err := rest.New(rest.Options{
		Workspace: s.path, Page: page.Handler(), Dial: inner.DialContext, Owner: s.owner, Knows: s.knowsToken,
		LoggedIn: func() error {
			return explain(s.use(func() error { return s.record(audit.Event{Type: eventAPILogin, Data: data}) }))
		},
	})
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	if err := s.record(audit.Event{Type: eventAPIStarted, Data: apiData{data.Address, by}}); err != nil {
		front.Close()
		return errors.Join(err, listener.Close())
	}
	w.front, w.back = front, s.serve(inner, s.admit)
	front.Start(listener)
	return nil
}

func (s *server) knowsToken(token ipc.Token) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(s.owner)) == 1 || s.daemon.pipeline.SessionOf(token) != ""
}

func (s *server) stopWeb(by string) error {
	if s.web.front == nil {
		return nil
	}
	data := apiData{s.web.front.Address(), by}
	s.web.hangUp()
	return s.record(audit.Event{Type: eventAPIStopped, Data: data})
}

func (w *web) hangUp() {
	if w.front != nil {
		w.front.Close()
		// It waits for the calls that it ends, and those may wait for a lock that is held here.
		go w.back.Stop()
	}
	w.front, w.back = nil, nil
	w.trail.Drop()
}
