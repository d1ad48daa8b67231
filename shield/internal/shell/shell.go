// Package shell owns the reading of Unix commands. It follows a script as a shell
// would, with what is known of each variable and pipe, and records the effects. It
// runs nothing, and opens no file.
package shell

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
	"parallax/shield/internal/windows"
)

type value = effect.Value

// A reader is the state of the shell that would run the script.
type reader struct {
	*effect.Trace
	vars     map[string]variable
	trail    []change // how to take back each assignment
	params   []value  // $1 and on; nil if they are not known
	funcs    map[string]*function
	files    map[string]value // what the script has written, by path
	streams  []value          // the outputs of process substitutions
	sought   string           // what the script last looked for among processes
	piped    int              // how many pipelines and background jobs enclose this point
	narrowed bool             // it has filtered the environment
	guess    bool             // the text may not be a script at all
}

type function struct {
	body            *syntax.Stmt
	called, running bool
	piped           int // that of the reader when the call began
}

// Read records the effects of a command.
func Read(t *effect.Trace, command string) {
	if len(command) > effect.MaxSize {
		t.GiveUp()
		return
	}
	if strings.ContainsAny(command, "\x00\x1b\b"+place.Hole) && !strings.Contains(command, "<<") || strings.ContainsAny(command, "\u202d\u202e") {
		t.Sign(effect.Disguised)
	}
	r := &reader{Trace: t}
	if windows.Recognises(command) {
		windows.Read(t, command, r)
		r.guess = true
	}
	if r.script(command, value{}).Taint&effect.Environ != 0 && !r.narrowed {
		t.Sign(effect.PrintsSecret)
	}
	r.uncalled()
}

// uncalled reads the functions that nothing called, since a later command could.
func (r *reader) uncalled() {
	for _, name := range slices.Sorted(maps.Keys(r.funcs)) {
		if f := r.funcs[name]; !f.called {
			r.subshell(func() { r.invoke(f, []value{anyName, anyName, anyName}, value{}) })
		}
	}
}

var parsers = sync.Pool{New: func() any { return syntax.NewParser() }}

func (r *reader) script(text string, in value) value {
	if !r.Spend(len(text)) {
		return value{}
	}
	parser := parsers.Get().(*syntax.Parser)
	file, err := parser.Parse(strings.NewReader(text), "")
	parsers.Put(parser)
	if err != nil && !r.guess {
		r.Sign(effect.Unparsed)
	}
	if file == nil {
		return effect.Opaque(0)
	}
	// A shell runs what stands before a mistake.
	return r.stmts(file.Stmts, in)
}

// Shell reads a script that another program would hand to a shell.
func (r *reader) Shell(script value, guess bool) value {
	defer func(old bool) { r.guess = old }(r.guess)
	r.guess = guess
	return r.child(script, nil, value{})
}

// Exec reads a program and arguments that another program would start.
func (r *reader) Exec(argv []value) value { return r.run(argv, value{}, nil) }

// child reads a script that runs in a shell of its own.
func (r *reader) child(script value, params []value, in value) (out value) {
	r.subshell(func() {
		r.params = params
		out = r.eval(script, in)
	})
	return out
}

func (r *reader) eval(script, in value) value {
	if !r.Executes(script) {
		return effect.Opaque(script.Taint)
	}
	defer func(call *effect.Call) { r.Call = call }(r.Call)
	r.Call = nil
	return r.script(script.Text, in)
}

func (r *reader) invoke(f *function, params []value, in value) value {
	if f.running {
		if r.piped > f.piped {
			r.Sign(effect.ForkBomb)
		}
		return effect.Opaque(0)
	}
	outer := r.params
	f.called, f.running, f.piped, r.params = true, true, r.piped, append([]value{}, params...)
	out := r.stmt(f.body, in)
	f.running, r.params = false, outer
	return out
}
