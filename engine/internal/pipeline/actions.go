package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/session"
	"parallax/engine/internal/timers"
	"parallax/shield"
)

// An action is one proposal, from its verdict to its outcome.
type action struct {
	id, hash   string
	session    *session.Session
	escalation shield.Verdict // of Tier 0 or 1, if there was one
	approved   bool           // by the person
	agentAsks  bool           // its agent can ask the user
	delegated  bool           // and has been left to
	addsNotes  bool           // it would add notes to a memory file
	expires    time.Time
	timer      timers.Timer

	// These are set once it has begun.
	call     string     // the agent's id for its tool call, if it gave one
	cause    *cow.Cause // nil if it changes no file
	snapshot uint64
	commands map[string]bool // those that have made a change for it, if it runs any
	grant    *grant
	outcome  atomic.Pointer[outcome] // nil while it runs
}

type outcome struct {
	at     time.Time
	failed bool
}

func newAction(s *session.Session, in shield.Intent) *action {
	return &action{id: session.NewID(10), hash: in.Hash(), session: s}
}

// actions tracks those that have been allowed, until they expire or are reported.
type actions struct {
	history History
	config  *atomic.Pointer[Config]
	timers  timers.Group
	count   atomic.Int64 // of those that run, so that the mount need not lock while there is none

	mu         sync.Mutex
	unredeemed map[*session.Session]map[string]*action
	running    map[*session.Session][]*action // oldest first
}

func newActions(history History, config *atomic.Pointer[Config]) *actions {
	return &actions{
		history: history, config: config,
		unredeemed: map[*session.Session]map[string]*action{}, running: map[*session.Session][]*action{},
	}
}

// issue keeps an allowing verdict until it is redeemed or expires.
func (t *actions) issue(a *action, v shield.Verdict) (Ruling, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := a.session
	if err := s.Err(); err != nil {
		return Ruling{}, err
	}
	if len(t.unredeemed[s]) >= maxUnredeemedEach {
		v, err := a.overLimit(fmt.Sprintf("%d verdicts of this session have not been used", maxUnredeemedEach))
		if err != nil {
			return Ruling{}, err
		}
		return a.block(v)
	}
	if t.unredeemed[s] == nil {
		t.unredeemed[s] = map[string]*action{}
	}
	// The wall clock, since the other one stands still while the machine sleeps.
	t.unredeemed[s][a.id], a.expires = a, time.Now().Add(verdictLifetime).Round(0)
	a.timer = t.timers.After(verdictLifetime, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		logFailure(t.expire(a))
	})
	return Ruling{v, a.id, a.expires, a.delegated}, nil
}

// expire needs the lock.
func (t *actions) expire(a *action) error {
	if t.unredeemed[a.session][a.id] == nil {
		return nil
	}
	delete(t.unredeemed[a.session], a.id)
	a.timer.Cancel()
	return a.session.Record(a.event(eventExpired))
}

// take uses up the verdict of an action, and returns nil if there is none.
func (t *actions) take(s *session.Session, id string) *action {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.unredeemed[s][id]
	if a != nil {
		delete(t.unredeemed[s], id)
		a.timer.Cancel()
	}
	return a
}

// begin opens the snapshot of an action that has a cause, and records that it runs.
func (t *actions) begin(a *action) (err error) {
	if a.cause != nil {
		if a.snapshot, err = t.history.Begin(a.cause); err != nil {
			return errors.Join(err, t.conclude(a, "its snapshot could not be opened"))
		}
	}
	surplus, err := t.add(a)
	if err != nil {
		return errors.Join(err, t.conclude(a, "it could not begin"))
	} else if surplus != nil {
		logFailure(t.finish(surplus, "too many later actions began before it was reported"))
	}
	return nil
}

// add returns the session's oldest action if it now runs too many.
func (t *actions) add(a *action) (surplus *action, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := a.session
	if err := s.Err(); err != nil {
		return nil, err
	}
	if err := s.Note(eventBegan, outcomeData{Action: a.id, Snapshot: a.snapshot}); err != nil {
		return nil, err
	}
	t.count.Add(1)
	a.timer = t.timers.After(actionLifetime, func() { logFailure(t.finish(a, "it was not reported within an hour")) })
	t.running[s] = append(t.running[s], a)
	if len(t.running[s]) > maxRunningEach {
		return t.running[s][0], nil
	}
	return nil, nil
}

// remove reports true to the one caller who is to conclude a running action.
func (t *actions) remove(a *action) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.Index(t.running[a.session], a)
	if i < 0 {
		return false
	}
	t.running[a.session] = slices.Delete(t.running[a.session], i, i+1)
	if len(t.running[a.session]) == 0 {
		delete(t.running, a.session)
	}
	t.count.Add(-1)
	a.timer.Cancel()
	return true
}

// report concludes an action for its agent, which must hear if it has ended already.
func (t *actions) report(a *action, failure string) error {
	if !t.remove(a) {
		return cmp.Or(a.session.Err(), errNotRunning(a.id))
	}
	return t.conclude(a, failure)
}

func errNotRunning(id string) error {
	return apierror.New(codes.NotFound, "begin an action first, and report it once", "no action %.80q is running in this session", id)
}

// finish fails an action that was not reported, if it still runs.
func (t *actions) finish(a *action, why string) error {
	if !t.remove(a) {
		return nil
	}
	return t.conclude(a, why)
}

// conclude closes an action's snapshot, and records its outcome. An empty failure is success.
func (t *actions) conclude(a *action, failure string) (err error) {
	a.outcome.Store(&outcome{time.Now(), failure != ""})
	if a.snapshot != 0 {
		err = t.history.End(a.cause)
	}
	kind := eventExecuted
	if failure != "" {
		kind = eventFailed
	}
	return errors.Join(err, a.session.Note(kind, outcomeData{a.id, a.snapshot, t.config.Load().scrub(failure, maxNote)}))
}

// endAll is for a session that has ended, and so can add no more.
func (t *actions) endAll(s *session.Session) (err error) {
	t.mu.Lock()
	for _, a := range t.unredeemed[s] {
		err = errors.Join(err, t.expire(a))
	}
	delete(t.unredeemed, s)
	t.mu.Unlock()
	for _, a := range t.runningIn(s) {
		err = errors.Join(err, t.finish(a, "its session ended before it was reported"))
	}
	return err
}

func (t *actions) runningIn(s *session.Session) []*action {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.running[s])
}

// grants returns those of the open sessions that pass a test.
func (t *actions) grants(of func(*session.Session) bool) (grants []*grant) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for s, running := range t.running {
		for _, a := range running {
			if a.grant != nil && of(s) && s.Err() == nil {
				grants = append(grants, a.grant)
			}
		}
	}
	return grants
}

// attribute returns the cause of the session's newest action, unless the command already works
// for one that still runs. Without any, it returns the command.
func (t *actions) attribute(s *session.Session, command *cow.Cause) *cow.Cause {
	t.mu.Lock()
	defer t.mu.Unlock()
	var newest *action
	for _, a := range t.running[s] {
		if a.commands[command.Key] {
			return a.causeFor(command)
		} else if a.cause != nil {
			newest = a
		}
	}
	if newest == nil {
		return command
	}
	const maxCommands = 4096
	if newest.commands != nil && len(newest.commands) < maxCommands {
		newest.commands[command.Key] = true
	}
	return newest.causeFor(command)
}

// causeFor returns the action's cause, as confined as the command that makes the change.
func (a *action) causeFor(command *cow.Cause) *cow.Cause {
	cause := *a.cause
	cause.Confined = command.Confined
	return &cause
}
