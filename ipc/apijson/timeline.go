package apijson

import (
	"cmp"
	"encoding/json"
	"time"

	"parallax/ipc"
)

// A Step of the timeline is a snapshot with the intents behind it, or one intent that opened none.
type Step struct {
	Snapshot *Snapshot `json:"snapshot,omitempty" doc:"There is none for an intent that was blocked, waits, or changes no file."`
	Actions  []Action  `json:"actions" doc:"The first 20 intents behind it. There are none for a change that was not announced."`
}

// An Action is what the audit log says of one intent.
type Action struct {
	ID       string         `json:"id"`
	Time     time.Time      `json:"time"`
	Session  string         `json:"session"`
	Intent   RecordedIntent `json:"intent"`
	State    string         `json:"state" jsonschema:"enum=judging,enum=waiting,enum=allowed,enum=blocked,enum=expired,enum=rejected,enum=running,enum=executed,enum=failed,enum=interrupted"`
	Tier     int32          `json:"tier" doc:"The tier that gave the last verdict. 3 is the person."`
	Rule     string         `json:"rule,omitempty"`
	Severity string         `json:"severity,omitempty"`
	Answer   string         `json:"answer,omitempty" jsonschema:"enum=approved,enum=denied,enum=timed_out,enum=withdrawn,enum=delegated" doc:"What became of an escalation."`
	Reason   string         `json:"reason,omitempty" doc:"The person's or the model's reason, or why the action could not begin."`
	Error    string         `json:"error,omitempty" doc:"Why it failed."`
	Turn     int64          `json:"turn,omitempty" doc:"It is the same for all the intents of one prompt."`
}

// A RecordedIntent is an intent as the audit log has it: with secrets masked, and without contents.
type RecordedIntent struct {
	Type        string    `json:"type"`
	Dir         string    `json:"cwd,omitempty"`
	Command     string    `json:"command,omitempty"`
	Path        string    `json:"path,omitempty"`
	Source      string    `json:"source,omitempty"`
	Destination string    `json:"destination,omitempty"`
	Method      string    `json:"method,omitempty"`
	URL         string    `json:"url,omitempty"`
	To          string    `json:"to,omitempty"`
	Subject     string    `json:"subject,omitempty"`
	Content     *Contents `json:"content,omitempty"`
	Body        *Contents `json:"body,omitempty"`
}

// Contents stands in the audit log for the bytes themselves.
type Contents struct {
	Size   int64  `json:"size"`
	Digest string `json:"digest"`
}

// StepOf converts the message.
func StepOf(m *ipc.TimelineStep) Step {
	step := Step{Actions: List(m.Actions, actionOf)}
	if m.Snapshot != nil {
		step.Snapshot = new(SnapshotOf(m.Snapshot))
	}
	return step
}

func actionOf(m *ipc.TimelineAction) Action {
	action := Action{
		ID: m.Id, Time: m.Time.AsTime(), Session: m.Session, State: m.State, Tier: m.Tier, Rule: m.Rule, Severity: m.Severity,
		Answer: m.Answer, Reason: m.Reason, Error: m.Error, Turn: m.Turn,
	}
	_ = json.Unmarshal(m.Intent, &action.Intent) // an entry that was tampered with shows what it can
	return action
}

// An Author is a session that history or the audit log knows.
type Author struct {
	Name      string    `json:"name"`
	Agent     string    `json:"agent,omitempty" doc:"There is none for a terminal or a service."`
	Prompt    string    `json:"prompt,omitempty" doc:"Its first prompt."`
	First     time.Time `json:"first" doc:"When it began."`
	Last      time.Time `json:"last" doc:"When it last acted."`
	Open      bool      `json:"open" doc:"Its agent is still at work."`
	Snapshots int64     `json:"snapshots" doc:"How many it has made, pruned ones included."`
	Blocked   int64     `json:"blocked" doc:"How many of its intents were blocked."`
	Created   int64     `json:"created" doc:"This and the next three are sums over its snapshots that history still has."`
	Modified  int64     `json:"modified"`
	Deleted   int64     `json:"deleted"`
	Renamed   int64     `json:"renamed"`
	Undone    string    `json:"undone" jsonschema:"enum=yes,enum=partly,enum=no"`
}

// AuthorOf converts the message.
func AuthorOf(m *ipc.Author) Author {
	return Author{
		Name: m.Session, Agent: m.Agent, Prompt: m.Prompt, First: m.First.AsTime(), Last: m.Last.AsTime(), Open: m.Open,
		Snapshots: m.Snapshots, Blocked: m.Blocked,
		Created: m.Created, Modified: m.Modified, Deleted: m.Deleted, Renamed: m.Renamed, Undone: cmp.Or(m.Undone, "no"),
	}
}
