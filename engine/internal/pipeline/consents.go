package pipeline

import (
	"slices"
	"sync"
	"time"

	"parallax/engine/internal/session"
	"parallax/shield"
)

// A consent is an allowed action, as it bears on the programs that start for it.
type consent struct {
	*action
	acts []shield.Act
	// process is set if the action was the start of a program. What that goes on to start is
	// its own doing, so there the rules must be the same, and not the arguments.
	process Process
	used    bool
}

// consents keeps the person from being asked twice about one thing. It is safe for concurrent use.
type consents struct {
	mu    sync.Mutex
	given map[*session.Session][]*consent // oldest first
}

// toCommand is for each command that an agent has announced and begun.
func (all *consents) toCommand(a *action, acts []shield.Act) {
	all.mu.Lock()
	defer all.mu.Unlock()
	// An agent does not report that its user has said no. It just goes on to its next command.
	if given, found := all.given[a.session]; found {
		all.given[a.session] = slices.DeleteFunc(given, func(c *consent) bool { return c.delegated && !c.used && c.outcome.Load() == nil })
	}
	all.add(&consent{action: a, acts: acts})
}

func (all *consents) toProcess(a *action, process Process, acts []shield.Act) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.add(&consent{action: a, acts: acts, process: process})
}

// add needs the lock.
func (all *consents) add(c *consent) {
	const maxEach = 1024
	if len(c.acts) == 0 || c.session.Err() != nil {
		return
	} else if all.given == nil {
		all.given = map[*session.Session][]*consent{}
	}
	given := all.given[c.session]
	all.given[c.session] = append(given[max(len(given)+1-maxEach, 0):], c)
}

func (all *consents) forget(s *session.Session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.given, s)
}

// find returns an action whose consent covers all the acts of a launch, or nil.
func (all *consents) find(judge *shield.Shield, s *session.Session, l Launch, acts []shield.Act) *action {
	if len(acts) == 0 { // then it is Shield that has failed
		return nil
	}
	lineage := slices.AppendSeq([]Process{l.Process}, l.Ancestors)
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, c := range slices.Backward(all.given[s]) {
		if c.reaches(lineage) && !slices.ContainsFunc(acts, func(act shield.Act) bool { return !c.covers(judge, act) }) {
			c.used = true
			return c.action
		}
	}
	return nil
}

// reaches lets a command that was sent to the background start a little after it was reported.
func (c *consent) reaches(lineage []Process) bool {
	if c.process != (Process{}) {
		return slices.Contains(lineage, c.process)
	}
	ended := c.outcome.Load()
	return ended == nil || !ended.failed && !c.used && time.Since(ended.at) < verdictLifetime
}

func (c *consent) covers(judge *shield.Shield, act shield.Act) bool {
	return slices.ContainsFunc(c.acts, func(own shield.Act) bool {
		return own.Rule == act.Rule && c.process != (Process{}) || judge.Foresees(own, act)
	})
}
