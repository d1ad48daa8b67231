package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"parallax/internal/yamlfile"
)

const maxFileSize = 1 << 20

var errTooLarge = errors.New("it is larger than 1 MiB")

// Parse reads the text of a file. Letter case does not count, and a key may be
// written with dots instead of nesting.
func Parse(raw []byte) (Layer, error) {
	if len(raw) > maxFileSize {
		return Layer{}, errTooLarge
	}
	entries, err := outline(string(raw))
	if err != nil {
		return Layer{}, err
	}
	values, lines := map[string]string{}, map[string]int{}
	for _, e := range entries {
		if isSection(e.name) {
			continue
		} else if first := lines[e.name]; first != 0 {
			return Layer{}, fmt.Errorf("line %d: %s is already set on line %d", e.key.Line, e.name, first)
		}
		lines[e.name] = e.key.Line
		k, err := findKey(e.name)
		if err == nil && !isNull(e.value) {
			values[k.name], err = k.fromYAML(e.value)
		}
		if err != nil {
			return Layer{}, fmt.Errorf("line %d: %w", e.key.Line, err)
		}
	}
	return Layer{values}, nil
}

// An entry is a key or a section, as it stands in a file.
type entry struct {
	name       string // in full
	key, value *yaml.Node
	parent     *yaml.Node
}

func isSection(name string) bool {
	return slices.ContainsFunc(keys, func(k key) bool { return strings.HasPrefix(k.name, name+".") })
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func resolved(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

// outline lists the entries of a file in their order. It goes no deeper than the
// known keys do, whatever the file holds.
func outline(text string) (entries []entry, err error) {
	var walk func(prefix string, node *yaml.Node) error
	walk = func(prefix string, node *yaml.Node) error {
		if isNull(node) {
			return nil
		} else if node.Kind != yaml.MappingNode {
			return fmt.Errorf(`line %d: expected "key: value" lines`, node.Line)
		}
		for pair := range slices.Chunk(node.Content, 2) {
			e := entry{prefix + fold(pair[0].Value), pair[0], pair[1], node}
			entries = append(entries, e)
			if isSection(e.name) {
				if err := walk(e.name+".", e.value); err != nil {
					return err
				}
			}
		}
		return nil
	}
	all, err := yamlfile.Documents([]byte(text))
	for i := 0; err == nil && i < len(all); i++ {
		err = walk("", all[i].Content[0])
	}
	return entries, err
}

// fromYAML returns the usual spelling of a value in a file.
func (k key) fromYAML(node *yaml.Node) (string, error) {
	node = resolved(node)
	if node.Kind == yaml.ScalarNode {
		return k.check(node.Value)
	} else if !k.list {
		return "", fmt.Errorf("%s takes a single value", k.name)
	}
	if node.Kind != yaml.SequenceNode || slices.ContainsFunc(node.Content, func(n *yaml.Node) bool { return resolved(n).Kind != yaml.ScalarNode }) {
		return "", fmt.Errorf(`%s takes a list such as [build, "*.egg-info"]`, k.name)
	}
	var all []string
	for _, item := range node.Content {
		all = append(all, resolved(item).Value)
	}
	return k.check(strings.Join(all, ","))
}
