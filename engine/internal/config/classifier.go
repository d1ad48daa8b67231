package config

import (
	"fmt"
	"slices"
	"strings"

	"parallax/shield"
)

// Classifier is the settings of the model in Tier 1.
type Classifier struct {
	Enabled   bool
	Mode      string
	Addr      string // HOST:PORT on loopback, or unix:PATH
	SkipTypes []shield.Type
}

var classifierKeys = []key{
	{
		name: "shield.classifier_enabled", preset: "false",
		about: "Whether a model looks for prompt injection beside the rules. \"parallax classifier setup\" installs it.",
		read:  func(c *Config, v string) (string, error) { return readSwitch(&c.Classifier.Enabled, v) },
	},
	{
		name: "shield.classifier_mode", preset: "sidecar",
		about: "How the classifier runs. The only mode is sidecar, a process of its own.",
		read:  func(c *Config, v string) (string, error) { return readChoice(&c.Classifier.Mode, v, "sidecar") },
	},
	{
		name: "shield.classifier_addr", preset: "localhost:8090",
		about: "Where to look for a sidecar before starting one: on loopback, or unix:PATH.",
		read: func(c *Config, v string) (string, error) {
			if path, local := strings.CutPrefix(v, "unix:"); local {
				return readText(&c.Classifier.Addr, v, func(string) bool { return strings.HasPrefix(path, "/") }, "unix: and an absolute path")
			}
			return readLoopback(&c.Classifier.Addr, v)
		},
	},
	{
		name: "shield.classifier_skip_types", list: true,
		about: "Types of intent whose text and results the classifier does not read.",
		read:  func(c *Config, v string) (string, error) { return readTypes(&c.Classifier.SkipTypes, v) },
	},
}

func readTypes(into *[]shield.Type, value string) (string, error) {
	known := []shield.Type{
		shield.ExecuteCommand, shield.ReadFile, shield.WriteFile, shield.DeleteFile, shield.MoveFile, shield.HTTPRequest, shield.SendEmail, shield.MemoryWrite,
	}
	*into = nil
	usual := items(fold(value))
	for _, item := range usual {
		*into = append(*into, shield.Type(item))
		if !slices.Contains(known, shield.Type(item)) {
			return "", fmt.Errorf("%.80q is not one of %q", item, known)
		}
	}
	return strings.Join(usual, ", "), nil
}
