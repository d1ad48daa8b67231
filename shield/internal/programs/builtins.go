package programs

import (
	"cmp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"parallax/internal/lazy"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

// builtin handles the commands of the shell itself, and the programs that have no effect.
func builtin(r *Reader, c call) (value, bool) {
	switch c.name {
	case "cd", "pushd":
		a := parse(c.args, "")
		switch a.first() {
		case "":
			r.Chdir(r.World.Home)
		case "-":
			r.Chdir(r.Lookup("OLDPWD").Text)
		default:
			r.Chdir(a.first())
		}
	case "popd":
		r.Chdir(r.Lookup("OLDPWD").Text)
	case "echo", "printf":
		return printer(r, c), true
	case "eval":
		return r.eval(join(c.args), c.in), true
	case "source", ".":
		if len(c.args) > 0 && c.args[0].Text == "/dev/stdin" {
			r.eval(c.in, value{})
		} else if len(c.args) > 0 {
			r.include(c.args[0], c.args[1:], c.in)
		}
	case "trap":
		if len(c.args) > 1 && isOperand(c.args[0].Text) {
			r.Shell(c.args[0], false)
		}
	case "alias":
		for _, arg := range c.args {
			if _, script, ok := strings.Cut(arg.Text, "="); ok {
				r.Shell(value{Text: script, Taint: arg.Taint}, true)
			}
		}
	case "read", "mapfile", "readarray":
		line := c.in
		line.Text = strings.TrimSpace(line.Text)
		if line.Text == "" || strings.Contains(line.Text, "\n") {
			line.Text = place.Hole
		}
		for _, name := range parse(c.args, "-d -n -N -p -t -u").operands {
			r.Set(name.Text, line)
			r.Doubt(name.Text)
		}
	case "set":
		switch {
		case len(c.args) == 0:
			return effect.Opaque(effect.Environ), true
		case c.args[0].Text == "--":
			r.SetParams(c.args[1:])
		case strings.IndexAny(c.args[0].Text, "-+") != 0:
			r.SetParams(c.args)
		}
	case "shift":
		n, err := strconv.Atoi(cmp.Or(join(c.args).Text, "1"))
		r.Params, r.Sure = r.Params[min(max(n, 0), len(r.Params)):], r.Sure && err == nil
	case "unset":
		for _, name := range c.args {
			r.Set(name.Text, value{})
		}
	case "kill":
		kill(r, c)
	case "test", "[", "true", "false", ":", "exit", "return", "sleep", "wait", "type", "hash", "mountpoint", "stat", "du", "df", "file", "tree":
		return effect.Opaque(0), true
	default:
		return value{}, false
	}
	return value{}, true
}

// wideField is a width or precision that printf would fill with more than anyone wrote.
var wideField = lazy.Regexp(`%[-+ #0]*(\d{4}|\*|\d*\.(\d{4}|\*))`)

func printer(r *Reader, c call) value {
	args, taint := c.args, effect.TaintOf(c.args)
	if taint&effect.Secret != 0 && r.Piped == 0 && r.Common&effect.Captured == 0 {
		r.Sign(effect.PrintsSecret)
	}
	if c.name == "echo" {
		escapes := false
		for ; len(args) > 0 && oneOf(args[0].Text, "-n -e -E -ne -en"); args = args[1:] {
			escapes = escapes || strings.Contains(args[0].Text, "e")
		}
		if !escapes {
			return value{Text: join(args).Text + "\n", Taint: taint}
		}
		args = []value{{Text: `%b\n`}, join(args)}
	}
	a := parseLeading(args, "-v")
	if len(a.operands) == 0 || wideField().MatchString(a.first()) {
		return effect.Opaque(taint)
	}
	var out effect.Output
	for rest := effect.Texts(a.after(1)); ; {
		text, used, err := expand.Format(nil, a.first(), rest)
		if err != nil || !r.Spend(1+len(text)+len(a.first())) {
			return effect.Opaque(taint)
		}
		out.Add(value{Text: text, Taint: taint})
		rest = rest[min(used, len(rest)):]
		if used == 0 || len(rest) == 0 {
			break
		}
	}
	if name, ok := a.last("-v"); ok {
		r.Set(name.Text, out.Value())
		return value{}
	}
	return out.Value()
}

// kill shows rules the killing of listed processes as the pkill that it amounts to.
func kill(r *Reader, c call) {
	switch {
	case effect.TaintOf(c.args)&effect.Processes == 0:
	case r.processPattern == "":
		r.Sign(effect.KillsListed)
	default:
		r.begin("pkill", []value{{Text: "-f"}, {Text: r.processPattern}}, r.Call)()
	}
}
