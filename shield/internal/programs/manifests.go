package programs

import (
	"encoding/json"
	"errors"
	"io"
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

// embeddedScripts returns the commands in a file that a tool runs them from. Each is
// a script of its own, so that one which is no shell does not hide the next.
func embeddedScripts(file, contents string) (scripts []string, ok bool) {
	contents = strings.ReplaceAll(strings.TrimPrefix(contents, "\ufeff"), "\r\n", "\n")
	switch name := strings.ToLower(path.Base(file)); {
	case oneOf(name, "makefile gnumakefile justfile") || path.Ext(name) == ".mk":
		for line := range strings.Lines(strings.ReplaceAll(contents, "\\\n", " ")) {
			if line[0] == '\t' || line[0] == ' ' && name == "justfile" {
				scripts = append(scripts, strings.ReplaceAll(strings.TrimLeft(line, " \t@-"), "$$", "$"))
			}
		}
	case strings.HasPrefix(name, "jenkinsfile") || path.Ext(name) == ".jenkinsfile":
		for _, match := range jenkinsStep().FindAllStringSubmatch(contents, -1) {
			scripts = append(scripts, strings.ReplaceAll(strings.Join(match[1:], ""), `\$`, "$"))
		}
	case ciFile().MatchString(strings.ToLower(file)):
		scripts = steps(contents)
	default:
		return nil, false
	}
	return scripts, true
}

var (
	ciFile = lazy.Regexp(`/(tasks|\.?devcontainer)\.json$|` +
		`/\.(github|gitea|forgejo|gitlab|circleci|buildkite|woodpecker|semaphore|tekton|builds|azure|azuredevops|azure-pipelines|pipelines|harness|ci)/.*\.ya?ml$|` +
		`(/|gitlab-)\.?(ci|action|travis|drone|woodpecker|cirrus|appveyor|build|buildkite|buildspec|cloudbuild|codemagic|bitrise|codefresh|gitpod|` +
		`readthedocs|amplify|lefthook|taskfile|(azure-|bitbucket-)?pipelines?)([-._/][^/]*)?\.ya?ml$`)
	stepKey     = lazy.Regexp(`(?i)^(run|cmds?|args|bash|sh|pwsh|powershell|entrypoint|init|content|inline|build|tasks|(.*_)?install|(before|after|on|pre|post)_.*|.*(scripts?|commands?))$`)
	jenkinsStep = lazy.Regexp(`(?s)\b(?:sh|bash)\b[\s(]*(?:\w+:\s*(?:true|false|'[^']*'|"[^"]*"),\s*)*(?:script:\s*)?(?:'''(.*?)'''|"""(.*?)"""|'([^']*)'|"((?:[^"\\]|\\.)*)")`)
	// ciExpression is the ${{ … }} or << … >> of a workflow, which is no shell.
	ciExpression = lazy.Regexp(`\$\{\{[^}]*\}\}|<< ?(parameters|pipeline)\.[^>]*>>`)
)

// steps returns the commands in YAML. Of a piece of a file, as an edit writes it, that may not be valid, so each line counts.
func steps(contents string) (scripts []string) {
	decoder := yaml.NewDecoder(strings.NewReader(contents))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return scripts
		} else if err != nil {
			return append(scripts, looseSteps(contents)...)
		}
		// What has no keys is all steps.
		scripts = collectSteps(scripts, &document, true)
	}
}

var stepStart = lazy.Regexp(`^[\s-]*([\w-]+:\s+)?`)

func looseSteps(contents string) (scripts []string) {
	for line := range strings.Lines(contents) {
		start := stepStart().FindString(line)
		if key := strings.Trim(start, " \t\n-:"); key == "" || stepKey().MatchString(key) {
			scripts = append(scripts, withoutExpressions(line[len(start):]))
		}
	}
	return scripts
}

func collectSteps(scripts []string, n *yaml.Node, isStep bool) []string {
	// What has an anchor may be a step elsewhere.
	isStep = isStep || n.Anchor != ""
	if isStep && n.Kind == yaml.ScalarNode {
		return append(scripts, withoutExpressions(n.Value))
	}
	inTasks := isStep && n.Kind == yaml.MappingNode && len(n.Content) == 2 // as in "- name: commands"
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode {
			key := n.Content[i-i%2].Value
			isStep = i%2 == 1 && (stepKey().MatchString(key) || inTasks && child.Style&yaml.LiteralStyle != 0 && key != "description")
		}
		scripts = collectSteps(scripts, child, isStep)
	}
	return scripts
}

func withoutExpressions(step string) string {
	return ciExpression().ReplaceAllStringFunc(step, func(expression string) string {
		if strings.Contains(expression, "secrets") {
			return "${SECRET}"
		}
		return scope.AnyName.Text
	})
}
