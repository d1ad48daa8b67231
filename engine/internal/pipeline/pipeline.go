// Package pipeline owns the way of an intent: Shield, the person, the audit log,
// a snapshot and the outcome. Every kind of caller goes through the same methods.
//
// Two invariants give the order of its steps:
//
//  1. Nothing is allowed, approved or begun before the audit log says so.
//  2. The mount asks the pipeline about changes from inside the store's door. So
//     the pipeline never calls the store, or waits, while it holds its own lock.
package pipeline

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/memory"
	"parallax/ipc"
	"parallax/shield"
)

// The limits that docs/api.md states.
const (
	maxSessions       = 256
	maxWaiting        = 64
	maxWaitingEach    = 8
	maxUnredeemedEach = 256
	maxRunningEach    = 64
	maxAnswersEach    = 1024

	verdictLifetime = time.Minute
	actionLifetime  = time.Hour
)

// Log is the audit log.
type Log interface {
	Append(...audit.Event) error
	Checkpoint() error
}

// History is the store.
type History interface {
	Begin(*cow.Cause) (uint64, error)
	End(*cow.Cause) error
}

// Options connect a pipeline.
type Options struct {
	Log     Log
	History History
	// Digest stands for contents in the audit log.
	Digest func(string) (string, error)
	// AnyConfined reports whether a confined session is open.
	AnyConfined func() bool
	// Cut closes the connections of a session. It must not call the pipeline.
	Cut func(session string)
	// Observe sees each event, also one that is off the record. It must not call the pipeline.
	Observe func(audit.Event)
	// ReadFile reads a small file of the covered tree, by a relative path.
	ReadFile func(name string) ([]byte, error)
}

// Judges are those who decide, as the policy and the settings have them now.
type Judges struct {
	// Options are what Shield was made from.
	Options   shield.Options
	Shield    *shield.Shield
	Evaluator *shield.Evaluator // nil without Tier 2
	Keys      []string          // of models, to be kept out of the audit log
	Memory    *memory.Files
	Flow      Flow
	Patience  time.Duration // with the person
}

// A Pipeline is safe for concurrent use.
type Pipeline struct {
	Options
	judges   atomic.Pointer[Judges]
	guarded  atomic.Bool
	running  atomic.Int64 // actions, so that the mount need not ask while there is none
	loose    atomic.Int64 // sessions that are not confined, which the mount cannot tell by a mark
	proposed atomic.Int64

	signer   signer
	refusals refusals
	timers   sync.WaitGroup // those that are due, or at work

	mu       sync.Mutex
	sessions map[string]*session
	tokens   map[[sha256.Size]byte]*session // by digest, so that a lookup's time says nothing
	waiting  []*request
	changed  chan struct{} // closed when waiting changes
}

// New makes a pipeline. It needs SetJudges before any other call.
func New(options Options) *Pipeline {
	return &Pipeline{
		Options: options, sessions: map[string]*session{}, tokens: map[[sha256.Size]byte]*session{}, changed: make(chan struct{}),
	}
}

// SetJudges puts a policy and settings in force.
func (p *Pipeline) SetJudges(j *Judges) {
	p.judges.Store(j)
	p.guarded.Store(j.Shield.Guard().Active())
}

// Close ends every session, and leaves the last checkpoint to the log's owner.
// No other call may be running.
func (p *Pipeline) Close() error {
	err := p.endAll("the workspace was unmounted")
	p.Flush()
	p.stopTimers()
	return err
}

// A timer is one that Close can wait for.
type timer struct {
	*time.Timer
	group *sync.WaitGroup
}

func (p *Pipeline) after(wait time.Duration, work func()) timer {
	p.timers.Add(1)
	return timer{time.AfterFunc(wait, func() { defer p.timers.Done(); work() }), &p.timers}
}

func (t timer) cancel() {
	if t.Timer != nil && t.Stop() {
		t.group.Done()
	}
}

func (p *Pipeline) stopTimers() {
	p.refusals.stop()
	p.signer.stop()
	p.timers.Wait()
}

func refusal(code codes.Code, hint, format string, args ...any) error {
	return &ipc.Error{Code: code, Message: fmt.Sprintf(format, args...), Hint: hint}
}
