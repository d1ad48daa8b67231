package programs

import (
	"encoding/json"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"parallax/internal/lazy"
	"parallax/shield/internal/scope"
)

// installScripts returns what the next "npm install" would run without being asked.
func installScripts(manifest string) string {
	var parsed struct {
		Scripts struct{ Preinstall, Install, Postinstall, Prepare string }
	}
	if json.Unmarshal([]byte(manifest), &parsed) != nil {
		return ""
	}
	s := parsed.Scripts
	return strings.Join([]string{s.Preinstall, s.Install, s.Postinstall, s.Prepare}, "\n")
}

// embeddedScript returns the commands in a file that a tool runs them from.
func embeddedScript(file, contents string) (string, bool) {
	var script strings.Builder
	switch name := strings.ToLower(path.Base(file)); {
	case name == "makefile":
		for line := range strings.Lines(contents) {
			if strings.HasPrefix(line, "\t") {
				script.WriteString(strings.ReplaceAll(strings.TrimLeft(line, "\t@-"), "$$", "$"))
			}
		}
	case strings.Contains(file, "/.github/workflows/") || oneOf(name, ".gitlab-ci.yml tasks.json devcontainer.json"):
		var document yaml.Node
		if yaml.Unmarshal([]byte(contents), &document) == nil {
			collectSteps(&document, false, &script)
		}
	default:
		return "", false
	}
	return script.String(), true
}

// ciExpression is the ${{ … }} of a workflow, which is no shell.
var ciExpression = lazy.Regexp(`\$\{\{[^}]*\}\}`)

func collectSteps(n *yaml.Node, isStep bool, script *strings.Builder) {
	if isStep && n.Kind == yaml.ScalarNode {
		script.WriteString(ciExpression().ReplaceAllStringFunc(n.Value, func(expression string) string {
			if strings.Contains(expression, "secrets") {
				return "${SECRET}"
			}
			return scope.AnyName.Text
		}) + "\n")
	}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode {
			isStep = i%2 == 1 && (oneOf(n.Content[i-1].Value, "run command script before_script after_script") || strings.HasSuffix(n.Content[i-1].Value, "Command"))
		}
		collectSteps(child, isStep, script)
	}
}
