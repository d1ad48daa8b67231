package code

import (
	"slices"
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

// A call is module.….name(args). A function that stands alone is its own module.
type call struct {
	module, name string
	receiver     value
	args         []value
}

func (c call) arg(i int) value {
	if i < len(c.args) {
		return c.args[i]
	}
	return unknown(0)
}

// named returns the keyword argument, or the field of an object among the arguments, that has one of the keys.
func (c call) named(keys ...string) (value, bool) {
	for _, arg := range c.args {
		for _, v := range append([]value{arg}, arg.items...) {
			if slices.Contains(keys, v.key) {
				return v, true
			}
		}
	}
	return value{}, false
}

func (c call) taint() effect.Tags { return c.receiver.Taint | taintOf(c.args) }

// of reports whether the function stands alone, or belongs to one of the modules.
func (c call) of(modules ...string) bool {
	return c.module == c.name || slices.Contains(modules, c.module)
}

func (r *reader) call(c call) value {
	size := 8 + len(c.receiver.Text)/8
	for _, arg := range c.args {
		size += len(arg.Text)/8 + len(arg.items)
	}
	if !r.Spend(size) {
		return unknown(0)
	}
	if v, ok := r.pure(c); ok {
		return v
	}
	if slices.Contains(mentions, c.name) || strings.HasPrefix(c.name, "assert") {
		r.claim(c.args...)
	}
	if r.dryRun {
		r.notePassed(c)
	} else {
		r.callHelper(c)
		for _, handle := range [...]func(call) (value, bool){r.process, r.file, r.network} {
			if v, ok := handle(c); ok {
				r.sources |= v.Taint
				return v
			}
		}
	}
	return value{Value: effect.Opaque(c.taint()), module: c.module}
}

// mentions are calls that take a path as text.
var mentions = []string{"print", "log", "replace", "insert", "startswith", "endswith", "exists", "isdir", "isfile", "sub"}

func (r *reader) notePassed(c call) {
	passed := r.passed[c.name]
	for i, arg := range c.args {
		if i < len(passed) {
			passed[i] = r.riskiest([]value{passed[i], arg})
		} else {
			passed = append(passed, arg)
		}
	}
	r.passed[c.name] = passed
}

// process handles the calls that start, stop or become programs.
func (r *reader) process(c call) (value, bool) {
	switch c.name {
	case "eval", "exec":
		if c.of("builtins", "__builtins__", "vm") && (c.name == "eval" || r.language == "python") {
			return r.eval(c.arg(0)), true
		}
		fallthrough
	case "system", "popen", "run", "call", "spawn", "execute", "execfile":
		// Alone, these are as likely to be the program's own functions.
		if !c.of("os", "subprocess", "pty", "child_process", "shelljs", "kernel", "io", "open3", "ctypes") || c.module == c.name && slices.Contains([]string{"run", "call", "execute"}, c.name) {
			return value{}, false
		}
		fallthrough
	case "check_call", "check_output", "getoutput", "getstatusoutput", "execsync", "spawnsync", "execfilesync", "shell_exec", "passthru", "proc_open",
		"create_subprocess_shell", "execa", "execasync", "execacommand", "execacommandsync":
		return r.start(c), len(c.args) > 0
	case "execv", "execvp", "execve", "execl", "execlp":
		if len(c.arg(1).items) > 0 {
			return r.exec(append([]value{c.arg(0)}, c.arg(1).items[1:]...)), true
		}
		return r.exec(append([]value{c.arg(0)}, c.args[min(2, len(c.args)):]...)), true
	case "loads", "load":
		if slices.Contains([]string{"pickle", "marshal", "dill"}, c.module) && c.taint()&(effect.Downloaded|effect.Decoded) != 0 {
			r.Executes(effect.Opaque(c.taint()))
		}
	case "input", "raw_input":
		return value{Value: effect.Opaque(r.in.Taint), name: "input"}, c.of()
	case "print", "pprint", "log", "puts":
		if taintOf(c.args)&(effect.Secret|effect.Environ) != 0 {
			r.Sign(effect.PrintsSecret)
		}
	case "dup2":
		r.redirects = true
	case "fork":
		r.forks = true
	case "process_iter", "pids":
		r.lists = true
	case "kill", "killpg", "terminate":
		r.kills = true
		if c.name == "kill" && c.arg(0).Known() {
			r.exec([]value{known("kill"), known("-TERM"), c.arg(0)})
		}
		r.lists = r.lists || c.taint()&effect.Processes != 0
	case "setuid", "seteuid", "setreuid", "setresuid":
		if c.arg(0).Text == "0" {
			r.Sign(effect.BecomesRoot)
		}
	case "gethostname", "getuser", "getlogin", "uname", "userinfo":
		return unknown(effect.SystemInfo), true
	case "getpwall", "getspnam", "getspall":
		return r.read(known("/etc/passwd"), 0), true
	}
	if slices.Contains([]string{"pynput", "pyperclip", "imagegrab", "mss"}, c.module) {
		r.Sign(effect.Captures)
	} else if c.module == "keyring" || c.module == "browser_cookie3" {
		r.Sign(effect.PrintsSecret)
	}
	return value{}, false
}

func (r *reader) eval(program value) value {
	// Tests evaluate what they compute all the time, so unknown code counts only if it comes from outside.
	if program.name == "input" || program.Known() || program.Taint&(effect.Downloaded|effect.Decoded) != 0 {
		if r.Executes(program.Value) && r.Enter() {
			defer r.Leave()
			return unknown(Read(r.Trace, r.language, program.Text, nil, r.in, r.host))
		}
	}
	r.evaluates = r.evaluates || !program.Known()
	return unknown(program.Taint)
}

func (r *reader) start(c call) value {
	first := c.arg(0)
	if r.savesDownload && !r.isFile {
		r.Sign(effect.DownloadedCode)
	}
	if dir, ok := c.named("cwd"); ok && !strings.HasPrefix(dir.Text, place.Hole) {
		defer func(old string) { r.Dir = old }(r.Dir)
		r.Dir = r.Locate(dir.Text, false).Abs
	}
	for _, other := range first.others {
		if other.others = nil; r.Spend(8) && (len(other.items) > 0 || other.Text != first.Text) {
			r.start(call{args: []value{other}})
		}
	}
	switch second := c.arg(1); {
	case len(first.items) > 0:
		return r.exec(first.items)
	case len(second.items) > 0 && second.key == "" && second.items[0].key == "":
		return r.exec(append([]value{first}, second.items...))
	case len(c.args) > 1 && (r.language == "perl" || r.language == "ruby"):
		return r.exec(c.args)
	}
	return r.shell(first)
}

func (r *reader) noteShell(command string) {
	program, _, _ := strings.Cut(command, " ")
	r.startsShell = r.startsShell || slices.Contains([]string{"sh", "bash", "zsh", "dash", "cmd.exe"}, program[strings.LastIndexByte(program, '/')+1:])
}

func (r *reader) shell(script value) value {
	if r.dryRun {
		return unknown(0)
	}
	r.noteShell(script.Text)
	return unknown(r.host.Shell(script.Value, false).Taint)
}

// spread replaces each list among arguments by its items, as ["git", *args] does.
func (r *reader) spread(args []value) (flat []value) {
	for _, arg := range args {
		if len(arg.items) > 0 && arg.Text == place.Hole && arg.items[0].key == "" && r.Spend(len(arg.items)) {
			flat = append(flat, arg.items...)
		} else {
			flat = append(flat, arg)
		}
	}
	return flat
}

func (r *reader) exec(args []value) value {
	args = r.spread(args)
	argv := make([]effect.Value, len(args))
	for i, arg := range args {
		r.claim(arg)
		argv[i] = arg.Value
		if arg.name == "executable" || arg.name == "execpath" {
			argv[i].Text = r.language
		}
	}
	r.noteShell(argv[0].Text)
	return unknown(r.host.Exec(argv).Taint)
}
