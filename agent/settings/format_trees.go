package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

func tomlFormat(text string, edit editor) (string, error) {
	tree := map[string]any{}
	if err := toml.Unmarshal([]byte(text), &tree); err != nil {
		if at, known := errors.AsType[*toml.DecodeError](err); known {
			line, _ := at.Position()
			return "", fmt.Errorf("line %d is not TOML", line) // the library's words may quote a secret
		}
		return "", errors.New("it is not TOML")
	}
	editTree("", tree, edit)
	out, err := toml.Marshal(tree)
	return string(out), err
}

func jsonFormat(text string, edit editor) (string, error) {
	if strings.TrimSpace(text) == "" {
		return text, nil
	}
	var tree any
	plain, err := hujson.Standardize([]byte(text))
	if err == nil {
		decoder := json.NewDecoder(strings.NewReader(string(plain)))
		decoder.UseNumber()
		err = decoder.Decode(&tree)
	}
	if err != nil {
		return "", errors.New("it is not JSON")
	}
	tree, _ = editTree("", tree, edit)
	out, err := json.MarshalIndent(tree, "", "  ")
	return string(out) + "\n", err
}

// editTree passes only strings to the editor. An item of a list is known by its place.
func editTree(key string, node any, edit editor) (_ any, keep bool) {
	switch node := node.(type) {
	case string:
		return edit(entry{key: key, value: node})
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(node)) {
			if node[name], keep = editTree(joinKey(key, name), node[name], edit); !keep {
				delete(node, name)
			}
		}
	case []any:
		kept := []any{}
		for i, item := range node {
			if item, keep := editTree(joinKey(key, strconv.Itoa(i)), item, edit); keep {
				kept = append(kept, item)
			}
		}
		return kept, true
	}
	return node, true
}

func yamlFormat(text string, edit editor) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return "", errors.New("it is not YAML")
	} else if len(document.Content) == 0 {
		return "", nil
	}
	editYAML("", document.Content[0], edit)
	out, err := yaml.Marshal(document.Content[0])
	return string(out), err
}

func editYAML(key string, node *yaml.Node, edit editor) (keep bool) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	var kept []*yaml.Node
	switch node.Kind {
	case yaml.AliasNode:
		if node.Alias.Kind == yaml.ScalarNode { // its anchor may have a harmless name
			return editYAML(key, node.Alias, edit)
		}
	case yaml.ScalarNode:
		value, keep := edit(entry{key: key, value: node.Value})
		if value != node.Value {
			node.SetString(value)
		}
		return keep || node.Anchor != ""
	case yaml.SequenceNode:
		for i, item := range node.Content {
			if editYAML(joinKey(key, strconv.Itoa(i)), item, edit) {
				kept = append(kept, item)
			}
		}
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			name := pair[0]
			name.HeadComment, name.LineComment, name.FootComment = "", "", ""
			if editYAML(joinKey(key, name.Value), pair[1], edit) {
				kept = append(kept, pair...)
			}
		}
	}
	node.Content = kept
	return true
}
