package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"parallax/internal/yamlfile"
)

// Limits on a policy.
const (
	MaxSize     = 256 << 10
	maxPatterns = 1024 // in all, with braces expanded
	maxPattern  = 1024 // bytes
)

// Parse reads a policy. An empty file is the default policy.
func Parse(raw []byte) (Policy, error) {
	var p parser
	if len(raw) > MaxSize {
		return Policy{}, errors.New("it is larger than 256 KiB")
	}
	documents, err := yamlfile.Documents(raw)
	if err != nil {
		return Policy{}, err
	}
	for i, document := range documents {
		if i > 0 && !isNull(document.Content[0]) {
			return Policy{}, errorAt(document, "a second document starts; put all rules in one")
		}
	}
	if len(documents) == 0 || isNull(documents[0].Content[0]) {
		return p.policy, nil
	}
	return p.policy, p.top(documents[0].Content[0])
}

func errorAt(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...))
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

type parser struct {
	policy Policy
}

// fields calls each for the keys of a mapping, which must be among known.
func fields(n *yaml.Node, known []string, each func(key string, value *yaml.Node) error) error {
	if n.Kind != yaml.MappingNode {
		return errorAt(n, "expected keys and values; the keys are: %s", strings.Join(known, ", "))
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := strings.ToLower(strings.TrimSpace(pair[0].Value))
		if !slices.Contains(known, key) {
			return errorAt(pair[0], "unknown key %q; the keys are: %s", pair[0].Value, strings.Join(known, ", "))
		} else if seen[key] != 0 {
			return errorAt(pair[0], "%s is already set on line %d", key, seen[key])
		}
		seen[key] = pair[0].Line
		if err := each(key, unalias(pair[1])); err != nil {
			return err
		}
	}
	return nil
}

// items returns the items of a list. One value stands for a list of one.
func items(n *yaml.Node) []*yaml.Node {
	if isNull(n) {
		return nil
	} else if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	return n.Content
}

func (p *parser) top(n *yaml.Node) error {
	versioned := false
	err := fields(n, []string{"version", "preset", "deny", "ask", "allow"}, func(key string, value *yaml.Node) error {
		switch key {
		case "version":
			versioned = true
			if value.Value != "1" && value.Value != "1.0" {
				return errorAt(value, "version %q is not one that this parallax reads; it reads version 1", value.Value)
			}
		case "preset":
			p.policy.Preset = strings.ToLower(strings.TrimSpace(value.Value))
			if !slices.Contains([]string{Default, Strict, Permissive}, p.policy.Preset) {
				return errorAt(value, "unknown preset %q; the presets are: default, strict, permissive", value.Value)
			}
		default:
			for _, item := range items(value) {
				if err := p.rule(key, unalias(item)); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err == nil && !versioned {
		return errorAt(n, `the version is missing; start the file with "version: 1"`)
	}
	return err
}

func (p *parser) rule(action string, n *yaml.Node) error {
	rule := Rule{Action: map[string]Action{"deny": Deny, "ask": Ask, "allow": Allow}[action], Name: fmt.Sprintf("%s:%d", action, n.Line), unnamed: true}
	lists := map[string]*[]string{"type": &rule.Types, "path": &rule.Paths, "command": &rule.Commands, "host": &rule.Hosts}
	err := fields(n, []string{"name", "reason", "type", "path", "command", "host"}, func(key string, value *yaml.Node) (err error) {
		switch {
		case lists[key] != nil:
			*lists[key], err = p.list(key, value)
		case value.Kind != yaml.ScalarNode || strings.TrimSpace(value.Value) == "":
			return errorAt(value, "%s must be text", key)
		case key == "name":
			rule.Name, rule.unnamed = value.Value, false
		default:
			rule.Reason = strings.TrimSpace(value.Value)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case len(rule.Types)+len(rule.Paths)+len(rule.Commands)+len(rule.Hosts) == 0:
		return errorAt(n, "the rule matches nothing; give it a type, path, command or host")
	case len(rule.Paths) > 0 && len(rule.Hosts) > 0:
		return errorAt(n, "no effect has both a path and a host; make two rules of it")
	}
	p.policy.Rules = append(p.policy.Rules, rule)
	return nil
}

func (p *parser) list(key string, n *yaml.Node) (list []string, _ error) {
	if n.Value == "~" { // YAML's word for nothing
		n = &yaml.Node{Kind: yaml.ScalarNode, Value: "~", Line: n.Line}
	}
	for _, item := range items(n) {
		item = unalias(item)
		text := strings.TrimSpace(item.Value)
		if item.Kind != yaml.ScalarNode || text == "" {
			return nil, errorAt(item, "a %s must be text; put it in quotes", key)
		} else if len(text) > maxPattern {
			return nil, errorAt(item, "the %s is longer than %d bytes", key, maxPattern)
		}
		patterns, err := normalise(key, text)
		if err != nil {
			return nil, errorAt(item, "%s %q: %v", key, text, err)
		}
		p.policy.patterns += len(patterns)
		if p.policy.patterns > maxPatterns {
			return nil, errorAt(item, "the policy has more than %d patterns", maxPatterns)
		}
		list = append(list, patterns...)
	}
	if len(list) == 0 {
		return nil, errorAt(n, "%s is empty; give it a value or remove it", key)
	}
	return list, nil
}
