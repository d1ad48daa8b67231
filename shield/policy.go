package shield

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"parallax/shield/internal/policy"
)

// A Policy is a user's preset and rules. The zero Policy is the default one.
type Policy struct{ parsed policy.Policy }

// ParsePolicy reads the text of a policy file. An error names its line.
func ParsePolicy(text []byte) (Policy, error) {
	parsed, err := policy.Parse(text)
	if err != nil {
		return Policy{}, err
	}
	return Policy{parsed}, nil
}

// LoadPolicy reads a policy file. With no name it reads the user's, if there is one.
func LoadPolicy(name string) (Policy, error) {
	optional := name == ""
	if optional {
		name = userPolicyFile()
	}
	file, err := os.Open(name)
	if optional && err != nil {
		// A home that is closed to us, as after su, has no policy of ours. A link that leads nowhere is a mistake.
		if _, unseen := os.Lstat(name); unseen != nil {
			return Policy{}, nil
		}
	}
	var p Policy
	if err == nil {
		defer file.Close()
		var text []byte
		text, err = io.ReadAll(io.LimitReader(file, policy.MaxSize+1))
		if err == nil {
			p, err = ParsePolicy(text)
		}
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if err != nil {
		return Policy{}, fmt.Errorf("%s: %w", name, err)
	}
	return p, nil
}

// userPolicyFile is $XDG_CONFIG_HOME/parallax/policy.yaml, or "" for a user without a home.
func userPolicyFile() string {
	base := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(base) {
		base = filepath.Join(os.Getenv("HOME"), ".config")
	}
	if !filepath.IsAbs(base) {
		return ""
	}
	return filepath.Join(base, "parallax", "policy.yaml")
}

// Merge returns a policy with the rules of both, and the preset of other if that names one.
// The rules of other that have no name of their own get prefix before the one from their line.
func (p Policy) Merge(other Policy, prefix string) (Policy, error) {
	merged, err := p.parsed.Merge(other.parsed, prefix)
	return Policy{merged}, err
}

// A PolicySummary says how much a policy contains. The zero value is that of an empty file.
type PolicySummary struct {
	Preset           string // empty if it names none
	Deny, Ask, Allow int    // the numbers of rules
}

// Summary counts the rules.
func (p Policy) Summary() PolicySummary {
	counts := map[policy.Action]int{}
	for _, rule := range p.parsed.Rules {
		counts[rule.Action]++
	}
	return PolicySummary{p.parsed.Preset, counts[policy.Deny], counts[policy.Ask], counts[policy.Allow]}
}

// Preset is "default", "strict" or "permissive".
func (p Policy) Preset() string { return cmp.Or(p.parsed.Preset, policy.Default) }

// Decision is what the preset makes of a built-in rule of some severity.
func (p Policy) Decision(severity Severity) Decision {
	switch {
	case severity == Critical, severity == High && p.Preset() == policy.Strict:
		return Block
	case severity == Medium && p.Preset() == policy.Permissive:
		return Allow
	}
	return Escalate
}
