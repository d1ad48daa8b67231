package programs

import (
	"slices"
	"strconv"
	"strings"

	"parallax/internal/fspath"
	"parallax/internal/lazy"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
	"parallax/shield/internal/scope"
)

// gitOptions takes the options before git's subcommand away, so that rules find that first.
func gitOptions(r *Reader, args []value) []value {
	a := parseLeading(args, "-C -c --git-dir --work-tree --namespace --config-env")
	for _, dir := range a.values("-C --work-tree") {
		r.Chdir(dir.Text)
	}
	if dir, ok := a.last("--git-dir"); ok && !a.has("-C --work-tree") && r.IsRisky(dir.Text) {
		r.Chdir(dir.Text)
	}
	settings := a.values("-c")
	if oneOf(a.first(), "clone init") {
		own := parse(a.after(1), "-c --config --template")
		settings = append(settings, own.values("-c --config")...)
		for _, dir := range own.values("--template") {
			settings = append(settings, value{Text: "init.templateDir=" + dir.Text})
		}
	}
	for _, setting := range slices.Concat(settings, gitEnvironment(r, a)) {
		gitSetting(r, a.first(), setting)
		if alias, ok := strings.CutPrefix(setting.Text, "alias."+a.first()+"="); ok && !strings.HasPrefix(alias, "!") {
			a.operands = slices.Concat(words(alias), a.after(1))
		}
	}
	if r.Origin != nil && a.first() == "push" {
		return withUsualRemote(a.operands)
	}
	return a.operands
}

// withUsualRemote takes a remote that a script computes for origin.
func withUsualRemote(push []value) []value {
	i := 1 + slices.IndexFunc(push[1:], func(v value) bool { return isOperand(v.Text) })
	if push[i].Text != place.Hole {
		return push
	}
	return slices.Concat(push[:i], []value{{Text: "origin"}}, push[i+1:])
}

// gitEnvironment returns the settings that git takes from variables which the command has set.
func gitEnvironment(r *Reader, a arguments) (settings []value) {
	const maxSettings = 16
	for _, setting := range a.values("--config-env") {
		key, name, _ := strings.Cut(setting.Text, "=")
		settings = append(settings, value{Text: key + "=" + r.Lookup(name).Text})
	}
	if r.Starting { // a session has settings of its own there
		return settings
	}
	for i := 0; i < maxSettings && r.Lookup("GIT_CONFIG_KEY_"+strconv.Itoa(i)).IsSet; i++ {
		n := strconv.Itoa(i)
		settings = append(settings, value{Text: r.Lookup("GIT_CONFIG_KEY_"+n).Text + "=" + r.Lookup("GIT_CONFIG_VALUE_"+n).Text})
	}
	if v := r.Lookup("GIT_CONFIG_PARAMETERS"); v.IsSet {
		for setting := range strings.SplitSeq(strings.ReplaceAll(v.Text, "'='", "="), "' '") {
			settings = append(settings, value{Text: strings.Trim(setting, "'")})
		}
	}
	return settings
}

// gitProgram matches the settings whose value is a command.
var gitProgram = lazy.Regexp(`^(core\.(sshcommand|fsmonitor|pager|editor|askpass|gitproxy)|sequence\.editor|diff\.external|pager\..*|` +
	`.*\.(textconv|command|cmd|driver|program|clean|smudge|process|uploadpack|receivepack))$`)

// gitSetting reads a setting that holds for one call. A command in it is judged as any other.
// What a folder of hooks would run is not known, so rules see that as the "git config" that it amounts to.
func gitSetting(r *Reader, verb string, setting value) {
	key, text, _ := strings.Cut(setting.Text, "=")
	key = strings.ToLower(key)
	if command, isShell := strings.CutPrefix(text, "!"); isShell || gitProgram().MatchString(key) {
		r.Shell(value{Text: command, Taint: setting.Taint}, true)
	} else if verb == "push" && strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, "url") && strings.Contains(text, ":") {
		r.Request("", text, "", effect.Sends|effect.FileData)
	} else if oneOf(key, "core.hookspath init.templatedir include.path") && text != "" {
		r.begin("git", []value{{Text: "config"}, {Text: key}, {Text: text}}, r.Call)()
	}
}

func git(r *Reader, c call) value {
	a := parse(c.args, "-m --message -b --branch -C -c -S -G --grep -e --depth -o --origin")
	gitChanges(r, a)
	gitCommands(r, a.first(), c.args)
	if a.first() == "push" {
		remote := arguments{operands: a.after(1)}.first()
		r.Call.Local, r.Call.Throwaway = pushesToFolder(r, remote), isThrowawayPush(r, remote)
	}
	switch verb := a.first(); verb {
	case "rev-parse":
		if a.has("--show-toplevel") && fspath.Within(r.Dir, r.World.Root) {
			return value{Text: r.World.Root}
		}
		return scope.AnyName
	case "ls-files", "diff", "grep", "status":
		if a.has("--no-index") {
			r.readAll(a.after(1), effect.Shown, c.in)
		}
		return value{Text: scope.AnyFile.Text, Taint: effect.FileData}
	case "clone", "fetch", "pull", "push", "ls-remote":
		for i, operand := range a.after(1) {
			if strings.Contains(operand.Text, "://") || strings.Contains(operand.Text, "@") && strings.Contains(operand.Text, ":") {
				r.visit(operand)
			} else if verb == "clone" && i == 1 {
				r.File(effect.Write, operand.Text, effect.Mkdir)
			}
		}
	case "archive", "log", "show", "bundle":
		return effect.Opaque(effect.FileData)
	}
	return scope.AnyName
}

// gitChanges records a change to a repository other than the workspace's. Where the
// directory is computed, only a change that may lose work counts.
func gitChanges(r *Reader, a arguments) {
	if fspath.Within(r.Dir, r.World.Root) {
		return
	}
	var changes, loses bool
	action := arguments{operands: a.after(1)}.first()
	switch a.first() {
	case "clean", "reset", "restore", "rm", "filter-branch", "filter-repo", "prune", "update-ref":
		loses = true
	case "checkout", "switch":
		changes, loses = true, a.has("-f --force --discard-changes") || action == "."
	case "stash":
		changes, loses = !oneOf(action, "list show"), oneOf(action, "clear drop")
	case "branch", "tag":
		loses = a.has("-d -D -M -f --delete --force")
	case "reflog", "worktree", "submodule":
		loses = oneOf(action, "expire delete remove deinit")
	case "add", "commit", "merge", "pull", "rebase", "cherry-pick", "revert", "am", "apply", "mv", "gc":
		changes = !a.has("--check --dry-run")
	}
	if loses || changes && r.IsRisky(".") {
		r.File(effect.Write, scope.AnyName.Text, 0)
	}
}

// gitCommands reads the commands that a subcommand is given to run.
func gitCommands(r *Reader, verb string, args []value) {
	var scripts []value
	switch verb {
	case "rebase", "difftool":
		const options = "-x --exec --extcmd"
		scripts = parse(args, options).values(options)
	case "filter-branch":
		const options = "--setup --env-filter --tree-filter --index-filter --parent-filter --msg-filter --commit-filter --tag-name-filter"
		scripts = parse(args, options).values(options)
	case "submodule", "bisect":
		a := parseLeading(args[1:], "")
		if !oneOf(a.first(), "foreach run") {
			return
		}
		if argv := parseLeading(a.after(1), "").operands; len(argv) == 1 {
			scripts = argv
		} else {
			r.wrapped(argv, value{})
		}
	}
	for _, script := range scripts {
		r.Shell(script, false)
	}
}
