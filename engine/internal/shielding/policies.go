package shielding

import (
	"encoding/json"
	"fmt"
	"log/slog"

	"parallax/audit"
	"parallax/engine/internal/config"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/policy"
	"parallax/engine/internal/workspace"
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

// policies are the two files, and what the audit log has been told of them.
type policies struct {
	policy.Set
	workspace *workspace.Workspace
	problem   string                   // the last that was audited, while it lasts
	audited   map[config.Origin]string // the digests
}

// reload lets a file that is invalid go on saying what it said.
func (p *policies) reload(files workspace.Files) error {
	problem := fit.Error(p.Load(files.User, files.Workspace))
	if problem != "" && problem != p.problem {
		slog.Warn("a policy is not valid, so the earlier one stays in force", "cause", problem)
		data := problemData{shield.Redact(fmt.Sprintf("%.2000s", problem))}
		if err := p.workspace.Log.Record(audit.Event{Type: eventPolicyInvalid, Data: data}); err != nil {
			return err
		}
	}
	p.problem = problem
	return nil
}

// audit records each file that differs from what the audit log has.
func (p *policies) audit() error {
	w := p.workspace
	if data, err := w.State.Root().ReadFile(auditedPolicyName); p.audited == nil && err == nil && !w.Dir.IsNew {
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
	note(config.User, p.User)
	note(config.Workspace, p.Workspace)
	if err := w.Log.Record(events...); err != nil {
		return err
	}
	p.audited = digests
	if len(events) > 0 || w.Dir.IsNew {
		data, _ := json.Marshal(digests)
		_ = atomicfile.Write(w.State.Root(), auditedPolicyName, data) // likewise
	}
	return nil
}
