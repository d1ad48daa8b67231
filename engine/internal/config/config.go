// Package config owns a workspace's settings, and the reading of them.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// FileName is the file's name in the store.
const FileName = "config.yaml"

// Template is what a new store starts with.
const Template = `# Settings of this workspace. They are read when it is mounted.
chronicle:
  # standard: history goes to the disk each second, and before any fsync returns.
  # strict:   also before every destructive change, which is much slower.
  durability: standard
`

const maxSize = 1 << 20

// Durability says how much of history a power cut can take.
type Durability string

// The levels of durability.
const (
	Standard Durability = "standard"
	Strict   Durability = "strict"
)

// Config is the settings in force.
type Config struct {
	Durability Durability
}

// settings has a reader for each key.
var settings = map[string]func(c *Config, value string) error{
	"chronicle.durability": func(c *Config, value string) error {
		c.Durability = Durability(strings.ToLower(strings.TrimSpace(value)))
		if c.Durability != Standard && c.Durability != Strict {
			return fmt.Errorf("is %q, but must be %s or %s", value, Standard, Strict)
		}
		return nil
	},
}

// Read takes the defaults, and what r says over them. Letter case does not count,
// and a key may be written with dots instead of nesting.
func Read(r io.Reader) (Config, error) {
	p := parser{Config: Config{Durability: Standard}, seen: map[string]int{}}
	text, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return p.Config, err
	} else if len(text) > maxSize {
		return p.Config, errors.New("it is larger than 1 MiB")
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return p.Config, nil
		} else if err != nil {
			return p.Config, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
		}
		if err := p.section("", document.Content[0]); err != nil {
			return p.Config, err
		}
	}
}

type parser struct {
	Config
	seen map[string]int // the line of each key
}

// section goes no deeper than the known keys do, whatever the file holds.
func (p *parser) section(prefix string, node *yaml.Node) error {
	if node.Tag == "!!null" {
		return nil
	} else if node.Kind != yaml.MappingNode {
		return fmt.Errorf(`line %d: expected "key: value" lines`, node.Line)
	}
	keys := slices.Sorted(maps.Keys(settings))
	for pair := range slices.Chunk(node.Content, 2) {
		key, line, value := prefix+strings.ToLower(pair[0].Value), pair[0].Line, pair[1]
		if value.Alias != nil {
			value = value.Alias
		}
		var err error
		switch {
		case settings[key] != nil:
			err = p.set(key, line, value)
		case slices.ContainsFunc(keys, func(known string) bool { return strings.HasPrefix(known, key+".") }):
			err = p.section(key+".", value)
		default:
			err = fmt.Errorf("line %d: unknown key %q; the keys are: %s", line, prefix+pair[0].Value, strings.Join(keys, ", "))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) set(key string, line int, value *yaml.Node) error {
	if first := p.seen[key]; first != 0 {
		return fmt.Errorf("line %d: %s is already set on line %d", line, key, first)
	}
	if p.seen[key] = line; value.Tag == "!!null" {
		return nil
	} else if value.Kind != yaml.ScalarNode {
		return fmt.Errorf("line %d: %s takes a single value", line, key)
	}
	if err := settings[key](&p.Config, value.Value); err != nil {
		return fmt.Errorf("line %d: %s %w", line, key, err)
	}
	return nil
}
