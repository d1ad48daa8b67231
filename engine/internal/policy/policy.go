// Package policy owns the way in which the user's policy file and a workspace's
// become one policy.
package policy

import (
	"crypto/sha256"
	"fmt"

	"parallax/shield"
)

// FileName is the name of both files.
const FileName = "policy.yaml"

// Template is what a new file starts with. It says nothing.
const Template = `# Shield's policy. The rules in your file and in a workspace's apply together:
# deny beats ask, and ask beats allow. A workspace's preset overrides yours.
version: 1

#preset: default   # or strict, or permissive
#deny:
#  - path: migrations/
#    type: [write_file, delete_file, move_file]
#    reason: Applied migrations never change.
#ask:
#  - command: git push
#allow:
#  - host: staging.example.com
`

// A Layer is what one valid file says. The zero Layer says nothing.
type Layer struct {
	shield.PolicySummary
	Digest string // the SHA-256 of the file; empty if it has neither preset nor rule
	policy shield.Policy
}

// Parse reads the text of a file.
func Parse(text []byte) (Layer, error) {
	parsed, err := shield.ParsePolicy(text)
	if err != nil {
		return Layer{}, err
	}
	l := Layer{PolicySummary: parsed.Summary(), policy: parsed}
	if l.PolicySummary != (shield.PolicySummary{}) {
		l.Digest = fmt.Sprintf("%x", sha256.Sum256(text))
	}
	return l, nil
}

// Merge returns the policy with the rules of both layers, and the last preset that is named.
func Merge(user, workspace Layer) (shield.Policy, error) {
	merged, err := user.policy.Merge(workspace.policy, "workspace-")
	if err != nil {
		return merged, fmt.Errorf("your policy and the workspace's are too large together: %w", err)
	}
	return merged, nil
}
