package pipeline

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/session"
	"parallax/engine/internal/timers"
	"parallax/fusefs"
	"parallax/shield"
)

const (
	maxGroups     = 16
	longestWindow = time.Minute
)

type refusalData struct {
	session    string
	Rule       string          `json:"rule,omitempty"`
	Decision   shield.Decision `json:"decision,omitempty"`
	Count      int             `json:"count"`
	Operations []string        `json:"operations"`
	Paths      []string        `json:"paths"`
	Command    string          `json:"command,omitempty"`
}

// A refusalLog only counts a refusal, as the store's write lock may be held, and records it later.
// The first after a quiet time goes into the log at once. While more come, the wait doubles up to a minute.
type refusalLog struct {
	log     *session.Recorder
	config  *atomic.Pointer[Config]
	timers  timers.Group
	writing sync.Mutex // held from taking the groups until they are in the log

	mu      sync.Mutex
	groups  []*refusalData
	timer   timers.Timer // set until a window has passed without any
	stopped bool
}

func (r *refusalLog) add(cause *cow.Cause, c fusefs.Change, v shield.Verdict) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.groups, func(g *refusalData) bool { return g.session == cause.Session && g.Rule == v.Rule })
	if i < 0 {
		i = min(len(r.groups), maxGroups)
		if i < maxGroups {
			r.groups = append(r.groups, &refusalData{session: cause.Session, Rule: v.Rule, Decision: v.Decision, Command: cause.Command})
		} else if i == len(r.groups) {
			r.groups = append(r.groups, &refusalData{}) // all the rest
		}
	}
	g := r.groups[i]
	g.Count++
	g.Operations = include(g.Operations, string(c.Op))
	g.Paths = include(include(g.Paths, fit.Clip(c.Path, maxNote)), fit.Clip(c.To, maxNote))
	if !r.timer.IsSet() {
		r.flushAfter(0)
	}
}

func include(list []string, item string) []string {
	if item == "" || len(list) == fit.MaxListed || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// flushAfter needs the lock.
func (r *refusalLog) flushAfter(window time.Duration) {
	if r.stopped {
		return
	}
	r.timer = r.timers.After(window, func() {
		some := r.flush()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.timer = timers.Timer{}
		if some || len(r.groups) > 0 {
			r.flushAfter(min(max(2*window, time.Second), longestWindow))
		}
	})
}

// flush records the refusals that have been counted, and reports whether there were any.
func (r *refusalLog) flush() bool {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	groups := r.groups
	r.groups = nil
	r.mu.Unlock()
	var events []audit.Event
	for _, g := range groups {
		g.Command = r.config.Load().scrub(g.Command, maxSummary)
		events = append(events, audit.Event{Type: eventRefused, Session: g.session, Data: g})
	}
	logFailure(r.log.Record(events...))
	return len(groups) > 0
}

func (r *refusalLog) close() {
	r.flush()
	r.mu.Lock()
	r.stopped = true
	r.timer.Cancel()
	r.mu.Unlock()
	r.timers.Wait()
}
