package sandbox

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"parallax/agent/agents"
	"parallax/agent/home"
	"parallax/internal/fspath"
)

// homes is the folder with the private home of each project.
func homes() string { return resolve(filepath.Join(dataHome(), "parallax", "homes")) }

// openHome gives the session its project's home, or else one that ends with it.
func (r *run) openHome() (err error) {
	if !r.OTR {
		if fspath.Within(homes(), r.Workspace) {
			err = errors.New(homes() + " lies in the workspace")
		} else if r.home, err = home.Open(filepath.Join(homes(), home.Name(r.folder())+agents.HomeSuffix(r.Command))); err == nil {
			return nil
		}
		r.Notice("this session's home will not be kept: " + err.Error() + "; set XDG_DATA_HOME to another directory of yours")
	}
	r.home, err = home.Open(filepath.Join(r.scratch.path, "home"))
	return err
}

// furnishHome shows in the private home what the plan opens in the user's.
func (r *run) furnishHome(p *plan) error {
	err := r.home.Furnish()
	for _, g := range p.shown() {
		for _, name := range home.Names(g.path) {
			err = errors.Join(err, r.home.Show(name, g.path, g.access == write || g.access == own))
		}
	}
	if err != nil {
		return failure("delete that folder, and the next session starts with a new one", "prepare the session's home %s: %v", r.home.Path(), err)
	}
	return nil
}

// shown is the grants, each also by the names that lead to it through the user's symlinks.
func (p *plan) shown() (all []grant) {
	aliases := append(slices.Clip(p.aliases), homeDir())
	targets := make([]string, len(aliases))
	for i, alias := range aliases {
		targets[i] = resolve(alias)
	}
	private := homes()
	for _, g := range p.grants {
		if g.access == list || fspath.Within(g.path, private) {
			continue
		}
		all = append(all, g)
		for i, alias := range aliases {
			if alias != targets[i] && fspath.Within(g.path, targets[i]) {
				all = append(all, grant{filepath.Join(alias, strings.TrimPrefix(g.path, targets[i])), g.dir, g.access})
			}
		}
	}
	return all
}

// resolveAlias is resolve for a path that programs will look for by this name.
func (p *plan) resolveAlias(path string) string {
	resolved := resolve(path)
	if resolved != path && len(home.Names(path)) > 0 {
		p.aliases = append(p.aliases, filepath.Clean(path))
	}
	return resolved
}

// withJavaOption adds to the options that every JVM reads. Java takes its home from passwd, and not from $HOME.
func withJavaOption(env []string, option string) []string {
	const prefix = "JAVA_TOOL_OPTIONS="
	if strings.ContainsAny(option, " \t'") {
		option = `"` + option + `"`
	}
	i := slices.IndexFunc(env, func(setting string) bool { return strings.HasPrefix(setting, prefix) })
	if i < 0 {
		return append(env, prefix+option)
	}
	env[i] += " " + option
	return env
}
