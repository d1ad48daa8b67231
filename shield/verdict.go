package shield

import "parallax/shield/internal/policy"

// A Decision says whether an intent may go ahead. Only Allow lets it.
type Decision string

// The decisions.
const (
	Allow    Decision = "allow"
	Escalate Decision = "escalate"
	Block    Decision = "block"
)

// A Severity is how much harm a rule expects.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
)

// A Verdict is a decision, and where it came from.
type Verdict struct {
	Decision Decision `json:"decision"`
	Tier     int      `json:"tier"`
	Rule     string   `json:"rule"` // empty if no rule had anything to say
	// Reason is for the agent. Unless the decision is Allow, it says what to do instead.
	Reason   string   `json:"reason"`
	Severity Severity `json:"severity,omitempty"`
	// Grounds is a digest of every rule that objects to an escalated intent, of where
	// its paths lead, and of the scripts that it runs. An approval holds only while it stays the same.
	Grounds string `json:"-"`
}

func verdictOf(r policy.Ruling) Verdict {
	v := Verdict{Decision: Allow, Rule: r.Rule, Reason: r.Reason}
	switch {
	case r.Fixed:
		v.Decision, v.Severity = Block, Critical
	case r.Action == policy.Deny:
		v.Decision, v.Severity = Block, High
	case r.Action == policy.Ask:
		v.Decision, v.Severity = Escalate, Medium
	}
	return v
}
