package shield

import (
	"fmt"
	"slices"
	"strings"

	"parallax/internal/secret"
	"parallax/shield/internal/effect"
)

// A Level says how much harm information would do in the wrong place.
type Level uint8

// The levels, lowest first. LevelPublic is that of everything without a label.
const (
	LevelPublic Level = iota
	LevelInternal
	LevelConfidential
	LevelRestricted
	LevelCritical
)

var levelNames = []string{"public", "internal", "confidential", "restricted", "critical"}

func (l Level) String() string { return levelNames[min(l, LevelCritical)] }

// ParseLevel reads the name of a level, in any letter case.
func ParseLevel(name string) (Level, error) {
	i := slices.Index(levelNames, strings.ToLower(strings.TrimSpace(name)))
	if i < 0 {
		return 0, fmt.Errorf("unknown level %.80q; the levels are: %s", name, strings.Join(levelNames, ", "))
	}
	return Level(i), nil
}

// A Sink is somewhere that information can go.
type Sink string

// The sinks.
const (
	SinkNetwork        Sink = "network"
	SinkNewHost        Sink = "new_host"
	SinkCommand        Sink = "command"
	SinkMemory         Sink = "memory"
	SinkWorkspaceWrite Sink = "workspace_write"
)

var sinkActions = map[Sink]string{
	SinkNetwork: "reach another machine", SinkNewHost: "reach a new host", SinkCommand: "run a command",
	SinkMemory: "write to memory", SinkWorkspaceWrite: "change the workspace",
}

// A FlowTable says what may go where. A level that a sink does not list is treated
// like the one below it, and the lowest is allowed.
type FlowTable map[Sink]map[Level]Decision

// Judge returns the verdict on information of a level going to a sink.
func (t FlowTable) Judge(level Level, sink Sink) Verdict {
	v := Verdict{Decision: Allow, Rule: fmt.Sprintf("flow-%s-%s", level, strings.ReplaceAll(string(sink), "_", "-"))}
	for l := range level + 1 {
		if decision, listed := t[sink][l]; listed {
			v.Decision = decision
		}
	}
	if v.Decision != Allow {
		v.Severity = High
		v.Reason = fmt.Sprintf("This would %s with %s information, which this session has read or this intent holds. "+
			"Leave the secret out, or ask the user, who can approve it or start a new session.", sinkActions[sink], level)
	}
	return v
}

// Flows returns the sinks that an intent reaches, and the level of its own text:
// LevelRestricted if that surely holds a secret.
func (s *Shield) Flows(in Intent) (sinks []Sink, level Level) {
	defer func() {
		if recover() != nil { // Judge blocks such an intent, and reports it
			sinks, level = []Sink{SinkNetwork, SinkCommand, SinkMemory, SinkWorkspaceWrite}, LevelCritical
		}
	}()
	reach := func(sink Sink, reached bool) {
		if reached && !slices.Contains(sinks, sink) {
			sinks = append(sinks, sink)
		}
	}
	reach(SinkCommand, in.Type == ExecuteCommand)
	reach(SinkMemory, in.Type == MemoryWrite)
	reach(SinkNetwork, in.Type == SendEmail)
	for _, e := range s.trace(&in) {
		if e.Tags&effect.Planted == 0 {
			reach(SinkNetwork, e.Kind == effect.Connect && e.Tags&effect.Loopback == 0)
			reach(SinkMemory, e.Kind == effect.Text && e.Tags&effect.Content != 0)
			reach(SinkWorkspaceWrite, (e.Kind == effect.Write || e.Kind == effect.Delete) && e.Tags&effect.InWorkspace != 0)
		}
	}
	for _, text := range []string{in.Command, in.Content, in.URL, in.Subject, in.Body} {
		if surely, _ := secret.Holds(text[:min(len(text), effect.MaxSize)]); surely {
			level = LevelRestricted
		}
	}
	return sinks, level
}
