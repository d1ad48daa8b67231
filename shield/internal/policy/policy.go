// Package policy owns Tier 0: the protections that nothing lifts, and the user's own rules.
package policy

import (
	"cmp"
	"fmt"
	"slices"
)

// An Action is what a rule does with what it matches. A greater one wins.
type Action uint8

// The actions.
const (
	None Action = iota
	Allow
	Ask
	Deny
)

// The presets.
const (
	Default    = "default"
	Strict     = "strict"
	Permissive = "permissive"
)

// A Policy is what one file says, or several that were merged.
type Policy struct {
	Preset string // empty if none is named
	Rules  []Rule

	patterns int // in all rules, with braces expanded
}

// Merge returns a policy with the rules of both. The preset of other wins, if it names one.
// Its rules that are named after their lines get prefix, so that a verdict tells the files apart.
func (p Policy) Merge(other Policy, prefix string) (Policy, error) {
	merged := Policy{Preset: cmp.Or(other.Preset, p.Preset), Rules: slices.Clone(p.Rules), patterns: p.patterns + other.patterns}
	if merged.patterns > maxPatterns {
		return Policy{}, fmt.Errorf("more than %d patterns", maxPatterns)
	}
	for _, rule := range other.Rules {
		if rule.unnamed {
			rule.Name = prefix + rule.Name
		}
		merged.Rules = append(merged.Rules, rule)
	}
	return merged, nil
}

// A Rule matches an effect of which each of its lists that is not empty has a match.
type Rule struct {
	Action                        Action
	Name, Reason                  string
	Types, Paths, Commands, Hosts []string

	unnamed bool // Name is made from its action and its line
}

// The types of intent.
const (
	ExecuteCommand = "execute_command"
	ReadFile       = "read_file"
	WriteFile      = "write_file"
	DeleteFile     = "delete_file"
	MoveFile       = "move_file"
	HTTPRequest    = "http_request"
	SendEmail      = "send_email"
	MemoryWrite    = "memory_write"
)

var types = []string{ExecuteCommand, ReadFile, WriteFile, DeleteFile, MoveFile, HTTPRequest, SendEmail, MemoryWrite}

// A Ruling is what Tier 0 says. The zero Ruling says nothing.
type Ruling struct {
	Action       Action
	Rule, Reason string
	Fixed        bool
	OnCalls      bool // the rule names commands or hosts
}

// Or returns the stricter of two rulings, and r if they are alike.
func (r Ruling) Or(other Ruling) Ruling {
	if other.Action > r.Action || other.Fixed && !r.Fixed {
		return other
	}
	return r
}
