package wiring

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"parallax/internal/textfile"
)

// Settings are a JSON file, with or without comments. An edit leaves every other byte as it is.
type Settings struct {
	root            hujson.Value
	bom             []byte
	newline, indent string
}

// Parse takes a blank text for an empty object.
func Parse(raw []byte) (s *Settings, err error) {
	text := textfile.Decode(raw)
	bom, isUTF8 := bytes.CutSuffix(raw, text)
	if !isUTF8 {
		return nil, errors.New("it is not UTF-8; save it in that encoding")
	}
	s = &Settings{bom: bytes.Clone(bom), newline: "\n", indent: "  "}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	if s.root, err = hujson.Parse(bytes.Clone(text)); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	top, ok := s.root.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("it is not a JSON object")
	}
	if bytes.Contains(text, []byte("\r\n")) {
		s.newline = "\r\n"
	}
	if len(top.Members) > 0 {
		before := string(top.Members[0].Name.BeforeExtra)
		if last := before[strings.LastIndexByte(before, '\n')+1:]; last != before && strings.TrimSpace(last) == "" {
			s.indent = last
		}
	}
	return s, nil
}

// Bytes returns the text.
func (s *Settings) Bytes() []byte { return slices.Concat(s.bom, s.root.Pack()) }

// member returns nil if there is none. Of two with one name, the last counts, as in JavaScript.
func member(v *hujson.Value, name string) *hujson.Value {
	if v == nil {
		return nil
	}
	if object, ok := v.Value.(*hujson.Object); ok {
		for i := range slices.Backward(object.Members) {
			if object.Members[i].Name.Value.(hujson.Literal).String() == name {
				return &object.Members[i].Value
			}
		}
	}
	return nil
}

// Get decodes the value at a path, and reports whether there is one of that type.
func (s *Settings) Get(into any, path ...string) bool {
	v := &s.root
	for _, name := range path {
		v = member(v, name)
	}
	if v == nil {
		return false
	}
	plain := v.Clone()
	plain.Standardize()
	return json.Unmarshal(plain.Pack(), into) == nil
}

// Set puts a value at a path.
func (s *Settings) Set(value any, path ...string) error {
	v, err := s.makePath(path, &hujson.Object{})
	if err != nil {
		return err
	}
	encoded, err := s.encode(value, len(path))
	v.Value = encoded.Value
	return err
}

// Append adds a value to the list at a path.
func (s *Settings) Append(value any, path ...string) error {
	v, err := s.makePath(path, &hujson.Array{})
	if err != nil {
		return err
	}
	list, ok := v.Value.(*hujson.Array)
	if !ok {
		return fmt.Errorf("%s is not a list", strings.Join(path, "."))
	}
	element, err := s.encode(value, len(path)+1)
	element.BeforeExtra = s.spaceBefore(&list.AfterExtra, len(list.Elements), len(path))
	list.Elements = append(list.Elements, element)
	return err
}

// makePath makes the objects on the way to a path, and puts absent there if it has no value.
func (s *Settings) makePath(path []string, absent hujson.ValueTrimmed) (*hujson.Value, error) {
	v := &s.root
	for depth, name := range path {
		object, ok := v.Value.(*hujson.Object)
		if !ok {
			return nil, fmt.Errorf("%s is not an object", strings.Join(path[:depth], "."))
		}
		if member(v, name) == nil {
			added := hujson.ObjectMember{
				Name:  hujson.Value{BeforeExtra: s.spaceBefore(&object.AfterExtra, len(object.Members), depth), Value: hujson.String(name)},
				Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: &hujson.Object{}},
			}
			if depth == len(path)-1 {
				added.Value.Value = absent
			}
			object.Members = append(object.Members, added)
		}
		v = member(v, name)
	}
	return v, nil
}

// spaceBefore returns what goes before a new last item of a container. A comment at the
// container's end moves there, so that it stays with the line that it is about.
func (s *Settings) spaceBefore(end *hujson.Extra, items, depth int) hujson.Extra {
	comment := bytes.TrimRight(*end, " \t\r\n")
	*end = (*end)[len(comment):]
	if items == 0 && len(*end) == 0 {
		*end = hujson.Extra(s.newline + strings.Repeat(s.indent, depth))
	}
	return hujson.Extra(string(comment) + s.newline + strings.Repeat(s.indent, depth+1))
}

func (s *Settings) encode(value any, depth int) (hujson.Value, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(strings.Repeat(s.indent, depth), s.indent)
	if err := encoder.Encode(value); err != nil {
		return hujson.Value{}, err
	}
	return hujson.Parse([]byte(strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", s.newline)))
}
