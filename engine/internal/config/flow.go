package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"parallax/shield"
)

// FlowMode says what comes of the verdicts of flow control.
type FlowMode string

// The modes.
const (
	Enforce   FlowMode = "enforce"
	AuditOnly FlowMode = "audit"
)

// Flow is the settings of information-flow control.
type Flow struct {
	Mode   FlowMode
	Labels shield.Labels
	Table  shield.FlowTable
}

var flowKeys = []key{
	{
		name: "shield.flow.mode", preset: string(Enforce),
		about: "With enforce, flow control acts on its decisions. With audit, it only records them.",
		read:  func(c *Config, v string) (string, error) { return readChoice(&c.Flow.Mode, v, Enforce, AuditOnly) },
	},
	labelKey(shield.LevelInternal, ""),
	labelKey(shield.LevelConfidential, ".env, .env.*, *.tfvars, !*.example, !*.sample, !*.template"),
	labelKey(shield.LevelRestricted, "id_rsa, id_ecdsa, id_ed25519, master.key, service-account*.json, *.tfstate, !test*, !fixtures, !node_modules, !site-packages"),
	labelKey(shield.LevelCritical, ""),
	sinkKey(shield.SinkNetwork, "restricted=ask, critical=block"),
	sinkKey(shield.SinkNewHost, "confidential=ask"),
	sinkKey(shield.SinkCommand, "critical=ask"),
	sinkKey(shield.SinkMemory, "restricted=block"),
	sinkKey(shield.SinkWorkspaceWrite, ""),
}

func labelKey(level shield.Level, preset string) key {
	return key{
		name: "shield.flow.labels." + level.String(), preset: preset, list: true,
		about: fmt.Sprintf("Paths whose files are %s. One with ! in front is an exception.", level),
		read: func(c *Config, value string) (string, error) {
			patterns := items(value)
			if len(patterns) > maxPatterns {
				return "", fmt.Errorf("there are %d patterns, and the limit is %d", len(patterns), maxPatterns)
			}
			for _, pattern := range patterns {
				if err := c.Flow.Labels.Add(level, pattern); err != nil {
					return "", err
				}
			}
			return strings.Join(patterns, ", "), nil
		},
	}
}

var flowDecisions = map[string]shield.Decision{"allow": shield.Allow, "ask": shield.Escalate, "block": shield.Block}

func sinkKey(sink shield.Sink, preset string) key {
	return key{
		name: "shield.flow." + string(sink), preset: preset, list: true,
		about: fmt.Sprintf("What the %s sink does from each level on: allow, ask or block.", sink),
		read: func(c *Config, value string) (string, error) {
			row, usual := map[shield.Level]shield.Decision{}, map[shield.Level]string{}
			for _, item := range items(value) {
				name, word, _ := strings.Cut(item, "=")
				level, err := shield.ParseLevel(name)
				word = strings.ToLower(strings.TrimSpace(word))
				if err != nil {
					return "", err
				} else if flowDecisions[word] == "" || row[level] != "" {
					return "", fmt.Errorf("%.80q: give each level once, as %s=allow, =ask or =block", item, level)
				}
				row[level], usual[level] = flowDecisions[word], fmt.Sprintf("%s=%s", level, word)
			}
			if c.Flow.Table == nil {
				c.Flow.Table = shield.FlowTable{}
			}
			c.Flow.Table[sink] = row
			var list []string
			for _, level := range slices.Sorted(maps.Keys(usual)) {
				list = append(list, usual[level])
			}
			return strings.Join(list, ", "), nil
		},
	}
}
