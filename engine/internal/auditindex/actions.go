package auditindex

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"sort"
	"strings"
	"time"

	"parallax/audit"
)

// actions knows which lines belong to each intent.
type actions struct {
	ordered    []*Action
	byID       map[string]*Action
	bySnapshot map[uint64][]*Action
	turns      map[string]int // the line of each session's latest prompt
	mounted    int            // the line of the last mount, which no action outlives
}

func newActions() actions {
	return actions{byID: map[string]*Action{}, bySnapshot: map[uint64][]*Action{}, turns: map[string]int{}}
}

// An Action is one proposed intent.
type Action struct {
	ID   string
	Time time.Time
	Turn int // the line of its session's latest prompt, or 0

	session  string
	lines    []int
	snapshot uint64
	rejected bool
	plain    bool // a read to which nothing happened but that it was allowed
}

// Line is where it was proposed.
func (a *Action) Line() int { return a.lines[0] }

func (x *actions) follow(e audit.Entry) {
	switch e.Type {
	case "mount":
		x.mounted = e.Line
	case "session.prompt":
		x.turns[e.Session] = e.Line
	case "session.opened", "session.ended":
		delete(x.turns, e.Session)
	}
	var data struct {
		Action, Type, Decision string
		Snapshot               uint64
	}
	if !strings.HasPrefix(e.Type, "action.") || json.Unmarshal(e.Data, &data) != nil {
		return
	}
	a := x.byID[data.Action]
	if e.Type == "action.proposed" {
		a = &Action{ID: data.Action, Time: e.Time, Turn: x.turns[e.Session], session: e.Session, plain: data.Type == "read_file"}
		x.ordered, x.byID[a.ID] = append(x.ordered, a), a
	} else if a == nil { // a mere check, or a Begin with a made-up id
		return
	}
	if e.Type == "action.rejected" { // any session can have these written, for any id and at any length
		if a.rejected || e.Session != a.session {
			return
		}
		a.rejected = true
	}
	a.lines = append(a.lines, e.Line)
	a.plain = a.plain && (data.Decision == "" || data.Decision == "allow")
	if e.Type == "action.began" && data.Snapshot != 0 {
		a.snapshot, x.bySnapshot[data.Snapshot] = data.Snapshot, append(x.bySnapshot[data.Snapshot], a)
	}
}

// OfSnapshot returns the actions of a snapshot. One that was cut in two is known to its
// second snapshot only by that one's label.
func (v *View) OfSnapshot(snapshot uint64, label string) []*Action {
	if found := v.bySnapshot[snapshot]; len(found) > 0 || v.byID[label] == nil {
		return found
	}
	return []*Action{v.byID[label]}
}

// WithoutSnapshot yields the actions that were proposed before a line and opened no snapshot, newest first.
func (v *View) WithoutSnapshot(before int, session string, reads bool) iter.Seq[*Action] {
	return func(yield func(*Action) bool) {
		end := sort.Search(len(v.ordered), func(i int) bool { return v.ordered[i].Line() >= before })
		for _, a := range slices.Backward(v.ordered[:end]) {
			if a.snapshot == 0 && (reads || !a.plain) && (session == "" || session == a.session) && !yield(a) {
				return
			}
		}
	}
}

// LineAfter returns the line of the first action that was proposed after t, or that after the last.
func (v *View) LineAfter(t time.Time) int {
	if i := sort.Search(len(v.ordered), func(i int) bool { return v.ordered[i].Time.After(t) }); i < len(v.ordered) {
		return v.ordered[i].Line()
	}
	return v.Lines() + 1
}

// An Outcome is what became of an action. ipc.TimelineAction explains the fields.
type Outcome struct {
	Session                       string
	Intent                        json.RawMessage
	State, Answer                 string
	Tier                          int
	Rule, Severity, Reason, Error string
}

const personTier = 3

// Outcome reads the entries of an action.
func (v *View) Outcome(a *Action) (o Outcome, _ error) {
	for _, number := range a.lines {
		e, ok, err := v.Entry(number)
		if err != nil {
			return o, err
		} else if ok {
			o.take(e)
		}
	}
	if a.Line() < v.mounted && slices.Contains([]string{"judging", "waiting", "allowed", "running"}, o.State) || o.State == "" {
		o.State = "interrupted"
	}
	return o, nil
}

func (o *Outcome) take(e audit.Entry) {
	var data struct {
		Decision, Rule, Severity, Reason, Error string
		Tier                                    int
	}
	_ = json.Unmarshal(e.Data, &data) // it was whole when it was indexed
	step := strings.TrimPrefix(e.Type, "action.")
	if step == "rejected" && o.State != "allowed" { // it was begun twice, or against its verdict, which stands
		return
	}
	if data.Decision != "" {
		o.Tier, o.Rule, o.Severity = data.Tier, cmp.Or(data.Rule, o.Rule), cmp.Or(data.Severity, o.Severity)
	}
	o.Reason, o.Error = cmp.Or(data.Reason, o.Reason), cmp.Or(data.Error, o.Error)
	switch step {
	case "proposed":
		o.State, o.Session, o.Intent = "judging", e.Session, e.Data
	case "evaluated":
		if data.Decision == "allow" {
			o.State = "allowed"
		}
	case "escalated":
		o.State = "waiting"
	case "delegated":
		o.State, o.Answer = "allowed", step
	case "approved":
		o.State, o.Answer, o.Tier = "allowed", step, personTier
	case "denied", "timed_out", "withdrawn":
		o.State, o.Answer, o.Tier = "blocked", step, personTier
	case "began":
		o.State = "running"
	case "blocked", "expired", "rejected", "executed", "failed":
		o.State = step
	}
}
