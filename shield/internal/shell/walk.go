package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/scope"
)

func (w *walker) stmts(list []*syntax.Stmt, in value) value {
	if len(list) == 1 {
		return w.stmt(list[0], in)
	}
	var out effect.Output
	for len(list) > 0 && w.Flow == (scope.Flow{}) {
		out.Add(w.stmt(list[0], in))
		list = list[1:]
	}
	if len(list) > 0 && w.Flow.Taken == 0 {
		w.when(either, func() {
			for ; len(list) > 0 && w.Flow.Taken == 0; list = list[1:] {
				out.Add(w.stmt(list[0], in))
			}
		})
	}
	return out.Value()
}

// stmt reads a statement that gets in as its input, and returns its output.
func (w *walker) stmt(s *syntax.Stmt, in value) (out value) {
	if s == nil || w.Flow.Taken != 0 || !w.Enter() {
		return value{}
	}
	defer w.Leave()
	if w.firstLine > 0 {
		defer func(outer *effect.Origin) { w.Origin = outer }(w.Origin)
		w.AtLine(w.firstLine + int(s.Pos().Line()) - 1)
	}
	for _, redirect := range s.Redirs {
		in = w.redirectIn(redirect, in)
	}
	switch {
	case s.Cmd == nil:
		out = in // as in $(<file)
	case s.Background:
		w.Piped++
		w.Subshell(func() { out = w.command(s.Cmd, in) })
		w.Piped--
	default:
		out = w.command(s.Cmd, in)
	}
	for _, redirect := range s.Redirs {
		out = w.redirectOut(redirect, out)
	}
	w.settle(s)
	// Whoever gets the output has to go through it.
	w.Spend(16 + len(out.Text)/2)
	return out
}

func (w *walker) command(cmd syntax.Command, in value) (out value) {
	switch c := cmd.(type) {
	case *syntax.CallExpr:
		return w.call(c, in)
	case *syntax.BinaryCmd:
		if isPipe(c) {
			return w.pipeline(chain(c), in)
		}
		return w.andOr(c, in)
	case *syntax.Block:
		return w.stmts(c.Stmts, in)
	case *syntax.Subshell:
		w.Subshell(func() { out = w.stmts(c.Stmts, in) })
	case *syntax.IfClause:
		return w.ifClause(c, in)
	case *syntax.CaseClause:
		return w.caseClause(c, in)
	case *syntax.ArithmCmd:
		w.status = w.arithmetic(c)
	case *syntax.TestClause:
		w.nested(c, in)
		w.status = w.extendedTest(c.X)
	case *syntax.WhileClause:
		return w.while(c, in)
	case *syntax.ForClause:
		return w.loop(c, in)
	case *syntax.FuncDecl:
		w.declare(c)
	case *syntax.DeclClause:
		return w.declaration(c)
	case *syntax.TimeClause:
		return w.stmt(c.Stmt, in)
	default:
		return w.nested(cmd, in)
	}
	return out
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

// chain flattens a && b || c, or a | b | c, so that its length does not count as depth.
func chain(c *syntax.BinaryCmd) (parts []*syntax.Stmt) {
	for {
		parts = append(parts, c.Y)
		left, ok := c.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(left) != isPipe(c) || len(c.X.Redirs) > 0 {
			parts = append(parts, c.X)
			slices.Reverse(parts)
			return parts
		}
		c = left
	}
}

func (w *walker) pipeline(parts []*syntax.Stmt, in value) value {
	start := len(w.Effects)
	w.Piped++
	for i, part := range parts {
		outer := w.Common
		if w.Origin != nil && i < len(parts)-1 {
			w.Common |= effect.Captured // a script picks its settings out of .env in this way
		}
		w.Subshell(func() { in = w.stmt(part, in) })
		w.Common = outer
	}
	w.Piped--
	w.programs.CheckReverseShell(start)
	return in
}

// nested reads the statements in a construct that has no effect of its own, such as [[ ]] or case.
func (w *walker) nested(node syntax.Node, in value) value {
	var out effect.Output
	syntax.Walk(node, func(n syntax.Node) bool {
		s, ok := n.(*syntax.Stmt)
		if ok {
			w.Branch(func() { out.Add(w.stmt(s, in)) })
		}
		w.doubtArithmetic(n)
		return w.Spend(1) && !ok
	})
	return out.Value()
}

// substitution reads statements whose output becomes a word, as in $(…).
func (w *walker) substitution(list []*syntax.Stmt) (out value) {
	outer := w.Common
	w.Common |= effect.Captured
	w.Subshell(func() { out = w.stmts(list, value{}) })
	w.Common = outer
	if w.Origin != nil {
		out.Taint |= effect.Unsure // what Shield knows of an output only stands for it
	}
	return out
}

func (w *walker) declare(c *syntax.FuncDecl) {
	if c.Name == nil {
		w.stmt(c.Body, value{})
		return
	}
	w.funcs[c.Name.Value] = &function{body: c.Body, origin: w.Origin, firstLine: w.firstLine}
}

func (w *walker) call(c *syntax.CallExpr, in value) value {
	argv := w.words.fields(c.Args)
	for _, assign := range c.Assigns {
		w.assign(assign)
	}
	if len(argv) == 0 {
		w.status = either
		return value{}
	}
	w.forgetFarFetched(argv[1:])
	f := w.funcs[argv[0].Text]
	if f == nil {
		out := w.programs.Run(argv, in, nil)
		w.status = w.control(argv)
		return out
	}
	out := w.invoke(f, argv[1:], in)
	if w.Origin != nil {
		return out
	}
	// The definition may have been skipped or removed, and then the program of that name runs.
	w.Subshell(func() { w.programs.Run(argv, in, nil) })
	return out
}

func (w *walker) invoke(f *function, params []value, in value) (out value) {
	if f.running {
		if w.Piped > f.piped && w.Origin == nil {
			w.Sign(effect.ForkBomb)
		}
		w.status = either
		return effect.Opaque(0)
	}
	outer, sure, locals, firstLine, maybe := w.Params, w.Sure, w.locals, w.firstLine, w.Flow.Maybe
	f.called, f.running, f.piped = true, true, w.Piped
	w.locals, w.firstLine, w.Flow.Maybe = map[string]scope.Variable{}, f.firstLine, 0
	body := func() {
		w.SetParams(append([]value{}, params...))
		out = w.stmt(f.body, in)
	}
	if f.origin != nil {
		w.Resume(f.origin, body)
	} else {
		body()
	}
	for name, hidden := range w.locals {
		w.Store(name, hidden)
	}
	if w.Flow.Maybe != 0 {
		w.status = either
	}
	if w.Flow.Taken != scope.Exit || w.Origin == nil {
		w.Flow.Taken = 0
	}
	f.running, w.Params, w.Sure, w.locals, w.firstLine, w.Flow.Maybe = false, outer, sure, locals, firstLine, maybe
	return out
}

// uncalled reads the functions that nothing called, since a later command could.
func (w *walker) uncalled() {
	for _, name := range slices.Sorted(maps.Keys(w.funcs)) {
		if f := w.funcs[name]; !f.called && f.origin == nil {
			w.Subshell(func() { w.invoke(f, []value{scope.AnyName, scope.AnyName, scope.AnyName}, value{}) })
		}
	}
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
