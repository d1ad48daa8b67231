package programs

import (
	"strings"

	"parallax/shield/internal/effect"
)

// runnerOptions are the options of package managers that take a value.
const runnerOptions = "-p --package --from --spec --with --with-requirements --with-editable --python --group --extra --env-file " +
	"--filter -F --workspace -C --dir --cwd --prefix --directory --project --registry --index --index-url --cache --loglevel"

// runner handles the package managers where they start a program.
func runner(r *Reader, c call) (out value, ok bool) {
	valued, verbs := runnerOptions, ""
	switch c.name {
	case "npx":
		valued += " -w -c --call"
	case "pnpx", "bunx", "uvx":
	case "npm":
		valued, verbs = valued+" -w -c --call", "exec x"
	case "pnpm", "yarn":
		verbs = "exec dlx"
	case "bun":
		verbs = "x"
	case "uv", "poetry", "pipenv", "pdm", "hatch", "bundle", "pipx":
		verbs = "exec run"
	default:
		return value{}, false
	}
	a := parseLeading(c.args, valued)
	if verbs != "" {
		if c.name == "uv" && a.first() == "tool" {
			a.operands = a.after(1)
		}
		if !oneOf(a.first(), verbs) {
			return value{}, false
		}
		rest := parseLeading(a.after(1), valued)
		a.options, a.operands = append(a.options, rest.options...), rest.operands
	}
	requestOptions(r, a)
	r.Subshell(func() {
		for _, dir := range a.values("-C --dir --cwd --directory") {
			r.Chdir(dir.Text)
		}
		out = runPackage(r, c, a)
	})
	return out, true
}

func requestOptions(r *Reader, a arguments) {
	for _, o := range a.options {
		if isURL(o.Text) {
			r.Request("", o.Text, "", 0)
		}
	}
}

func runPackage(r *Reader, c call, a arguments) value {
	script, given := a.last("-c --call")
	switch first := a.first(); {
	case given && script.Text != "":
		return r.child(script, nil, c.in)
	case a.has("-c --shell-mode") || c.name == "yarn" && len(a.operands) == 1 && strings.Contains(first, " "):
		return r.child(join(a.operands), nil, c.in)
	case first == "":
		return value{}
	case strings.HasPrefix(first, "http://") || strings.HasPrefix(first, "https://"):
		if answer := r.Request("", first, "", 0); answer.Taint&effect.Downloaded != 0 {
			r.Executes(answer)
		}
		return effect.Opaque(0)
	}
	program := value{Text: programOf(a.first()), Taint: a.operands[0].Taint}
	args := a.after(1)
	if len(args) > 0 && args[0].Text == "--" && c.name == "npm" {
		args = args[1:]
	}
	return r.wrapped(append([]value{program}, args...), c.in)
}

// programOf returns the program that a package installs, as in cdk for aws-cdk@2.
func programOf(spec string) string {
	name := strings.TrimPrefix(spec, "npm:")
	if name == "" || strings.Contains(name, "/") && name[0] != '@' {
		return spec // a path
	}
	if end := strings.IndexAny(name[1:], "@[<>~="); end >= 0 && (name[1+end] != '=' || strings.HasPrefix(name[1+end:], "==")) {
		name = name[:1+end]
	}
	if program, ok := packagePrograms[name]; ok {
		return program
	} else if scope, ok := strings.CutSuffix(name, "/cli"); ok {
		return scope[1:]
	}
	return name
}

// packagePrograms are the programs that rules know, and whose packages have other names.
var packagePrograms = map[string]string{
	"aws-cdk": "cdk", "firebase-tools": "firebase", "netlify-cli": "netlify", "heroku-cli": "heroku", "azure-cli": "az", "aws-sam-cli": "sam",
	"@changesets/cli": "changeset", "@vscode/vsce": "vsce", "@aws-amplify/cli": "amplify", "awsebcli": "eb",
	"ansible-core": "ansible", "@anthropic-ai/claude-code": "claude", "@google/gemini-cli": "gemini",
}
