// Package config owns the settings: their keys, the files that hold them, and
// the watching of those files.
package config

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Durability says how much of history a power cut can take.
type Durability string

// The levels of durability.
const (
	Standard Durability = "standard"
	Strict   Durability = "strict"
)

// Config is the settings in force. A limit of 0 is no limit.
type Config struct {
	Durability   Durability
	MaxSnapshots int
	MaxAge       time.Duration
	MaxSize      int64
	MinAge       time.Duration
	Regenerable  []string

	BaselineFileSize, BaselineSize int64 // for these, 0 is nothing

	ApprovalTimeout time.Duration
	Evaluator       Evaluator
	Flow            Flow
	Sandbox         Sandbox
	Classifier      Classifier
	Chat            Chat
	Memory          []string // files of the workspace, besides MEMORY.md and USER.md
	API             API

	// Settings has the same for people to read, in the order of the keys.
	Settings []Setting
}

// An Origin says where a value comes from.
type Origin string

// The origins, each of which overrides those before it.
const (
	Default   Origin = "default"
	User      Origin = "user"
	Workspace Origin = "workspace"
)

// A Setting is a key's value, in the one spelling that all its forms share.
type Setting struct {
	Key, Value string
	Origin     Origin
}

type key struct {
	name, preset, about string
	list                bool // its value is items between commas
	// read stores a value, and returns its usual spelling, which it must also take.
	read func(c *Config, value string) (string, error)
}

// A new setting needs an entry in keys and a field of Config. "go generate ./cmd/dist/..." then adds it to the manual.
var keys = slices.Concat([]key{
	{
		name: "chronicle.durability", preset: "standard",
		about: "With standard, history is synced each second. With strict, it is also synced before every destructive change, which is much slower.",
		read:  func(c *Config, v string) (string, error) { return readChoice(&c.Durability, v, Standard, Strict) },
	},
	{
		name: "chronicle.max_snapshots", preset: "100000",
		about: "How many snapshots to keep. 0 is no limit.",
		read:  func(c *Config, v string) (string, error) { return readCount(&c.MaxSnapshots, v) },
	},
	{
		name: "chronicle.max_age_days", preset: "30",
		about: "For how many days to keep snapshots. 0 is no limit.",
		read:  func(c *Config, v string) (string, error) { return readDays(&c.MaxAge, v) },
	},
	{
		name: "chronicle.max_size", preset: "20GiB",
		about: "The target size of history. No change is refused because of it. 0 is no limit.",
		read:  func(c *Config, v string) (string, error) { return readSize(&c.MaxSize, v) },
	},
	{
		name: "chronicle.min_age", preset: "1d",
		about: "Snapshots younger than this are kept, whatever the limits say.",
		read:  func(c *Config, v string) (string, error) { return readDuration(&c.MinAge, v) },
	},
	{
		name: "chronicle.regenerable", list: true,
		preset: "node_modules, target, __pycache__, .venv, .tox, .next, .nuxt, .turbo, .gradle, .pytest_cache, .mypy_cache, .ruff_cache, .parcel-cache",
		about:  "Names of folders that the baseline leaves out and whose history goes first, if git ignores them and a manifest is beside them.",
		read:   func(c *Config, v string) (string, error) { return readPatterns(&c.Regenerable, v) },
	},
	{
		name: "baseline.max_file_size", preset: "64MiB",
		about: "The largest file that the baseline copies. A larger one is kept against deletion, and not against overwriting.",
		read:  func(c *Config, v string) (string, error) { return readSize(&c.BaselineFileSize, v) },
	},
	{
		name: "baseline.max_size", preset: "4GiB",
		about: "How much the baseline copies in all, small files first. It never takes more than half of the free room.",
		read:  func(c *Config, v string) (string, error) { return readSize(&c.BaselineSize, v) },
	},
	{
		name: "shield.approval_timeout", preset: "5m",
		about: "How long a request waits for your approval before it is denied.",
		read:  func(c *Config, v string) (string, error) { return readTimeout(&c.ApprovalTimeout, v) },
	},
}, endpointKeys("shield.evaluator", "An OpenAI-compatible endpoint whose model weighs escalations before you are asked.",
	func(c *Config) *Endpoint { return &c.Evaluator.Endpoint },
), []key{
	{
		name: "shield.evaluator.timeout", preset: "30s",
		about: "How long to wait for the evaluator's model.",
		read:  func(c *Config, v string) (string, error) { return readTimeout(&c.Evaluator.Timeout, v) },
	},
	{
		name: "shield.evaluator.per_minute", preset: "10",
		about: "How many requests the evaluator may get in a minute. Beyond that, you are asked.",
		read:  func(c *Config, v string) (string, error) { return readPositive(&c.Evaluator.PerMinute, v) },
	},
	{
		name: "shield.evaluator.per_day", preset: "100",
		about: "How many requests the evaluator may get in a day from this workspace.",
		read:  func(c *Config, v string) (string, error) { return readPositive(&c.Evaluator.PerDay, v) },
	},
	{
		name: "sandbox.read", list: true,
		about: "More paths that a confined session may read.",
		read:  func(c *Config, v string) (string, error) { return readPaths(&c.Sandbox.Read, v) },
	},
	{
		name: "sandbox.write", list: true,
		about: "More paths that a confined session may write. Changes there are not captured.",
		read:  func(c *Config, v string) (string, error) { return readPaths(&c.Sandbox.Write, v) },
	},
	{
		name: "sandbox.allow_hosts", list: true,
		about: "The only hosts that a confined session may reach. With none, the network is open.",
		read:  func(c *Config, v string) (string, error) { return readHosts(&c.Sandbox.AllowHosts, v) },
	},
	{
		name: "sandbox.env", list: true,
		about: "Environment variables that a confined session gets, though they hold secrets. A * stands for any text.",
		read:  func(c *Config, v string) (string, error) { return readVariables(&c.Sandbox.Env, v) },
	},
	{
		name: "sandbox.ssh_agent", preset: "false",
		about: "Whether a confined session may use your ssh-agent.",
		read:  func(c *Config, v string) (string, error) { return readSwitch(&c.Sandbox.SSHAgent, v) },
	},
	{
		name: "sandbox.max_abi", preset: "0",
		about: "The newest version of Landlock to use, to see how an older kernel behaves. 0 is no limit.",
		read:  func(c *Config, v string) (string, error) { return readABI(&c.Sandbox.MaxABI, v) },
	},
	{
		name: "sandbox.namespaces", preset: "auto",
		about: "With auto, a session gets mounts of its own where the machine allows it. With off, it never does.",
		read:  func(c *Config, v string) (string, error) { return readNamespaces(&c.Sandbox.NoNamespaces, v) },
	},
	{
		name: "sandbox.trusted_hosts", list: true,
		about: "Hosts that need no approval after a session has read a secret, besides its provider and your registries.",
		read:  func(c *Config, v string) (string, error) { return readHosts(&c.Sandbox.TrustedHosts, v) },
	},
}, flowKeys, classifierKeys, chatKeys, apiKeys)

// Keys lists the names of the keys.
func Keys() (names []string) {
	for _, k := range keys {
		names = append(names, k.name)
	}
	return names
}

// fold gives a key's name the spelling that the table has.
func fold(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
}

func findKey(name string) (key, error) {
	i := slices.IndexFunc(keys, func(k key) bool { return k.name == fold(name) })
	if i < 0 {
		return key{}, fmt.Errorf("unknown key %.80q; the keys are: %s", name, strings.Join(Keys(), ", "))
	}
	return keys[i], nil
}

// check returns the usual spelling of a value.
func (k key) check(value string) (string, error) {
	if !utf8.ValidString(value) {
		return "", fmt.Errorf("%s: %q is not UTF-8", k.name, value)
	}
	usual, err := k.read(new(Config), strings.TrimSpace(value))
	if err != nil {
		return "", fmt.Errorf("%s: %w", k.name, err)
	}
	return usual, nil
}

// A Layer is what one file sets. The zero Layer sets nothing.
type Layer struct{ values map[string]string }

// Merge lays the user's settings over the defaults, and the workspace's over those.
func Merge(user, workspace Layer) (c Config) {
	for _, k := range keys {
		s := Setting{k.name, k.preset, Default}
		if value, set := workspace.values[k.name]; set {
			s.Value, s.Origin = value, Workspace
		} else if value, set := user.values[k.name]; set {
			s.Value, s.Origin = value, User
		}
		_, _ = k.read(&c, s.Value) // a layer holds only what has been checked
		c.Settings = append(c.Settings, s)
	}
	return c
}

// Template is what a new file starts with. It sets nothing, so that it hides no other layer.
func Template() []byte {
	text := []byte("# Settings of parallax, with their defaults. To change one, take away its \"#\".\n" +
		"# A workspace's file overrides the user's. \"parallax config show\" lists what is in force.\n")
	for _, k := range keys {
		text = fmt.Appendf(text, "\n# %s\n#%s: %s\n", k.about, k.name, k.format(k.preset))
	}
	return text
}
