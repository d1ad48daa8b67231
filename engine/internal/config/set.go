package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"parallax/internal/textfile"
	"parallax/internal/yamlfile"
)

// A Change gives one key a value that has been checked.
type Change struct {
	key   key
	value string
}

// NewChange takes a value as it is typed. A list has commas, or is written in YAML.
func NewChange(name, value string) (c Change, err error) {
	if c.key, err = findKey(name); err != nil {
		return c, err
	}
	value = strings.TrimSpace(value)
	bracketed := strings.HasPrefix(value, "[") && strings.HasSuffix(value, "]")
	if !c.key.list || !bracketed && !strings.HasPrefix(value, "- ") {
		c.value, err = c.key.check(value)
		return c, err
	}
	all, err := yamlfile.Documents([]byte(value))
	if err != nil {
		return c, fmt.Errorf("%s: %w", c.key.name, err)
	}
	c.value, err = c.key.fromYAML(all[0].Content[0])
	return c, err
}

var plainWord = regexp.MustCompile(`^[\w.][\w.-]*$`)

// format writes a value as YAML, on one line.
func (k key) format(value string) string {
	scalar := func(s string) string {
		if plainWord.MatchString(s) && !strings.EqualFold(s, "null") {
			return s
		}
		return strconv.Quote(s)
	}
	if !k.list {
		return scalar(value)
	}
	all := items(value)
	for i, item := range all {
		all[i] = scalar(item)
	}
	return "[" + strings.Join(all, ", ") + "]"
}

var emptyMapping = regexp.MustCompile(`(?m)^ *\{\s*\} *(?:\n|(#)|$)`)

// toLF replaces all that YAML counts as a line break, so that its line numbers are those of the edit.
var toLF = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

// Apply returns a file's text with the change made, in UTF-8. It edits lines, since
// writing the YAML afresh would lose blank lines and move comments. The key's old
// value need not be valid, but the rest must be.
func (c Change) Apply(raw []byte) ([]byte, error) {
	text := string(textfile.Decode(raw))
	crlf := strings.Contains(text, "\r\n")
	text = toLF.Replace(text)
	entries, err := outline(text)
	if err == nil && len(entries) == 0 {
		text = emptyMapping.ReplaceAllString(text, "$1") // no key could follow it
	} else if err == nil && slices.ContainsFunc(entries, func(e entry) bool { return e.parent.Style&yaml.FlowStyle != 0 }) {
		text, err = unfold(text)
		if err == nil {
			entries, err = outline(text)
		}
	}
	if err != nil {
		return nil, err
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	text = strings.Join(c.edit(slices.Collect(strings.Lines(text)), entries), "")
	if crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []byte(text), c.verify(entries, raw, []byte(text))
}

// verify checks that the edit changed its key and no other: YAML has more forms than edit knows.
func (c Change) verify(entries []entry, before, after []byte) error {
	errShape := fmt.Errorf("%s cannot be changed on its own, the way this file is written", c.key.name)
	layer, err := Parse(after)
	if err != nil {
		if _, already := Parse(before); already != nil {
			return err
		}
		return errShape
	}
	want := map[string]string{c.key.name: c.value}
	for _, e := range entries {
		if k, err := findKey(e.name); err == nil && e.name != c.key.name && !isNull(e.value) {
			want[e.name], _ = k.fromYAML(e.value)
		}
	}
	if !maps.Equal(layer.values, want) {
		return errShape
	}
	return nil
}

// unfold rewrites {a: 1, b: 2} with a line for each key.
func unfold(text string) (string, error) {
	var visit func(*yaml.Node)
	visit = func(node *yaml.Node) {
		if node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle != 0 {
			node.Style = 0
			if len(node.Content) > 0 { // a block has no place for a comment after it
				first := node.Content[0]
				first.HeadComment, node.LineComment = strings.TrimSpace(node.LineComment+"\n"+first.HeadComment), ""
			}
		}
		for _, child := range node.Content {
			visit(child)
		}
	}
	all, err := yamlfile.Documents([]byte(text))
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, document := range all {
		visit(document)
		err = errors.Join(err, encoder.Encode(document))
	}
	err = errors.Join(err, encoder.Close())
	return out.String(), err
}

func (c Change) edit(lines []string, entries []entry) []string {
	value, done := c.key.format(c.value), false
	// From the end, so that the numbers of the lines still to come stay true.
	for _, e := range slices.Backward(entries) {
		if e.name != c.key.name {
			continue
		}
		start, end := e.extent(lines)
		var kept []string
		for _, comment := range comments(e.key, e.value) {
			kept = append(kept, e.indent()+comment+"\n")
		}
		if !done { // a key that is there twice is left once
			line := e.indent() + e.key.Value + ": " + value
			if len(kept) > 0 && strings.HasSuffix(lines[start], strings.TrimLeft(kept[0], " ")) {
				line, kept = line+" "+strings.TrimSpace(kept[0]), kept[1:]
			}
			kept = slices.Insert(kept, 0, line+"\n")
		}
		lines, done = slices.Replace(lines, start, end, slices.Concat(kept, slices.DeleteFunc(slices.Clone(lines[start:end]), hasYAML))...), true
	}
	if done {
		return lines
	}

	// A new key goes after the last of its section, or else of the file.
	at, indent, name := len(lines), "", c.key.name
	for _, e := range entries {
		if name == c.key.name && e.key.Column <= entries[0].key.Column {
			_, at = e.extent(lines)
			indent = e.indent()
		}
		if rest, inside := strings.CutPrefix(c.key.name, e.name+"."); inside && len(e.value.Content) > 0 {
			_, at = e.extent(lines)
			indent, name = entry{key: e.value.Content[0]}.indent(), rest
		}
	}
	return slices.Insert(lines, at, indent+name+": "+value+"\n")
}

func (e entry) indent() string { return strings.Repeat(" ", e.key.Column-1) }

// hasYAML tells a line from a blank one or a comment.
func hasYAML(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && line[0] != '#'
}

// extent returns the range of lines that an entry and its value take.
func (e entry) extent(lines []string) (start, end int) {
	start = min(e.key.Line, len(lines)) - 1
	end = start + 1
	for i := end; i < len(lines); i++ {
		if !hasYAML(lines[i]) {
			continue
		}
		rest, indented := strings.CutPrefix(lines[i], e.indent())
		if !indented || !slices.ContainsFunc([]string{" ", "- ", "-\n", "]"}, func(s string) bool { return strings.HasPrefix(rest, s) }) {
			break
		}
		end = i + 1
	}
	return start, end
}

// comments returns those that share a line with the nodes.
func comments(nodes ...*yaml.Node) (all []string) {
	for _, node := range nodes {
		if node.LineComment != "" {
			all = append(all, node.LineComment)
		}
		all = append(all, comments(node.Content...)...)
	}
	return all
}
