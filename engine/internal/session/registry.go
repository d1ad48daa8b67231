// Package session owns the open sessions of a daemon: their names and tokens, what each has
// read and been refused, and the way in which their entries reach the audit log.
package session

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/event"
	"parallax/ipc"
)

// MaxOpen is the limit that docs/api.md states.
const MaxOpen = 256

// NewID returns a random id of lowercase letters and digits.
func NewID(size int) string { return strings.ToLower(rand.Text()[:size]) }

// A Registry holds the open sessions. It is safe for concurrent use.
type Registry struct {
	Names Names

	log        *Recorder
	unconfined atomic.Int64

	mu      sync.Mutex
	byName  map[string]*Session
	byToken map[[sha256.Size]byte]*Session // by digest, so that a lookup's time says nothing
}

// NewRegistry returns one with no session.
func NewRegistry(log *Recorder) *Registry {
	return &Registry{log: log, byName: map[string]*Session{}, byToken: map[[sha256.Size]byte]*Session{}}
}

// Open begins a session, once that is recorded. If no name is given, it is named for its agent.
func (r *Registry) Open(name string, options Options) (_ *Session, err error) {
	if name == "" {
		name, _, err = r.Names.Next(options, 1)
	} else {
		err = checkName(name)
	}
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byName[name] != nil {
		return nil, apierror.Failure("end it first, or choose another name", "the session %s is already open", name)
	} else if len(r.byName) >= MaxOpen {
		return nil, apierror.New(codes.ResourceExhausted, "end one first", "%d sessions are open, which is the limit", MaxOpen)
	}
	if err := r.log.Record(event.SessionOpened(name, options.agent(), options.OffRecord)); err != nil {
		return nil, err
	}
	s := &Session{ID: NewID(16), Name: name, Token: ipc.NewToken(), Opened: time.Now(), Options: options, log: r.log, recorded: map[any]bool{}}
	s.life, s.end = context.WithCancel(context.Background())
	r.byName[name], r.byToken[digest(s.Token)] = s, s
	if !s.Confined {
		r.unconfined.Add(1)
	}
	return s, nil
}

func digest(token ipc.Token) [sha256.Size]byte { return sha256.Sum256([]byte(token)) }

// End voids a session's name and token, has windUp finish what it had under way, and records its end.
// The session ends even if that cannot be recorded.
func (r *Registry) End(s *Session, reason string, windUp func() error) error {
	if !r.remove(s) {
		return errNotOpen(s.Name)
	}
	return errors.Join(windUp(), r.log.Record(event.SessionEnded(s.Name, reason)))
}

func (r *Registry) remove(s *Session) bool {
	s.mu.Lock() // so that no entry which is being made under it follows the last one
	defer s.mu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byName[s.Name] != s {
		return false
	}
	delete(r.byName, s.Name)
	delete(r.byToken, digest(s.Token))
	s.end()
	if !s.Confined {
		r.unconfined.Add(-1)
	}
	return true
}

// Find returns the open session of a name, or nil.
func (r *Registry) Find(name string) *Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byName[name]
}

// Get is Find, with an error for a client in place of nil.
func (r *Registry) Get(name string) (*Session, error) {
	if s := r.Find(name); s != nil {
		return s, nil
	}
	return nil, errNotOpen(name)
}

func errNotOpen(name string) error {
	return apierror.New(codes.NotFound, "the owner opens one, and an unmount ends it", "no session named %.80q is open", name)
}

// ByToken returns the open session that has a token, or nil.
func (r *Registry) ByToken(token ipc.Token) *Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byToken[digest(token)]
}

// All lists the open sessions by name.
func (r *Registry) All() []*Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.byName), func(a, b *Session) int { return strings.Compare(a.Name, b.Name) })
}

// AnyUnconfined reports whether a session is open whose processes carry no tag.
func (r *Registry) AnyUnconfined() bool { return r.unconfined.Load() > 0 }
