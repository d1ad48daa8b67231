package shell

import (
	"path"
	"slices"
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
	"parallax/shield/internal/secret"
)

// source handles the programs whose output a script goes on with.
func (r *reader) source(c call) (value, bool) {
	a := parse(c.args, "")
	out := value{Text: place.Hole, Taint: taintOf(c.args)}
	switch c.name {
	case "pwd":
		out.Text = r.Dir
	case "mktemp":
		out.Text = r.World.Temp + "/tmp." + place.Hole
	case "yes":
		out.Taint = effect.Endless
	case "which":
		out.Text = "/usr/bin/" + a.first()
	case "dirname":
		if out.Text = path.Dir(a.first()); strings.HasPrefix(a.first(), place.Hole) {
			out.Text = place.Hole
		}
	case "basename":
		if out.Text = path.Base(a.first()); !out.Known() {
			out.Text = anyName.Text
		}
	case "realpath", "readlink":
		if p := r.Locate(a.first(), false); p.Zone != place.Unknown {
			out.Text = p.Abs
		}
	case "date", "uname", "seq", "nproc", "uuidgen", "expr", "arch":
		out.Text = anyName.Text
	case "whoami", "id", "hostname", "ifconfig", "ip", "netstat", "ss", "w", "who", "last", "history":
		out = value{Text: anyName.Text, Taint: effect.SystemInfo}
	case "ps", "pgrep", "pidof":
		out.Taint, r.sought = effect.Processes|effect.SystemInfo, ""
		if named := parse(c.args, "-u -U -g -G -P -s -t").operands; c.name != "ps" && len(named) > 0 {
			r.sought = named[0].Text
		}
	case "printenv":
		if len(a.operands) == 0 {
			out.Taint = effect.Environ
		} else if slices.ContainsFunc(texts(a.operands), secret.IsName) {
			out.Taint = effect.Secret
			r.Sign(effect.PrintsSecret)
		}
	case "pg_dump", "pg_dumpall", "mysqldump", "mongodump", "mongoexport":
		out.Taint = r.other(c).Taint | effect.FileData
	case "ssh-agent", "pyenv", "rbenv", "conda", "direnv", "dircolors", "opam", "fnm", "brew", "mise", "micromamba":
		out.Text = ":" // they print settings for eval
	case "gdb":
		r.escapes(parse(c.args, "-ex").values("-ex"))
		return r.other(c), true
	case "http.server", "simplehttpserver":
		dir, ok := parse(c.args, "-d --directory").last("-d --directory")
		if !ok {
			dir.Text = "."
		}
		r.read(dir, effect.Tree|effect.Shown)
	case "git":
		return r.git(c), true
	case "go":
		if r.other(c); len(a.operands) == 2 && a.first() == "env" {
			out.Text = r.lookup(a.operands[1].Text).Text
		}
	default:
		return value{}, false
	}
	return out, true
}

// gitOptions takes the options before git's subcommand away, so that rules find that first.
func (r *reader) gitOptions(args []value) []value {
	a := parseLeading(args, "-C -c --git-dir --work-tree --namespace")
	for _, dir := range a.values("-C --work-tree") {
		r.chdir(dir.Text)
	}
	for _, setting := range a.values("-c") {
		key, text, _ := strings.Cut(strings.ToLower(setting.Text), "=")
		if oneOf(key, "core.sshcommand core.fsmonitor core.pager core.editor diff.external") || strings.HasPrefix(text, "!") {
			r.Shell(value{Text: strings.TrimPrefix(setting.Text[min(len(key)+1, len(setting.Text)):], "!"), Taint: setting.Taint}, true)
		}
	}
	return a.operands
}

func (r *reader) git(c call) value {
	a := parse(c.args, "-m --message -b --branch -C -c -S -G --grep -e --depth -o --origin")
	switch verb := a.first(); verb {
	case "rev-parse":
		if a.has("--show-toplevel") && place.Within(r.Dir, r.World.Root) {
			return value{Text: r.World.Root}
		}
		return anyName
	case "ls-files", "diff", "grep", "status":
		if a.has("--no-index") {
			r.readAll(a.after(1), effect.Shown, c.in)
		}
		return value{Text: anyFile.Text, Taint: effect.FileData}
	case "clone", "fetch", "pull", "push", "ls-remote":
		for i, operand := range a.after(1) {
			if strings.Contains(operand.Text, "://") || strings.Contains(operand.Text, "@") && strings.Contains(operand.Text, ":") {
				r.Request("", operand.Text, "", 0)
			} else if verb == "clone" && i == 1 {
				r.File(effect.Write, operand.Text, effect.Mkdir)
			}
		}
	case "clean", "reset", "restore", "rm":
		if !place.Within(r.Dir, r.World.Root) {
			r.File(effect.Write, anyName.Text, 0)
		}
	case "archive", "log", "show", "bundle":
		return effect.Opaque(effect.FileData)
	}
	return anyName
}
