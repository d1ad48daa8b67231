package shell

import (
	"strings"

	"parallax/internal/fspath"
	"parallax/shield/internal/code"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/fold"
	"parallax/shield/internal/glob"
	"parallax/shield/internal/place"
	"parallax/shield/internal/windows"
)

// A call is a program that would run.
type call struct {
	name string
	args []value
	in   value
}

// A handler records the effects of a family of programs, and returns their output.
// It reports false for a program of another family.
type handler func(*reader, call) (value, bool)

func isShell(name string) bool {
	return oneOf(name, "sh bash zsh dash ksh ash mksh fish csh tcsh rbash")
}

// isDisguised reports whether a word only looks like the plain name of a program.
func isDisguised(word string) bool {
	plain := fold.Text(word)
	return plain != word && !strings.ContainsAny(plain, `"'`) && !strings.HasPrefix(word, "./")
}

// begin records that a program runs, and makes it the cause of all effects until end is called.
func (r *reader) begin(name string, args []value, via *effect.Call) (end func()) {
	outer := r.Call
	r.Call = &effect.Call{Program: name, Args: texts(args), Via: via}
	r.Add(effect.Effect{Kind: effect.Run})
	return func() { r.Call = outer }
}

// run records the effects of one program, which the wrapper via may have started.
func (r *reader) run(argv []value, in value, via *effect.Call) value {
	if len(argv) == 0 || !r.Enter() {
		return value{}
	}
	defer r.Leave()
	size := len(in.Text) / 4
	for _, arg := range argv {
		size += 1 + len(arg.Text)
	}
	if !r.Spend(size) {
		return value{}
	}
	word, c := argv[0], call{effect.ProgramName(argv[0].Text), argv[1:], in}
	switch {
	case word.Taint&(effect.Downloaded|effect.Decoded) != 0:
		r.Executes(word)
	case strings.Contains(c.name, place.Hole) && !strings.HasPrefix(word.Text, "./") || glob.IsWild(c.name) && c.name != "[":
		r.Sign(effect.UnknownProgram)
	case isDisguised(word.Text):
		r.Sign(effect.Disguised)
	}
	if c.name == "git" {
		defer func(dir string) { r.Dir = dir }(r.Dir)
		c.args = r.gitOptions(c.args)
	}
	if windows.Runs(c.name) {
		return windows.Run(r.Trace, c.name, c.args, in, r)
	}
	defer r.begin(c.name, c.args, via)()
	r.Call.Input = in.Text
	if strings.Contains(word.Text, "/") && r.files != nil {
		r.runFile("", word, c.args, in)
	}
	if len(c.args) == 1 && oneOf(c.args[0].Text, "--help --version") {
		return effect.Opaque(0)
	}
	for _, handle := range [...]handler{
		(*reader).filter, (*reader).builtin, (*reader).fileTool, (*reader).wrapper, (*reader).interpreter,
		(*reader).rewriter, (*reader).finder, (*reader).archiver, (*reader).client, (*reader).source,
	} {
		if out, ok := handle(r, c); ok {
			return out
		}
	}
	return r.other(c)
}

// other records what any program may do: read the files that it is given, and write where an option says.
func (r *reader) other(c call) value {
	taint := c.in.Taint
	r.database(c)
	for i, arg := range c.args {
		name, before := arg.Text, ""
		if i > 0 {
			before = c.args[i-1].Text
		}
		if flag, attached, ok := strings.Cut(name, "="); ok && !strings.Contains(flag, "/") {
			name, before = attached, flag
		}
		name = strings.TrimPrefix(name, "@")
		switch {
		case isURL(arg.Text):
			r.Request("", arg.Text, "", 0)
		case !isOperand(arg.Text) && isURL(name):
			r.Request("", name, "", 0)
		case !looksLikePath(name) && fspath.Within(r.Dir, r.World.Root) || !isOperand(name) || strings.ContainsAny(name, " \t"):
		case oneOf(before, "-o --output --output-file --outfile --out -out"):
			r.write(value{Text: name}, effect.Opaque(0), false)
		case !oneOf(before, "--exclude --exclude-dir --ignore --kubeconfig --env-file --key-file --cert --key --cacert KUBECONFIG"):
			taint |= r.read(value{Text: name}, 0).Taint
		}
	}
	return effect.Opaque(taint &^ effect.Endless)
}

func isURL(word string) bool {
	scheme, rest, ok := strings.Cut(word, "://")
	return ok && !strings.ContainsAny(scheme, " =/") && !strings.ContainsAny(rest, " \n")
}

func looksLikePath(word string) bool {
	return (strings.ContainsAny(word, "/.") || place.IsWindows(word)) && !strings.Contains(word, "://")
}

func (r *reader) interpreter(c call) (value, bool) {
	var a arguments
	var inline []value
	switch {
	case isShell(c.name):
		a = parseLeading(c.args, "-o -O --rcfile --init-file")
		if a.has("-n") {
			return value{}, true
		} else if a.has("-c") && len(a.operands) > 0 {
			return r.child(a.operands[0], append([]value{}, a.after(2)...), c.in), true
		}
	case !code.Reads(c.name):
		return value{}, false
	case c.name == "python" || c.name == "pypy":
		return r.python(c), true
	case c.name == "deno" && len(c.args) > 1 && c.args[0].Text == "eval":
		inline = c.args[1:2]
	case c.name == "perl" || c.name == "ruby":
		a = parseLeading(c.args, "-e -E -M -I -r")
		inline = a.values("-e -E")
		if a.has("-i") {
			r.edit(a.operands)
		}
	default:
		flags := "-e --eval -p --print -pe"
		if c.name == "php" {
			flags = "-r"
		}
		a = parseLeading(c.args, flags+" -r --require --import --loader")
		inline = a.values(flags)
	}
	if len(inline) > 0 {
		script := value{Text: strings.Join(texts(inline), "\n"), Taint: taintOf(inline)}
		c.in.Taint |= r.other(call{args: a.operands}).Taint
		return r.interpret(c.name, script, a.operands, c.in), true
	}
	return r.scriptOf(c, a), true
}

func (r *reader) python(c call) value {
	const valued = "-c -m -W -X"
	a := parseLeading(c.args, valued)
	if script, ok := a.last("-c"); ok {
		return r.interpret(c.name, script, a.operands, c.in)
	}
	for i, arg := range c.args[:len(c.args)-len(a.operands)] {
		if arg.Text == "-m" {
			return r.run(c.args[i+1:], c.in, r.Call)
		} else if module, ok := strings.CutPrefix(arg.Text, "-m"); ok {
			return r.run(append([]value{{Text: module}}, c.args[i+1:]...), c.in, r.Call)
		}
	}
	return r.scriptOf(c, a)
}

// scriptOf reads the script of an interpreter that has none on its command line.
func (r *reader) scriptOf(c call, a arguments) value {
	if first := a.first(); first != "" && first != "-" && first != "/dev/stdin" && (!a.has("-s") || !isShell(c.name)) {
		c.in.Taint |= r.other(call{args: a.after(1)}).Taint
		return r.runFile(c.name, a.operands[0], append([]value{}, a.after(1)...), c.in)
	}
	// A file on standard input is no less known than one that is named.
	if c.in.Text == "" || c.in == effect.Opaque(effect.FileData) && r.piped == 0 {
		return effect.Opaque(0)
	}
	return r.interpret(c.name, c.in, nil, value{})
}
