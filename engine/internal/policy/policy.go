// Package policy owns the way in which the user's policy file and a workspace's
// become one policy.
package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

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

var actions = []string{"deny", "ask", "allow"}

// A Layer is what one valid file says. The zero Layer says nothing.
type Layer struct {
	Preset string // empty if it names none
	Digest string // the SHA-256 of the file; empty if it has neither preset nor rule
	rules  map[string][]*yaml.Node
}

// Count returns the number of rules that deny, ask or allow.
func (l Layer) Count(action string) int { return len(l.rules[action]) }

// Parse reads a file. A rule without a name gets one from its line, after prefix.
func Parse(text []byte, prefix string) (Layer, error) {
	parsed, err := shield.ParsePolicy(text)
	if err != nil {
		return Layer{}, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil || len(document.Content) == 0 {
		return Layer{}, err
	}
	l := Layer{rules: map[string][]*yaml.Node{}}
	for key, value := range fields(plain(document.Content[0])) {
		if key == "preset" {
			l.Preset = parsed.Preset()
		} else if slices.Contains(actions, key) {
			rules := value.Content
			if value.Kind == yaml.MappingNode {
				rules = []*yaml.Node{value}
			}
			for _, rule := range rules {
				if fields(rule)["name"] == nil {
					rule.Content = append(rule.Content, scalar("name"), scalar(fmt.Sprintf("%s%s:%d", prefix, key, rule.Line)))
				}
				l.rules[key] = append(l.rules[key], rule)
			}
		}
	}
	if digest := sha256.Sum256(text); l.Preset != "" || len(l.rules) > 0 {
		l.Digest = hex.EncodeToString(digest[:])
	}
	return l, nil
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// plain copies a node without its aliases, which mean nothing in another document.
func plain(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Kind == yaml.ScalarNode {
		return scalar(n.Value)
	}
	copied := &yaml.Node{Kind: n.Kind, Line: n.Line, Style: yaml.FlowStyle}
	for _, child := range n.Content {
		copied.Content = append(copied.Content, plain(child))
	}
	return copied
}

func fields(mapping *yaml.Node) map[string]*yaml.Node {
	all := map[string]*yaml.Node{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		all[strings.ToLower(strings.TrimSpace(pair[0].Value))] = pair[1]
	}
	return all
}

// Merge returns the policy with the rules of both layers, and the last preset that is named.
func Merge(user, workspace Layer) (shield.Policy, error) {
	merged := map[string]any{"version": 1}
	for _, l := range []Layer{user, workspace} {
		if l.Preset != "" {
			merged["preset"] = l.Preset
		}
	}
	for _, action := range actions {
		merged[action] = slices.Concat(user.rules[action], workspace.rules[action])
	}
	text, err := yaml.Marshal(merged)
	if err != nil {
		return shield.Policy{}, err
	}
	p, err := shield.ParsePolicy(text)
	if err != nil { // each is valid, so this is a limit, and its line is in no file
		_, limit, _ := strings.Cut(err.Error(), "the policy has ")
		return p, fmt.Errorf("your policy and the workspace's are too large together%s", strings.TrimSuffix(": "+limit, ": "))
	}
	return p, nil
}
