package programs

import (
	"strings"

	"parallax/internal/fspath"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/scope"
)

// gitOptions takes the options before git's subcommand away, so that rules find that first.
func gitOptions(r *Reader, args []value) []value {
	a := parseLeading(args, "-C -c --git-dir --work-tree --namespace")
	for _, dir := range a.values("-C --work-tree") {
		r.Chdir(dir.Text)
	}
	if dir, ok := a.last("--git-dir"); ok && !a.has("-C --work-tree") && r.IsRisky(dir.Text) {
		r.Chdir(dir.Text)
	}
	for _, setting := range a.values("-c") {
		key, text, _ := strings.Cut(strings.ToLower(setting.Text), "=")
		if a.first() == "push" && strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, "url") && strings.Contains(text, ":") {
			r.Request("", text, "", effect.Sends|effect.FileData)
		}
		if oneOf(key, "core.sshcommand core.fsmonitor core.pager core.editor diff.external") || strings.HasPrefix(text, "!") {
			r.Shell(value{Text: strings.TrimPrefix(setting.Text[min(len(key)+1, len(setting.Text)):], "!"), Taint: setting.Taint}, true)
		}
	}
	return a.operands
}

func git(r *Reader, c call) value {
	a := parse(c.args, "-m --message -b --branch -C -c -S -G --grep -e --depth -o --origin")
	gitChanges(r, a)
	gitCommands(r, a.first(), c.args)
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
