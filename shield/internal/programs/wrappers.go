package programs

import (
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/scope"
)

// wrapping says how a program that starts another takes its own arguments: which
// options have a value, and how many operands come before the command.
func wrapping(name string) (valued string, skip int, ok bool) {
	switch name {
	case "sudo", "doas", "pkexec", "run0":
		return "-u -g -h -p -C -D -R -T -U --user --group", 0, true
	case "nohup", "setsid", "builtin", "busybox", "toybox", "unbuffer", "caffeinate", "proxychains", "proxychains4", "torsocks", "fakeroot", "eatmydata":
		return "", 0, true
	case "exec", "time", "nice", "ionice", "stdbuf", "strace", "ltrace", "xvfb-run", "valgrind", "unshare", "nsenter", "systemd-run", "wsl":
		return "-a -c -n -o -e -p -s -t -d --target --unit --distribution", 0, true
	case "timeout", "taskset", "chrt", "chroot", "gosu", "su-exec":
		return "-s -k --signal --kill-after", 1, true
	}
	return "", 0, false
}

// wrapper handles the programs that start another.
func wrapper(r *Reader, c call) (value, bool) {
	if valued, skip, ok := wrapping(c.name); ok {
		return r.wrapped(parseLeading(c.args, valued).after(skip), c.in), true
	}
	switch c.name {
	case "command":
		a := parseLeading(c.args, "")
		if a.has("-v -V") {
			return value{Text: "/usr/bin/" + a.first()}, true
		}
		return r.Run(a.operands, c.in, r.Call), true
	case "env":
		return env(r, c), true
	case "su", "runuser", "script", "sg", "flock":
		a := parseLeading(c.args, "-u -w")
		if script, ok := parse(c.args, "-c --command").last("-c --command"); ok {
			return r.child(script, nil, c.in), true
		} else if c.name == "flock" {
			return r.wrapped(a.after(1), c.in), true
		} else if c.name == "runuser" {
			return r.wrapped(a.operands, c.in), true
		}
		r.behind(c, false)
	case "watch":
		return r.child(join(parseLeading(c.args, "-n --interval").operands), nil, c.in), true
	case "at", "batch":
		r.Shell(c.in, true)
	case "tmux", "screen":
		for i, arg := range c.args {
			if strings.Contains(arg.Text, " ") {
				r.Shell(arg, true)
			} else if isShell(arg.Text) {
				return r.wrapped(c.args[i:], c.in), true
			}
		}
		r.behind(c, false)
	default:
		return runner(r, c)
	}
	return effect.Opaque(0), true
}

// wrapped reads a command that may start with assignments.
func (r *Reader) wrapped(argv []value, in value) (out value) {
	r.Subshell(func() {
		for ; len(argv) > 0; argv = argv[1:] {
			name, text, ok := strings.Cut(argv[0].Text, "=")
			if !ok || strings.Contains(name, "/") {
				break
			}
			r.Export(name, scope.Variable{Value: value{Text: text, Taint: argv[0].Taint}, IsSet: true})
		}
		out = r.Run(argv, in, r.Call)
	})
	return out
}

func env(r *Reader, c call) (out value) {
	a := parseLeading(c.args, "-u -C -S --unset --chdir --split-string")
	if a.first() == "-" {
		a.operands = a.after(1)
	}
	r.Subshell(func() {
		if dir, ok := a.last("-C --chdir"); ok {
			r.Chdir(dir.Text)
		}
		if script, ok := a.last("-S --split-string"); ok {
			out = r.child(join(append([]value{script}, a.operands...)), nil, c.in)
		} else if len(a.operands) > 0 {
			out = r.wrapped(a.operands, c.in)
		} else {
			out = effect.Opaque(effect.Environ)
		}
	})
	return out
}
