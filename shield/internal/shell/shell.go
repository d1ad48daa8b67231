// Package shell owns the reading of Unix commands. It walks a script as a shell would,
// expands its words with what is known of each variable and pipe, and hands each call to
// package programs, which records the effects. It runs nothing.
package shell

import (
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
	"parallax/shield/internal/programs"
	"parallax/shield/internal/scope"
	"parallax/shield/internal/windows"
)

type value = effect.Value

// A walker goes through the syntax tree of the scripts that one shell would run.
type walker struct {
	*scope.Scope
	words    expander
	programs *programs.Reader
	funcs    map[string]*function

	firstLine int                       // of the text in the script that it comes from; 0 if it has no lines there
	status    outcome                   // of the last command
	skipped   int                       // how many branches were found not to be taken
	mayBeDone bool                      // the script may have ended without a failure
	locals    map[string]scope.Variable // what the current function hides
}

func newWalker(t *effect.Trace) *walker {
	w := &walker{Scope: scope.New(t), funcs: map[string]*function{}}
	w.words = expander{w.Scope, w}
	w.programs = &programs.Reader{Scope: w.Scope, Parser: w}
	return w
}

type function struct {
	body            *syntax.Stmt
	called, running bool
	piped           int            // that of the scope when the call began
	origin          *effect.Origin // of its definition
	firstLine       int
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
	w := newWalker(t)
	if windows.Recognises(command) {
		windows.Read(t, command, w.programs)
		w.programs.Guess = true
	}
	if w.Script(command, 0, value{}).Taint&effect.Environ != 0 && !w.programs.FilteredEnv {
		t.Sign(effect.PrintsSecret)
	}
	w.uncalled()
}

// Exec records the effects of a program that no shell stands before.
func Exec(t *effect.Trace, argv []effect.Value, in effect.Value) {
	w := newWalker(t)
	w.programs.Run(argv, in, nil)
	w.uncalled()
}

// Written records the effects of what a file is to hold.
func Written(t *effect.Trace, p *place.Path, contents string) {
	newWalker(t).programs.Written(p, contents)
}

// Isolated implements programs.Parser.
func (w *walker) Isolated(work func(*programs.Reader)) {
	inner := newWalker(w.Trace)
	work(inner.programs)
	inner.uncalled()
}

// Process implements programs.Parser.
func (w *walker) Process(work func()) {
	funcs, mayBeDone := w.funcs, w.mayBeDone
	w.funcs, w.mayBeDone = map[string]*function{}, false
	w.Subshell(work)
	w.funcs, w.mayBeDone = funcs, mayBeDone
}

var parsers = sync.Pool{New: func() any { return syntax.NewParser() }}

// Script implements programs.Parser.
func (w *walker) Script(text string, firstLine int, in value) value {
	if !w.Spend(len(text)) {
		return value{}
	}
	defer func(outer int) { w.firstLine, w.status = outer, either }(w.firstLine)
	w.firstLine = firstLine
	parser := parsers.Get().(*syntax.Parser)
	file, err := parser.Parse(strings.NewReader(text), "")
	parsers.Put(parser)
	if err != nil && !w.programs.Guess {
		w.Sign(effect.Unparsed)
	}
	if file == nil {
		return effect.Opaque(0)
	}
	// A shell runs what stands before a mistake.
	return w.stmts(file.Stmts, in)
}
