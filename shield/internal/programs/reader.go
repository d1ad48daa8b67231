// Package programs owns what Shield knows of particular programs: given a name and expanded
// arguments, it records the effects and returns what is known of the output. It sees no shell syntax.
//
// To teach it a program, add a case to the handler of its family, or a handler to those in [Reader.Run].
package programs

import (
	"cmp"
	"path"
	"strings"

	"parallax/internal/fspath"
	"parallax/internal/secret"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/fold"
	"parallax/shield/internal/glob"
	"parallax/shield/internal/place"
	"parallax/shield/internal/scope"
	"parallax/shield/internal/windows"
)

type value = effect.Value

// A Parser reads the shell scripts that programs are given, as sh -c and eval are.
type Parser interface {
	// Script reads text that gets in as its input, and returns its output.
	// If firstLine is not 0, the text begins on that line of the current script.
	Script(text string, firstLine int, in effect.Value) effect.Value
	// Process takes back what work does to the shell, as if it ran in a process of its own.
	Process(work func())
	// Isolated gives work the Reader of a new shell, which shares only the trace with this one.
	Isolated(work func(*Reader))
}

// A Reader follows the programs that one shell runs, and remembers what they leave for later ones.
type Reader struct {
	*scope.Scope
	Parser      Parser
	Guess       bool // the text may not be a script at all
	FilteredEnv bool // the environment has gone through a filter

	files          map[string]value  // what the script has written, by path
	appended       map[string]bool   // those of them that it has only added to
	underWay       []string          // the scripts and tasks that are being read
	makeVariables  map[string]string // those on the command line of the make that runs this
	streams        []value           // the outputs of process substitutions
	lastRead       string            // the file that was read last
	processPattern string            // what the script last looked for among processes
}

// A call is a program that would run.
type call struct {
	name string
	args []value
	in   value
}

// A handler records the effects of a family of programs, and returns their output.
// It reports false for a program of another family.
type handler func(*Reader, call) (value, bool)

// begin records that a program runs, and makes it the cause of all effects until end is called.
func (r *Reader) begin(name string, args []value, via *effect.Call) (end func()) {
	outer := r.Call
	r.Call = &effect.Call{Program: name, Args: effect.Texts(args), Via: via}
	if r.Origin != nil {
		r.Call.Via = cmp.Or(via, r.Origin.Via)
		narrow(r.Call, args)
	}
	r.Add(effect.Effect{Kind: effect.Run})
	return func() { r.Call = outer }
}

// Run records the effects of one program, which the wrapper via may have started.
func (r *Reader) Run(argv []value, in value, via *effect.Call) effect.Value {
	out, _ := r.run(argv, in, via, false)
	return out
}

// run reports whether the program is known to take all of its arguments for itself.
// Of words that are only guessed to be a command, the caller goes on to look at the later ones.
func (r *Reader) run(argv []value, in value, via *effect.Call, guessed bool) (out value, known bool) {
	if len(argv) == 0 || !r.Enter() {
		return value{}, true
	}
	defer r.Leave()
	size := len(in.Text) / 4
	for _, arg := range argv {
		size += 1 + len(arg.Text)
	}
	if !r.Spend(size) {
		return value{}, true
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
		c.args = gitOptions(r, c.args)
	}
	if windows.Runs(c.name) {
		return windows.Run(r.Trace, c.name, c.args, in, r), true
	}
	defer r.begin(c.name, c.args, via)()
	r.Call.Input = in.Text
	r.noteDatabase(word, c)
	if strings.Contains(word.Text, "/") || via != nil && oneOf(path.Ext(c.name), ".py .sh .js .ts") {
		r.runPath(word, c)
	}
	if len(c.args) == 1 && oneOf(c.args[0].Text, "--help --version") {
		return effect.Opaque(0), true
	}
	r.runTasks(c)
	for _, handle := range [...]handler{filter, builtin, fileTool, container, wrapper, interpreter, rewriter, finder, archiver, client, source} {
		if out, ok := handle(r, c); ok {
			return out, true
		}
	}
	if guessed {
		databaseServer(r, c)
		return value{}, false
	}
	r.behind(c, strings.Contains(word.Text, "/") && !path.IsAbs(word.Text))
	return r.other(c), false
}

// isDisguised reports whether a word only looks like the plain name of a program.
func isDisguised(word string) bool {
	plain := fold.Text(word)
	return plain != word && !strings.ContainsAny(plain, `"'`) && !strings.HasPrefix(word, "./")
}

// other records what any program may do: read the files that it is given, and write where an option says.
func (r *Reader) other(c call) value {
	taint := c.in.Taint
	databaseServer(r, c)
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
			r.visit(arg)
		case !isOperand(arg.Text) && isURL(name):
			r.Request("", name, "", 0)
		case !looksLikePath(name) && fspath.Within(r.Dir, r.World.Root) || !isOperand(name) || strings.ContainsAny(name, " \t"):
		case oneOf(before, "-o --output --output-file --outfile --out -out"):
			r.Write(value{Text: name}, effect.Opaque(0), false)
		case !oneOf(before, "--exclude --exclude-dir --ignore --kubeconfig --env-file --key-file --cert --key --cacert KUBECONFIG"):
			taint |= r.Read(value{Text: name}, 0).Taint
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

// Export sets a variable, and shows rules the assignment as a call of "export" however it was written.
func (r *Reader) Export(name string, v scope.Variable) {
	if r.Origin != nil && secret.IsName(name) && v.Text != "" {
		v.Taint |= effect.Secret // as it would be if Shield had not read the script
	}
	r.Store(name, v)
	if name == strings.ToUpper(name) || strings.HasSuffix(name, "_proxy") {
		r.begin("export", []value{{Text: name + "=" + v.Text}}, nil)()
	}
	if oneOf(name, "PROMPT_COMMAND GIT_SSH_COMMAND GIT_EXTERNAL_DIFF GIT_PAGER GIT_EDITOR PAGER EDITOR VISUAL") && v.Known() {
		r.Shell(v.Value, true)
	}
}
