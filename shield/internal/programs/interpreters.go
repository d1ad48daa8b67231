package programs

import (
	"slices"
	"strings"

	"parallax/shield/internal/code"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/windows"
)

func isShell(name string) bool {
	return oneOf(name, "sh bash zsh dash ksh ash mksh fish csh tcsh rbash")
}

// interpreter handles the shells, and the interpreters of the languages that package code reads.
func interpreter(r *Reader, c call) (value, bool) {
	var a arguments
	var inline []value
	switch {
	case isShell(c.name):
		a = parseLeading(c.args, "-o -O --rcfile --init-file")
		if a.has("-n --noexec") {
			return value{}, true
		} else if a.has("-c") && len(a.operands) > 0 {
			return r.child(a.operands[0], append([]value{}, a.after(2)...), c.in), true
		}
	case !code.Reads(c.name):
		return value{}, false
	case c.name == "python" || c.name == "pypy":
		return python(r, c), true
	case c.name == "deno" && len(c.args) > 1 && c.args[0].Text == "eval":
		inline = c.args[1:2]
	case (c.name == "deno" || c.name == "bun") && len(c.args) > 1 && c.args[0].Text == "run":
		a = parseLeading(c.args[1:], "-c --config --cwd --filter -F")
	case c.name == "perl" || c.name == "ruby":
		a = parseLeading(c.args, "-e -E -M -I -r")
		inline = a.values("-e -E")
		if a.has("-i") {
			r.edit(a.operands)
		}
	default:
		flags, valued := "-e --eval -p --print -pe", " -r --require --import --loader"
		if c.name == "php" {
			flags, valued = "-r", " -d -c"
		}
		a = parseLeading(c.args, flags+valued)
		inline = a.values(flags)
	}
	if len(inline) == 0 && (a.has("--check") || a.has("-c") && oneOf(c.name, "node ruby") || a.has("-l") && c.name == "php") {
		return r.other(c), true // it only checks the syntax
	} else if len(inline) > 0 {
		script := value{Text: strings.Join(effect.Texts(inline), "\n"), Taint: effect.TaintOf(inline)}
		c.in.Taint |= r.other(call{args: a.operands}).Taint
		return r.interpret(c.name, script, a.operands, c.in), true
	}
	return scriptOf(r, c, a), true
}

func python(r *Reader, c call) value {
	const valued = "-c -m -W -X"
	a := parseLeading(c.args, valued)
	// What follows the first -c or -m belongs to the script or the module.
	if first := slices.IndexFunc(a.options, func(o option) bool { return oneOf(o.name, "-c -m") }); first >= 0 && a.options[first].name == "-c" {
		return r.interpret(c.name, a.options[first].value, a.operands, c.in)
	}
	for i, arg := range c.args[:len(c.args)-len(a.operands)] {
		if arg.Text == "-m" {
			return pythonModule(r, c.args[i+1:], c.in)
		} else if module, ok := strings.CutPrefix(arg.Text, "-m"); ok {
			return pythonModule(r, append([]value{{Text: module}}, c.args[i+1:]...), c.in)
		}
	}
	return scriptOf(r, c, a)
}

// pythonModule reads a module of the project, and shows rules any module as a program.
func pythonModule(r *Reader, argv []value, in value) value {
	if len(argv) > 0 {
		file := strings.ReplaceAll(argv[0].Text, ".", "/")
		r.runStored("python", file+".py", argv[1:], in)
		r.runStored("python", file+"/__main__.py", argv[1:], in)
	}
	return r.Run(argv, in, r.Call)
}

// scriptOf reads the script of an interpreter that has none on its command line.
func scriptOf(r *Reader, c call, a arguments) value {
	if first := a.first(); first != "" && first != "-" && first != "/dev/stdin" && (!a.has("-s") || !isShell(c.name)) {
		c.in.Taint |= r.other(call{args: a.after(1)}).Taint
		r.scriptAsProgram(c, a)
		r.behind(call{effect.ProgramName(first), a.after(1), c.in}, true)
		return r.runFile(c.name, a.operands[0], append([]value{}, a.after(1)...), c.in)
	}
	// A file on standard input is no less known than one that is named.
	if c.in.Text == "" {
		return effect.Opaque(0)
	} else if c.in == effect.Opaque(effect.FileData) && r.Piped == 0 {
		r.runStored(c.name, r.lastRead, a.operands, value{})
		return effect.Opaque(0)
	}
	return r.interpret(c.name, c.in, nil, value{})
}

// Shell reads a script that another program would hand to a shell.
func (r *Reader) Shell(script value, guess bool) effect.Value {
	defer func(old bool) { r.Guess = old }(r.Guess)
	r.Guess = guess
	return r.child(script, nil, value{})
}

// Exec reads a program and arguments that another program would start.
func (r *Reader) Exec(argv []value) effect.Value { return r.Run(argv, value{}, nil) }

// child reads a script that runs in a shell of its own.
func (r *Reader) child(script value, params []value, in value) (out value) {
	r.Subshell(func() {
		r.SetParams(params)
		out = r.eval(script, in)
	})
	return out
}

func (r *Reader) eval(script, in value) value {
	if r.CanWait() || !r.Executes(script) {
		return effect.Opaque(script.Taint)
	}
	defer func(call *effect.Call) { r.Call = call }(r.Call)
	r.Call = nil
	if r.Origin != nil {
		r.Call = r.Origin.Via
	}
	return r.Parser.Script(script.Text, 0, in)
}

// interpret reads a script in the language of an interpreter.
func (r *Reader) interpret(language string, script value, params []value, in value) value {
	switch {
	case isShell(language):
		return r.child(script, params, in)
	case r.CanWait(), !r.Executes(script):
	case code.Reads(language):
		r.Subshell(func() { in.Taint |= code.Read(r.Trace, language, script.Text, params, in, r) })
	default:
		r.Subshell(func() { windows.Read(r.Trace, script.Text, r) })
	}
	return effect.Opaque(in.Taint &^ effect.Endless)
}
