package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"parallax/internal/yamlfile"
)

// Formats are the kinds of hooks that parallax can answer.
var Formats = []string{"claude", "codex", "copilot", "cursor", "gemini", "opencode"}

var launches = []string{"claude", "codex", "copilot", "gemini", "opencode"}

func parse(file string, text []byte) (*Agent, error) {
	a := &Agent{Name: strings.TrimSuffix(file, filepath.Ext(file))}
	documents, err := yamlfile.Documents(text)
	switch {
	case err != nil:
		return nil, err
	case len(documents) > 1:
		return nil, fmt.Errorf("line %d: a file describes one agent", documents[1].Line)
	case len(documents) == 1:
		top := documents[0].Content[0]
		if err := conform(top, reflect.TypeFor[Agent]()); err != nil {
			return nil, err
		} else if err := top.Decode(a); err != nil {
			return nil, err
		}
	}
	if len(a.Commands) == 0 {
		a.Commands = []string{a.Name}
	}
	a.Hooks.Format, a.Hooks.Launch = strings.ToLower(a.Hooks.Format), strings.ToLower(a.Hooks.Launch)
	return a, a.check()
}

// conform checks that a node has the shape of a type. It puts keys in lower case, and makes a
// list of a single value where one is wanted.
func conform(node *yaml.Node, t reflect.Type) (err error) {
	switch {
	case node.Kind == yaml.AliasNode:
		return fmt.Errorf("line %d: write the value out, and put one that starts with * in quotes", node.Line)
	case node.ShortTag() == "!!null":
	case t.Kind() == reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			item := *node
			*node = yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{&item}}
		}
		for _, item := range node.Content {
			err = cmp.Or(err, conform(item, t.Elem()))
		}
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map:
		return conformMapping(node, t)
	case node.Kind != yaml.ScalarNode:
		return fmt.Errorf("line %d: one value is wanted here", node.Line)
	case t == reflect.TypeFor[*regexp.Regexp]():
		if pattern, err := regexp.Compile(node.Value); err != nil {
			return fmt.Errorf("line %d: %w", node.Line, err)
		} else if pattern.NumSubexp() != 1 {
			return fmt.Errorf("line %d: the pattern needs one group in parentheses", node.Line)
		}
	}
	return err
}

func conformMapping(node *yaml.Node, t reflect.Type) (err error) {
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: keys with values are wanted here", node.Line)
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if t.Kind() == reflect.Map {
			err = cmp.Or(err, conform(value, t.Elem()))
			continue
		}
		known := fieldsOf(t)
		field, found := known[strings.ToLower(key.Value)]
		if !found {
			return fmt.Errorf("line %d: unknown key %q; the keys here are %s", key.Line, key.Value, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		key.Value = strings.ToLower(key.Value)
		err = cmp.Or(err, conform(value, field))
	}
	return err
}

func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		if key := field.Tag.Get("yaml"); key != "-" {
			fields[key] = field.Type
		}
	}
	return fields
}

func (a *Agent) check() (err error) {
	for _, place := range a.Shared {
		err = cmp.Or(err, checkPlace("shared", place))
	}
	for _, f := range a.Folders {
		err = cmp.Or(err, checkPlace("path", f.Path), f.check())
	}
	if i := slices.IndexFunc(a.Guarded, func(name string) bool { return strings.ContainsAny(name, "*?[") }); i >= 0 {
		return fmt.Errorf("guarded: %q is a pattern; name a file, or a folder with a slash at its end", a.Guarded[i])
	}
	return cmp.Or(err, checkNames("guarded", a.Guarded...), checkNames("above", a.Above...), a.checkHooks())
}

func (a *Agent) checkHooks() error {
	switch h := a.Hooks; {
	case h.Format == "" && h.File == "" && h.Launch == "":
		return nil
	case !slices.Contains(Formats, h.Format):
		return fmt.Errorf("hooks: the format %q is not one of %s", h.Format, strings.Join(Formats, ", "))
	case h.Launch != "" && !slices.Contains(launches, h.Launch):
		return fmt.Errorf("hooks: the launch %q is not one of %s", h.Launch, strings.Join(launches, ", "))
	case h.Launch != "" && h.Launch != h.Format:
		return fmt.Errorf("hooks: the launch %s needs the format %[1]s", h.Launch)
	case h.File == "" || len(a.Folders) == 0:
		return errors.New("hooks: they need a file, and a folder for it under folders")
	}
	return checkNames("hooks", a.Hooks.File)
}

func (f Folder) check() error {
	err := cmp.Or(checkNames("settings", f.Settings...), checkNames("shared", f.Shared...), checkNames("logins", f.Logins...),
		checkNames("beside", f.Beside...), checkNames("login_keys", slices.Collect(maps.Keys(f.LoginKeys))...),
		checkNames("by_project", slices.Collect(maps.Keys(f.ByProject))...))
	if f.Below != "" {
		err = cmp.Or(err, checkNames("below", f.Below))
	}
	if f.Below != "" && !strings.HasSuffix(f.Path, "/"+f.Below) {
		return fmt.Errorf("below: %q is not the end of the path %q", f.Below, f.Path)
	}
	for _, t := range f.Transcripts {
		err = cmp.Or(err, checkNames("transcripts", t.Path), checkNames("files", t.Files...))
		if t.Project != nil && len(t.Files) > 0 {
			err = cmp.Or(err, checkNames("marker", t.Marker))
		}
	}
	return err
}

func checkPlace(key, place string) error {
	start, rest, _ := strings.Cut(place, "/")
	if _, known := usualPlaces[start]; !known || rest == "" {
		return fmt.Errorf("%s: %q does not lie below one of %s", key, place, strings.Join(slices.Sorted(maps.Keys(usualPlaces)), ", "))
	}
	return checkNames(key, rest)
}

// checkNames wants patterns that lead down from a folder.
func checkNames(key string, names ...string) error {
	for _, name := range names {
		if _, err := path.Match(name, ""); err != nil || !filepath.IsLocal(name) || path.Clean(name) != strings.TrimSuffix(name, "/") || path.Clean(name) == "." {
			return fmt.Errorf("%s: %q is not a name or a pattern inside the folder", key, name)
		}
	}
	return nil
}
