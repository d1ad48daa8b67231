package pipeline

import (
	"slices"
	"sync"
	"time"

	"parallax/audit"
	"parallax/cow"
	"parallax/fusefs"
	"parallax/shield"
)

const (
	maxGroups     = 16
	maxListed     = 20
	longestWindow = time.Minute
)

// refusals are counted in the door, and recorded outside it. The first after a quiet
// time goes into the log at once. While more come, the wait doubles up to a minute.
type refusals struct {
	writing sync.Mutex // held from taking the groups until they are in the log

	mu      sync.Mutex
	groups  []*refusalData
	timer   timer // set until a window has passed without any
	stopped bool
}

func (p *Pipeline) refuse(cause *cow.Cause, c fusefs.Change, v shield.Verdict) {
	if p.offRecord(cause) {
		complain(p.record(audit.Event{Type: eventRefused, Session: cause.Session, Data: offRecord{&refusalData{Rule: v.Rule, Count: 1}}}))
		return
	}
	r := &p.refusals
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
	g.Paths = include(include(g.Paths, clip(c.Path, maxNote)), clip(c.To, maxNote))
	if r.timer.Timer == nil {
		p.flushAfter(0)
	}
}

func include(list []string, item string) []string {
	if item == "" || len(list) == maxListed || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// flushAfter needs the lock of the refusals.
func (p *Pipeline) flushAfter(window time.Duration) {
	r := &p.refusals
	if r.stopped {
		return
	}
	r.timer = p.after(window, func() {
		some := p.Flush()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.timer = (timer{})
		if some || len(r.groups) > 0 {
			p.flushAfter(min(max(2*window, time.Second), longestWindow))
		}
	})
}

// Flush records the refusals that have been counted, and reports whether there were any.
func (p *Pipeline) Flush() bool {
	r := &p.refusals
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	groups := r.groups
	r.groups = nil
	r.mu.Unlock()
	var events []audit.Event
	for _, g := range groups {
		g.Command = p.scrub(g.Command, maxSummary)
		events = append(events, audit.Event{Type: eventRefused, Session: g.session, Data: g})
	}
	complain(p.record(events...))
	return len(groups) > 0
}

func (r *refusals) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	r.timer.cancel()
}
