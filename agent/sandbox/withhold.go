package sandbox

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"parallax/agent/agents"
	"parallax/internal/fspath"
	"parallax/internal/secret"
)

// passes reports whether the session gets a variable as it is, whatever it holds.
func (r *run) passes(name string) bool {
	named := func(pattern string) bool {
		matches, _ := filepath.Match(strings.ReplaceAll(pattern, "/", ":"), strings.ReplaceAll(name, "/", ":")) // npm's names have slashes
		return matches
	}
	return slices.Contains(r.modelKeys, name) || slices.ContainsFunc(r.Env, named) || slices.ContainsFunc(r.session.Env, named)
}

// withoutSecrets tells the user which variables it has held back, but for those that own replaces anyway.
func (r *run) withoutSecrets(env, own []string) (kept []string) {
	var withheld []string
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		rest, keep := value, true
		if !r.passes(name) {
			rest, keep = secret.Variable(name, value)
			keep = keep && !slices.Contains(r.session.KeyVariables, name)
		}
		if keep {
			kept = append(kept, name+"="+rest)
		}
		switch {
		case slices.ContainsFunc(own, func(s string) bool { return s == name || strings.HasPrefix(s, name+"=") }):
		case !keep:
			withheld = append(withheld, name)
		case rest != value:
			withheld = append(withheld, name+" (its secret part)")
		}
	}
	if slices.Sort(withheld); len(withheld) > 0 {
		r.Notice("withheld " + strings.Join(withheld, ", ") + "; pass one with --env NAME, or for good with the setting sandbox.env")
	}
	return kept
}

// modelKeysOf returns the variables with which the command reaches its models. An unknown
// program may be an agent, unless it is an everyday tool, which runs other people's code.
func (r *run) modelKeysOf(provider agents.Provider) []string {
	if provider.Agent != "" {
		return provider.Credentials
	} else if r.Background != nil || isEverydayTool(r.Command[0], r.Workspace) {
		return nil
	}
	maker, _, _ := strings.Cut(filepath.Base(r.Command[0]), "-") // as in cursor-agent and CURSOR_API_KEY
	return append(slices.Clip(provider.Credentials), strings.ToUpper(maker)+"_API_KEY")
}

// everydayTools are those that are often installed outside the system's directories.
var everydayTools = strings.Fields(`sh bash zsh fish nu pwsh env make cmake ninja meson bazel bazelisk just task git gh pre-commit
	node npm npx pnpm pnpx yarn bun bunx deno corepack tsc vite jest vitest turbo nx python pip pipx uv uvx poetry pdm hatch pipenv pytest tox nox
	conda mamba micromamba pixi cargo rustc rustup go java mvn gradle sbt ruby gem bundle rake php composer dotnet mix swift dart flutter zig
	cabal stack mise asdf nix direnv docker terraform`)

func isEverydayTool(program, workspace string) bool {
	path, _ := exec.LookPath(program) // one that is missing does not start
	path, _ = filepath.Abs(path)
	return slices.Contains(everydayTools, strings.TrimRight(filepath.Base(program), "0123456789.")) || fspath.Within(path, workspace) ||
		withinAny(fspath.Resolve(path), []string{workspace, "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/lib/cargo/bin"})
}
