package session

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"parallax/engine/internal/fit"
	"parallax/engine/internal/proc"
)

// The kinds of refusal in a session's summary.
const (
	RefusedNetwork  = "network"
	RefusedSocket   = "socket"
	RefusedSignal   = "signal"
	RefusedRead     = "read"
	RefusedWrite    = "write"
	RefusedIntent   = "intent"
	RefusedChange   = "change"
	WarnedInjection = "injection"
)

// maxRefusals bounds what one session can make the daemon remember.
const maxRefusals = 256

// A Refusal stands for all those of one kind about the same thing.
type Refusal struct {
	Kind, What, Remedy string
	Count              int64
}

// Refusals are counted for the summary that "parallax run" prints. They are safe for concurrent use.
type Refusals struct {
	mu     sync.Mutex
	list   []Refusal
	untold []Refusal // those of paths, until the agent has heard of them
}

// Add counts a refusal, and reports whether it is the first of its sort.
func (r *Refusals) Add(kind, what, remedy string) (isNew bool) {
	return r.add(kind, what, remedy, kind == RefusedRead || kind == RefusedWrite)
}

// AddExplained is for a refusal of any kind whose remedy names the path. Explain tells of it.
func (r *Refusals) AddExplained(kind, what, remedy string) { r.add(kind, what, remedy, true) }

func (r *Refusals) add(kind, what, remedy string, ofPath bool) (isNew bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	what = fit.Text(what)
	same := func(other Refusal) bool { return other.Kind == kind && other.What == what }
	if len(r.list) >= maxRefusals && !slices.ContainsFunc(r.list, same) {
		what, remedy = "others", ""
	}
	if i := slices.IndexFunc(r.list, same); i >= 0 {
		r.list[i].Count++
		return false
	}
	r.list = append(r.list, Refusal{kind, what, fit.Text(remedy), 1})
	if ofPath {
		r.untold = append(r.untold, r.list[len(r.list)-1])
	}
	return true
}

// Has reports whether there has been such a refusal.
func (r *Refusals) Has(kind, what string) bool {
	return slices.ContainsFunc(r.All(), func(other Refusal) bool { return other.Kind == kind && other.What == what })
}

// All returns them in the order in which they first came.
func (r *Refusals) All() []Refusal {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.list)
}

// Explain tells a model of the paths that were first refused since the last call, or returns "".
// All that it has seen is an errno, which does not say that a sandbox is the cause.
func (r *Refusals) Explain() string {
	const most = 5
	r.mu.Lock()
	defer r.mu.Unlock()
	var lines []string
	for _, refusal := range fit.First(r.untold, most) {
		lines = append(lines, fmt.Sprintf("- %s %q: %q", refusal.Kind, refusal.What, refusal.Remedy))
	}
	r.untold = nil
	if len(lines) == 0 {
		return ""
	}
	return "The sandbox of parallax refused these paths. If the task needs one, do not work around it: " +
		`tell the user, who can allow it as shown. A flag is one with which to start "parallax run" again.` + "\n" + strings.Join(lines, "\n")
}

// CountRule counts what a rule of Shield has refused or warned of. Only a confined session has a summary.
func (s *Session) CountRule(kind, rule string) {
	if !s.Confined {
		return
	}
	remedy := ""
	if !s.OffRecord {
		remedy = "see parallax audit --session " + proc.Quote(s.Name)
	}
	s.Refusals.Add(kind, cmp.Or(rule, "(no rule)"), remedy)
}
