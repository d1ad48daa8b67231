package config

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 1 << 20

var errTooLarge = errors.New("it is larger than 1 MiB")

// Parse reads the text of a file. Letter case does not count, and a key may be
// written with dots instead of nesting.
func Parse(raw []byte) (Layer, error) {
	text, _, err := decode(raw)
	if err != nil {
		return Layer{}, err
	}
	entries, err := outline(text)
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

// tidy leaves one kind of line break, so that YAML counts lines as we do.
var tidy = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n",
	"\u00a0", " ", "\ufeff", "", "\x1a", "")

// decode turns UTF-8, or UTF-16 with a byte order mark, into UTF-8 with LF.
func decode(raw []byte) (text string, crlf bool, err error) {
	if len(raw) > maxFileSize {
		return "", false, errTooLarge
	}
	if text, _, err = transform.String(unicode.BOMOverride(transform.Nop), string(raw)); err != nil {
		return "", false, err
	}
	crlf, text = strings.Contains(text, "\r\n"), tidy.Replace(text)
	lines := strings.Split(text, "\n")
	spaced := slices.ContainsFunc(lines, func(line string) bool { return hasYAML(line) && line[0] == ' ' })
	for i, line := range lines {
		if spaced && hasYAML(line) && line[0] == '\t' { // nothing says how wide it is
			return "", false, fmt.Errorf("line %d: it is indented with a tab, and other lines with spaces", i+1)
		}
		// YAML refuses these too, but names no line.
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", false, fmt.Errorf("line %d: this is not UTF-8; save the file in that encoding", i+1)
		} else if strings.ContainsFunc(line, func(r rune) bool { return r < ' ' && r != '\t' || r >= 0x7f && r < 0xa0 }) {
			return "", false, fmt.Errorf("line %d: there is a control character", i+1)
		}
		rest := strings.TrimLeft(line, " \t")
		lines[i] = strings.ReplaceAll(line[:len(line)-len(rest)], "\t", "        ") + rest
	}
	return strings.Join(lines, "\n"), crlf, nil
}

func documents(text string) (all []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, syntaxError(text, err)
		}
		all = append(all, document)
	}
}

// syntaxError supplies the line where YAML leaves it out: on the first, and for an alias.
func syntaxError(text string, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(message, "anchor") || strings.Contains(message, "alphabetic or numeric") {
		message += `; a pattern that begins with "*" needs quotes`
	}
	if strings.HasPrefix(message, "line ") {
		return errors.New(message)
	}
	line := 1
	if _, rest, found := strings.Cut(message, "unknown anchor '"); found {
		name, _, _ := strings.Cut(rest, "'")
		before, _, _ := strings.Cut(text, "*"+name)
		line += strings.Count(before, "\n")
	}
	return fmt.Errorf("line %d: %s", line, message)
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
	all, err := documents(text)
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
