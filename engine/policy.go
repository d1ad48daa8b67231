package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"

	"parallax/audit"
	"parallax/engine/internal/config"
	"parallax/engine/internal/policy"
	"parallax/internal/atomicfile"
	"parallax/shield"
)

const (
	eventPolicyChanged = "policy.changed"
	eventPolicyInvalid = "policy.invalid"

	// auditedPolicyName is a file of the state directory with the digests that the audit log has.
	auditedPolicyName = "policy.json"
)

type policyData struct {
	Origin config.Origin `json:"origin"`
	Digest string        `json:"digest,omitempty"`
	Preset string        `json:"preset,omitempty"`
	Deny   int           `json:"deny"`
	Ask    int           `json:"ask"`
	Allow  int           `json:"allow"`
}

type problemData struct {
	Error string `json:"error"`
}

// policies are what the two files said when they were last valid.
type policies struct {
	user, workspace policy.Layer
	merged          shield.Policy
	problem         string // the last that was audited, while it lasts
	audited         map[config.Origin]string
}

func (s *settings) policyFile(user bool) config.File {
	return policyBeside(s.file(user))
}

func policyBeside(settings config.File) config.File {
	return settings.Beside(policy.FileName, policy.Template)
}

func invalidPolicy(file config.File, err error) error {
	if file.Origin == config.User {
		return failure(`"parallax config edit --policy --user" mends it`, "%v", err)
	}
	return failure(`"parallax config edit --policy" mends it`, "%v", err)
}

// loadPolicy leaves into as it is if the file is invalid.
func loadPolicy(file config.File, into *policy.Layer) error {
	text, err := file.Text()
	if err != nil {
		return invalidPolicy(file, err)
	}
	layer, err := policy.Parse(text)
	if err != nil {
		return invalidPolicy(file, fmt.Errorf("%s: %w", file.Path, err))
	}
	*into = layer
	return nil
}

// load takes what is valid, and returns the first thing that is not.
func (p *policies) load(s *settings) error {
	user, workspace := p.user, p.workspace
	problem := cmp.Or(loadPolicy(s.policyFile(true), &user), loadPolicy(s.policyFile(false), &workspace))
	merged, err := policy.Merge(user, workspace)
	if err != nil {
		return invalidPolicy(s.policyFile(false), err)
	}
	p.user, p.workspace, p.merged = user, workspace, merged
	return problem
}

// reloadPolicy follows a change of any file, of the policy or of the settings.
func (e *engine) reloadPolicy(s *settings) error {
	if e.daemon == nil {
		return nil
	}
	p := &e.daemon.policies
	problem := errorText(p.load(s))
	if problem != "" && problem != p.problem {
		slog.Warn("a policy is not valid, so the earlier one stays in force", "cause", problem)
		if err := e.record(audit.Event{Type: eventPolicyInvalid, Data: problemData{shield.Redact(fmt.Sprintf("%.2000s", problem))}}); err != nil {
			return err
		}
	}
	p.problem = problem
	return e.appointJudges(s)
}

// auditPolicies records each file that differs from what the audit log has.
func (e *engine) auditPolicies() error {
	p := &e.daemon.policies
	isNew := slices.ContainsFunc(e.events, func(event audit.Event) bool { return event.Type == eventCreated })
	if data, err := e.state().ReadFile(auditedPolicyName); p.audited == nil && err == nil && !isNew {
		_ = json.Unmarshal(data, &p.audited) // at worst, a policy is recorded twice
	}
	var events []audit.Event
	digests := map[config.Origin]string{}
	note := func(origin config.Origin, l policy.Layer) {
		digests[origin] = l.Digest
		if l.Digest != p.audited[origin] {
			events = append(events, audit.Event{Type: eventPolicyChanged, Data: policyData{
				origin, l.Digest, l.Preset, l.Deny, l.Ask, l.Allow,
			}})
		}
	}
	note(config.User, p.user)
	note(config.Workspace, p.workspace)
	if err := e.record(events...); err != nil {
		return err
	}
	p.audited = digests
	if len(events) > 0 || isNew {
		data, _ := json.Marshal(digests)
		_ = atomicfile.Write(e.state(), auditedPolicyName, data) // likewise
	}
	return nil
}
