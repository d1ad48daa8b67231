package pipeline

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc/codes"

	"parallax/ipc"
	"parallax/shield"
)

// A session is one run of an agent. The pipeline's lock guards its fields.
type session struct {
	id   string // a later session may have the same name
	name string
	Manner
	token [sha256.Size]byte
	life  context.Context
	end   context.CancelFunc

	unredeemed map[string]*action
	running    []*action // oldest first
	answers    map[string]answer
	level      shield.Level      // the highest of what it has read
	flows      map[flowData]bool // those that are in the audit log
	overreach  map[string]bool   // the calls that its token has been refused

	opened time.Time
	prompt string // of the present turn, fit to keep
}

// A count in this pattern would add milliseconds to every start of the program.
var sessionName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pN._@+-]*$`) })

func newID(size int) string { return strings.ToLower(rand.Text()[:size]) }

// A Manner is how a session is held.
type Manner struct {
	OTR      bool
	Confined bool
}

// OpenSession returns the name and the token of a new, ordinary session.
func (p *Pipeline) OpenSession(name string) (string, ipc.Token, error) { return p.Open(name, Manner{}) }

// Open is OpenSession in any manner.
func (p *Pipeline) Open(name string, manner Manner) (string, ipc.Token, error) {
	if name == "" {
		name = "session-" + newID(6)
	} else if !sessionName().MatchString(name) || utf8.RuneCountInString(name) > 64 {
		return "", "", refusal(codes.InvalidArgument, "use up to 64 letters, digits and ._@+-, with a letter or a digit first", "%.80q cannot name a session", name)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sessions[name] != nil {
		return "", "", refusal(codes.FailedPrecondition, "end it first, or choose another name", "the session %s is already open", name)
	} else if len(p.sessions) >= maxSessions {
		return "", "", refusal(codes.ResourceExhausted, "end one first", "%d sessions are open, which is the limit", maxSessions)
	}
	token := ipc.NewToken()
	s := &session{
		id: newID(16), opened: time.Now(), flows: map[flowData]bool{}, name: name, Manner: manner, token: sha256.Sum256([]byte(token)),
		unredeemed: map[string]*action{}, answers: map[string]answer{}, overreach: map[string]bool{},
	}
	if err := p.record(s.event(EventSessionOpened, openedData{s.OTR})); err != nil {
		return "", "", err
	} else if !s.Confined {
		p.loose.Add(1)
	}
	s.life, s.end = context.WithCancel(context.Background())
	p.sessions[name], p.tokens[s.token] = s, s
	return name, token, nil
}

// SessionOf returns the name of the open session that has a token, or "".
func (p *Pipeline) SessionOf(token ipc.Token) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.tokens[sha256.Sum256([]byte(token))]; s != nil {
		return s.name
	}
	return ""
}

// Overreached records that a session's token was refused a call, the first time that it is.
func (p *Pipeline) Overreached(name, call string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.sessions[name]; s != nil && !s.overreach[call] {
		s.overreach[call] = p.record(s.event(eventSessionRefused, callData{call})) == nil
	}
}

func (p *Pipeline) session(name string) (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.sessions[name]; s != nil {
		return s, nil
	}
	return nil, errNoSession(name)
}

func errNoSession(name string) error {
	return refusal(codes.NotFound, "the owner opens one, and an unmount ends it", "no session named %.80q is open", name)
}

// EndSession voids a session's token and verdicts, and fails its running actions.
// It ends even if that cannot be recorded.
func (p *Pipeline) EndSession(name, reason string) error {
	p.mu.Lock()
	s := p.sessions[name]
	if s == nil {
		p.mu.Unlock()
		return errNoSession(name)
	}
	delete(p.sessions, name)
	delete(p.tokens, s.token)
	s.end()
	if !s.Confined {
		p.loose.Add(-1)
	}
	var err error
	for _, r := range slices.Clone(p.waiting) {
		if r.session == s {
			err = errors.Join(err, p.settle(r, withdrawn))
		}
	}
	for _, a := range s.unredeemed {
		err = errors.Join(err, p.expire(a))
	}
	running := slices.Clone(s.running)
	p.mu.Unlock()
	for _, a := range running {
		err = errors.Join(err, p.abandon(a, "its session ended before it was reported"))
	}
	return errors.Join(err, p.record(s.event(EventSessionEnded, endedData{reason})))
}

func (p *Pipeline) endAll(reason string) (err error) {
	p.mu.Lock()
	names := slices.Sorted(maps.Keys(p.sessions))
	p.mu.Unlock()
	for _, name := range names {
		err = errors.Join(err, p.EndSession(name, reason))
	}
	return err
}

// An Open is a session that has not ended.
type Open struct {
	Name  string
	Since time.Time
	Manner
}

// Sessions lists them by name.
func (p *Pipeline) Sessions() (all []Open) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(p.sessions)) {
		all = append(all, Open{name, p.sessions[name].opened, p.sessions[name].Manner})
	}
	return all
}

// Ended returns a channel that is closed once a session is no longer open.
func (p *Pipeline) Ended(name string) (<-chan struct{}, error) {
	s, err := p.session(name)
	if err != nil {
		return nil, err
	}
	return s.life.Done(), nil
}
