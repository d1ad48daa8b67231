package recipe

import (
	"encoding/json"
	"strings"

	"github.com/tailscale/hujson"

	"parallax/shield/internal/effect"
)

// maxBrackets keeps the parser, which recurses, within its stack.
const maxBrackets = 16 << 10

// A Package is what a package.json, a composer.json or a deno.json says of its scripts.
type Package struct {
	File       string
	Name       string
	Scripts    map[string][]Step
	Order      []string // of the scripts
	Workspaces []string // patterns
}

// ParsePackage reads as much of a manifest as is valid.
func ParsePackage(file effect.Script) Package {
	p := Package{File: file.File, Scripts: map[string][]Step{}}
	if strings.Count(file.Text, "[")+strings.Count(file.Text, "{") > maxBrackets {
		return p
	}
	root, err := hujson.Parse([]byte(file.Text))
	if err != nil {
		return p
	}
	for _, member := range members(&root) {
		switch text(&member.Name) {
		case "name":
			p.Name = text(&member.Value)
		case "scripts", "tasks":
			p.addScripts(file.Text, &member.Value)
		case "workspaces":
			for _, pattern := range elements(&member.Value, "/packages") {
				p.Workspaces = append(p.Workspaces, text(&pattern))
			}
		}
	}
	return p
}

func (p *Package) addScripts(source string, scripts *hujson.Value) {
	line, offset := 1, 0
	for _, script := range members(scripts) {
		var steps []Step
		for _, command := range elements(&script.Value, "/command") {
			line, offset = line+strings.Count(source[offset:command.StartOffset], "\n"), command.StartOffset
			steps = append(steps, Step{File: p.File, Line: line, Text: text(&command)})
		}
		name := text(&script.Name)
		p.Scripts[name], p.Order = steps, append(p.Order, name)
	}
}

func members(v *hujson.Value) []hujson.ObjectMember {
	if object, ok := v.Value.(*hujson.Object); ok {
		return object.Members
	}
	return nil
}

// elements returns a list, or one value as a list. An object stands for one of its fields.
func elements(v *hujson.Value, field string) []hujson.Value {
	if inner := v.Find(field); inner != nil {
		v = inner
	}
	if array, ok := v.Value.(*hujson.Array); ok {
		return array.Elements
	}
	return []hujson.Value{*v}
}

func text(v *hujson.Value) (s string) {
	if literal, ok := v.Value.(hujson.Literal); ok {
		_ = json.Unmarshal(literal, &s) // any other kind of value is no text
	}
	return s
}
