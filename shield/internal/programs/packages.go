package programs

import (
	"path"
	"slices"
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/recipe"
)

const (
	// workspaceOptions choose packages of a workspace.
	workspaceOptions = "--workspace --filter -F --scope --include --from"
	// ownVerbs are subcommands of package managers which no script of that name replaces.
	ownVerbs = "add audit bin cache config create dlx exec help import info init link list ls outdated patch remove rm store unlink update upgrade why x"
)

// lifecycle returns the scripts that a package manager's own subcommand runs.
func lifecycle(verb string, hasOperands bool) (string, bool) {
	switch verb {
	case "", "install", "i", "ci", "clean-install":
		if hasOperands {
			return "", true
		}
		return "preinstall install postinstall prepare", true
	case "pack":
		return "prepack prepare postpack", true
	case "publish":
		return "prepublishOnly prepack prepare postpack publish postpublish", true
	case "version":
		if hasOperands {
			return "preversion version postversion", true
		}
		return "", true
	}
	return "", oneOf(verb, ownVerbs)
}

// A scriptCall is a call of a package manager, with its own options taken away.
type scriptCall struct {
	arguments
	all bool // every package of the workspace
}

func parseScriptCall(c call) scriptCall {
	valued := runnerOptions + " " + workspaceOptions
	if c.name == "npm" { // it takes options anywhere
		a := parse(c.args, valued+" -w")
		return scriptCall{a, a.has("--workspaces --ws") || slices.Contains(effect.Texts(c.args), "-ws")}
	}
	s := scriptCall{arguments: parseLeading(c.args, valued)}
	skip := func(n int, valued string) {
		rest := parseLeading(s.after(n), valued)
		s.options, s.operands = append(s.options, rest.options...), rest.operands
	}
	switch verb := s.first(); {
	case verb == "workspace" && len(s.operands) > 1:
		s.options = append(s.options, option{"--workspace", s.operands[1]})
		skip(2, valued)
	case verb == "workspaces" && len(s.operands) > 1 && s.operands[1].Text == "foreach":
		s.all = true
		skip(2, workspaceOptions+" --exclude -j --jobs")
	case verb == "workspaces" || verb == "recursive":
		s.all = true
		skip(1, valued)
	}
	if verb := s.operands[:min(1, len(s.operands))]; oneOf(s.first(), "run run-script") {
		skip(1, valued)
		s.operands = slices.Concat(verb, s.operands)
	}
	s.all = s.all || s.has("-r --recursive --workspaces")
	return s
}

// packageManager reads the scripts that npm, pnpm, yarn or bun runs.
func packageManager(r *Reader, c call) {
	s := parseScriptCall(c)
	if s.has("-h --help -v --version") {
		return
	}
	for _, dir := range s.values("-C --dir --cwd --prefix") {
		r.Chdir(dir.Text)
	}
	if c.name == "pnpm" && s.has("-w --workspace-root") {
		r.toWorkspaceRoot()
	}
	verb, args := s.first(), s.after(1)
	names, isOwn := lifecycle(verb, len(args) > 0)
	switch {
	case verb == "" && c.name != "yarn", verb == "up" && c.name == "pnpm", isOwn && s.has("--ignore-scripts -g --global"), c.name == "bun" && oneOf(verb, "test build"):
		return
	case isOwn:
		for _, p := range r.packages(s) {
			for name := range strings.FieldsSeq(names) {
				r.runScript(p, name, nil)
			}
		}
		return
	case oneOf(verb, "run run-script") && len(args) > 0:
		verb, args = args[0].Text, args[1:]
	case oneOf(verb, "t tst"):
		verb = "test"
	case c.name == "npm" && !oneOf(verb, "test start stop restart"):
		return
	}
	if len(args) > 0 && isDashes(args[0]) {
		args = args[1:]
	}
	for _, p := range r.packages(s) {
		r.runWithHooks(p, verb, args, !s.has("--ignore-scripts"))
	}
}

// scriptRunner reads the scripts that a program other than the package manager runs.
func scriptRunner(r *Reader, c call) {
	own, passed := cutAtDashes(c.args)
	s := scriptCall{arguments: parse(own, workspaceOptions+" --run --concurrency -t --target --targets")}
	patterns := effect.Texts(s.operands)
	switch c.name {
	case "node":
		patterns = effect.Texts(s.values("--run"))
	case "deno":
		if s.first() != "task" || len(patterns) < 2 {
			return
		} else if file, ok := r.find("deno.json deno.jsonc"); ok {
			r.runScript(r.parsePackage(file), patterns[1], s.after(2))
		}
		patterns = patterns[1:2]
	case "concurrently":
		patterns = nil
		for _, operand := range s.operands {
			if manager, name, ok := strings.Cut(operand.Text, ":"); ok && oneOf(manager, "npm pnpm yarn bun") {
				patterns = append(patterns, name)
			}
		}
	case "turbo", "lerna", "nx":
		s.all, patterns = true, append(patterns, effect.Texts(s.values("-t --target --targets"))...)
		if s.has("--dry --dry-run") || c.name == "lerna" && s.first() != "run" {
			return
		}
	}
	if len(patterns) == 0 {
		return
	}
	for _, p := range r.packages(s) {
		for _, pattern := range patterns {
			pattern, args, _ := strings.Cut(pattern, " ")
			r.runMatching(p, pattern, append(words(strings.TrimPrefix(args, "-- ")), passed...))
		}
	}
}

func words(text string) (list []value) {
	for word := range strings.FieldsSeq(text) {
		list = append(list, value{Text: word})
	}
	return list
}

// runMatching runs the scripts whose names match a pattern, in which "*" stops at a colon and "**" does not.
func (r *Reader) runMatching(p recipe.Package, pattern string, args []value) {
	for _, name := range p.Order {
		matches, _ := path.Match(strings.ReplaceAll(pattern, ":", "/"), strings.ReplaceAll(name, ":", "/"))
		if prefix, ok := strings.CutSuffix(pattern, "**"); r.Spend(1) && (matches || ok && strings.HasPrefix(name, prefix)) {
			r.runWithHooks(p, name, args, true)
		}
	}
}

// runWithHooks runs a script between its pre and post scripts.
func (r *Reader) runWithHooks(p recipe.Package, name string, args []value, hooks bool) {
	if _, ok := p.Scripts[name]; ok && hooks {
		r.runScript(p, "pre"+name, nil)
		defer r.runScript(p, "post"+name, nil)
	}
	r.runScript(p, name, args)
}

func (r *Reader) runScript(p recipe.Package, name string, args []value) {
	passed := quoted(args)
	for _, step := range p.Scripts[name] {
		if !r.Spend(len(passed) / 16) {
			return
		}
		// The script is one line of JSON, however many it has as shell.
		step.Text, step.Dir = strings.ReplaceAll(strings.TrimSpace(step.Text), "\n", "; ")+" "+passed, path.Dir(p.File)
		step.Env = map[string]string{"npm_execpath": "npm"}
		r.runStep(step)
	}
}

func (r *Reader) parsePackage(file effect.Script) (p recipe.Package) {
	r.Inside(file.File, 1, len(file.Text), func() {
		if r.Spend(len(file.Text)) {
			p = recipe.ParsePackage(file)
		}
	})
	return p
}

// packages returns those that a call is for: the nearest one, or members of the workspace.
func (r *Reader) packages(s scriptCall) (chosen []recipe.Package) {
	filters := slices.DeleteFunc(effect.Texts(s.values(workspaceOptions+" -w")), func(filter string) bool { return filter == "" })
	if s.all || len(filters) > 0 {
		members := r.members()
		if len(members) > 0 {
			return slices.DeleteFunc(members, func(p recipe.Package) bool {
				return len(filters) > 0 && !slices.ContainsFunc(filters, func(filter string) bool { return r.selects(filter, p) })
			})
		}
	}
	if file, ok := r.find("package.json"); ok {
		chosen = append(chosen, r.parsePackage(file))
	}
	return chosen
}

// selects reports whether a filter may choose a package, by its name or its directory.
func (r *Reader) selects(filter string, p recipe.Package) bool {
	if strings.ContainsAny(filter, "![^") || strings.Contains(filter, "...") || strings.Contains(filter, "**") || !(value{Text: filter}).Known() {
		return true
	}
	filter = strings.Trim(filter, "{}")
	byName, _ := path.Match(filter, p.Name)
	withoutScope, _ := path.Match(filter, path.Base(p.Name))
	dir := path.Join(r.Dir, filter)
	byDir, _ := path.Match(dir, path.Dir(p.File))
	return byName || withoutScope || byDir || strings.HasPrefix(p.File, dir+"/")
}

// toWorkspaceRoot goes up to the package that has workspaces, and returns their patterns.
func (r *Reader) toWorkspaceRoot() []string {
	if file, ok := r.find("pnpm-workspace.yaml"); ok && r.Spend(len(file.Text)/4) {
		r.Dir = path.Dir(file.File)
		return recipe.PnpmWorkspaces(file.Text)
	}
	for dir := r.Dir; strings.HasPrefix(dir, r.World.Root) && dir != "/"; dir = path.Dir(dir) {
		if file, ok := r.load(dir + "/package.json"); ok {
			if patterns := r.parsePackage(file).Workspaces; len(patterns) > 0 {
				r.Dir = dir
				return patterns
			}
		}
	}
	return nil
}

func (r *Reader) members() (list []recipe.Package) {
	patterns := r.toWorkspaceRoot()
	var files []effect.Script
	r.Inside(r.Dir+"/package.json", 1, effect.MaxSize/4, func() {
		for _, pattern := range patterns {
			dirs := r.glob(pattern)
			if strings.HasSuffix(pattern, "**") {
				dirs = append(dirs, r.glob(pattern+"/*")...)
			}
			for _, dir := range dirs {
				if file, ok := r.load(dir + "/package.json"); ok && !slices.Contains(files, file) {
					files = append(files, file)
				}
			}
		}
	})
	for _, file := range files {
		list = append(list, r.parsePackage(file))
	}
	return list
}

// composer reads the scripts of composer.json, in which "@name" runs another.
func composer(r *Reader, c call) {
	own, passed := cutAtDashes(c.args)
	a := parse(own, "-d --working-dir")
	if dir, ok := a.last("-d --working-dir"); ok {
		r.Chdir(dir.Text)
	}
	file, ok := r.load("composer.json")
	if !ok || a.has("--no-scripts -h --help -l --list") {
		return
	} else if oneOf(a.first(), "run run-script") {
		a.operands = a.after(1)
	}
	p, verb := r.parsePackage(file), a.first()
	names := []string{verb}
	if oneOf(verb, "install update") {
		names = []string{"pre-" + verb + "-cmd", "post-autoload-dump", "post-" + verb + "-cmd"}
	}
	for _, name := range names {
		for i, step := range p.Scripts[name] {
			if rest, ok := strings.CutPrefix(step.Text, "@"); ok && (strings.HasPrefix(rest, "php ") || strings.HasPrefix(rest, "composer ")) {
				p.Scripts[name][i].Text = rest
			} else if ok {
				p.Scripts[name][i].Text = "composer run " + rest
			}
		}
		r.runScript(p, name, slices.Concat(a.after(1), passed))
	}
}
