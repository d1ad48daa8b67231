// Package pipeline owns the way of an intent: Shield, the person, the audit log, a snapshot and
// the outcome. Every kind of caller goes through the same methods. It also has the Guard, which
// judges system calls by the same rules.
//
// Two invariants give the order of its steps:
//
//  1. Nothing is allowed, approved or begun before the audit log says so.
//  2. The mount asks the Guard about a change while it holds the store's write lock. So
//     nothing here calls the store, or waits, while it holds a lock of its own.
package pipeline

import (
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"parallax/cow"
	"parallax/engine/internal/guarded"
	"parallax/engine/internal/memory"
	"parallax/engine/internal/session"
)

// The limits that docs/api.md states.
const (
	maxWaiting        = 64
	maxWaitingEach    = 8
	maxUnredeemedEach = 256
	maxRunningEach    = 64
	maxAnswersEach    = 1024

	verdictLifetime = time.Minute
	actionLifetime  = time.Hour
)

// History is the store.
type History interface {
	Begin(*cow.Cause) (uint64, error)
	End(*cow.Cause) error
}

// Options connect a pipeline.
type Options struct {
	Log     session.Log
	History History
	Notes   *memory.Writer
	// Digest stands for contents in the audit log.
	Digest func(string) (string, error)
	// AnyTagged reports whether processes of a confined session may be running.
	AnyTagged func() bool
	// ReadFile reads a small file of the covered tree, by a relative path.
	ReadFile func(name string) ([]byte, error)
}

// A Pipeline is safe for concurrent use.
type Pipeline struct {
	Sessions  *session.Registry
	Approvals *Approvals
	Guard     *Guard
	Proposed  atomic.Int64 // counts the intents so far

	log      *session.Recorder
	digest   func(string) (string, error)
	notes    *memory.Writer
	actions  *actions
	consents consents
	config   *atomic.Pointer[Config] // shared with the parts
}

// New makes a pipeline. It needs SetConfig before any other call.
func New(o Options) *Pipeline {
	log, config := session.NewRecorder(o.Log), new(atomic.Pointer[Config])
	p := &Pipeline{
		Sessions: session.NewRegistry(log), Approvals: newApprovals(log, config),
		log: log, digest: o.Digest, notes: o.Notes, actions: newActions(o.History, config), config: config,
	}
	p.Guard = &Guard{
		sessions: p.Sessions, actions: p.actions, config: config, anyTagged: o.AnyTagged, readFile: o.ReadFile,
		refusals: refusalLog{log: log, config: config},
	}
	p.Guard.layout.Store(&guarded.Layout{})
	return p
}

// Config returns the policy and the settings in force.
func (p *Pipeline) Config() *Config { return p.config.Load() }

// SetConfig puts a policy and settings in force.
func (p *Pipeline) SetConfig(c *Config) {
	c.guard = c.Shield.Guard()
	p.config.Store(c)
}

// EndSession voids a session's token and verdicts, withdraws its requests and fails its running actions.
func (p *Pipeline) EndSession(s *session.Session, reason string) error {
	return p.Sessions.End(s, reason, func() error {
		p.consents.forget(s)
		return errors.Join(p.Approvals.withdrawAll(s), p.actions.endAll(s))
	})
}

// Close ends every session, and leaves the last checkpoint to the log's owner.
// No other call may be running.
func (p *Pipeline) Close() (err error) {
	for _, s := range p.Sessions.All() {
		err = errors.Join(err, p.EndSession(s, "the workspace was unmounted"))
	}
	p.Guard.refusals.close()
	p.actions.timers.Wait()
	p.log.Close()
	return err
}

// logFailure is for a failure that has no caller to hear of it.
func logFailure(err error) {
	if err != nil {
		slog.Error("cannot record what Shield did", "cause", err)
	}
}
