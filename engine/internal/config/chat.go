package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Chat is the settings of the built-in agent.
type Chat struct {
	Endpoint
	Timeout  time.Duration
	Context  int
	MaxSteps int
}

var chatKeys = append(endpointKeys("chat", "The OpenAI-compatible endpoint that \"parallax chat\" talks to.", func(c *Config) *Endpoint { return &c.Chat.Endpoint }),
	key{
		name: "chat.timeout", preset: "5m",
		about: "For how long the model may be silent.",
		read:  func(c *Config, v string) (string, error) { return readTimeout(&c.Chat.Timeout, v) },
	},
	key{
		name: "chat.context_tokens", preset: "100000",
		about: "How many tokens the model can take in. A conversation is compacted before it outgrows them.",
		read:  func(c *Config, v string) (string, error) { return readPositive(&c.Chat.Context, v) },
	},
	key{
		name: "chat.max_steps", preset: "100",
		about: "How many times the model may call tools for one prompt.",
		read:  func(c *Config, v string) (string, error) { return readPositive(&c.Chat.MaxSteps, v) },
	},
	key{
		name: "memory.files", list: true,
		about: "Files that sessions may read but not write, besides MEMORY.md and USER.md, such as CLAUDE.md and AGENTS.md.",
		read:  func(c *Config, v string) (string, error) { return readLocalPaths(&c.Memory, v) },
	},
)

func readLocalPaths(into *[]string, value string) (string, error) {
	const most = 32
	paths := items(value)
	if len(paths) > most {
		return "", fmt.Errorf("there are %d files, and the limit is %d", len(paths), most)
	}
	for i, path := range paths {
		paths[i] = filepath.Clean(path)
		if !filepath.IsLocal(path) || paths[i] == "." || len(path) > maxPatternLength || !utf8.ValidString(path) ||
			strings.HasPrefix(path, "~") || strings.ContainsAny(path, "*?[") || strings.ContainsFunc(path, unicode.IsControl) {
			return "", fmt.Errorf("%.80q is not the path of one file from the top of the workspace, such as AGENTS.md", path)
		}
	}
	*into = paths
	return strings.Join(paths, ", "), nil
}
