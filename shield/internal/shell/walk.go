package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
	"parallax/shield/internal/scope"
)

func (w *walker) stmts(list []*syntax.Stmt, in value) value {
	if len(list) == 1 {
		return w.stmt(list[0], in)
	}
	var out effect.Output
	for _, s := range list {
		out.Add(w.stmt(s, in))
	}
	return out.Value()
}

// stmt reads a statement that gets in as its input, and returns its output.
func (w *walker) stmt(s *syntax.Stmt, in value) (out value) {
	if s == nil || !w.Enter() {
		return value{}
	}
	defer w.Leave()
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
		parts := chain(c)
		first := w.stmt(parts[0], in)
		w.Branch(func() { out = w.stmts(parts[1:], in) })
		return value{Text: first.Text + out.Text, Taint: first.Taint | out.Taint}
	case *syntax.Block:
		return w.stmts(c.Stmts, in)
	case *syntax.Subshell:
		w.Subshell(func() { out = w.stmts(c.Stmts, in) })
	case *syntax.IfClause:
		var all effect.Output
		for ; c != nil; c = c.Else {
			all.Add(w.stmts(c.Cond, in))
			w.Branch(func() { all.Add(w.stmts(c.Then, in)) })
		}
		return all.Value()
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
	for _, part := range parts {
		w.Subshell(func() { in = w.stmt(part, in) })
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
	return out
}

func (w *walker) while(c *syntax.WhileClause, in value) value {
	start := len(w.Effects)
	w.stmts(c.Cond, in)
	endless := len(w.Effects) == start+1 && w.Effects[start].Kind == effect.Run && slices.Contains([]string{"true", ":"}, w.Effects[start].Call.Program)
	if endless && !c.Until && len(c.Do) == 1 && c.Do[0].Background {
		w.Sign(effect.ForkBomb)
	}
	return w.stmts(c.Do, in)
}

func (w *walker) loop(c *syntax.ForClause, in value) value {
	iter, ok := c.Loop.(*syntax.WordIter)
	if !ok || iter.Name == nil {
		w.nested(c.Loop, in)
		return w.stmts(c.Do, in)
	}
	items := w.words.fields(iter.Items)
	if len(items) == 0 {
		items = []value{{Text: place.Hole}}
	}
	var out effect.Output
	for i, item := range items {
		if i == 0 || !isNumber(item.Text) { // one number tells as much as all
			w.Set(iter.Name.Value, item)
			out.Add(w.stmts(c.Do, in))
		}
	}
	return out.Value()
}

func (w *walker) declare(c *syntax.FuncDecl) {
	if c.Name == nil {
		w.stmt(c.Body, value{})
		return
	}
	w.funcs[c.Name.Value] = &function{body: c.Body}
}

func (w *walker) call(c *syntax.CallExpr, in value) value {
	argv := w.words.fields(c.Args)
	for _, assign := range c.Assigns {
		w.assign(assign)
	}
	if len(argv) == 0 {
		return value{}
	}
	f := w.funcs[argv[0].Text]
	if f == nil {
		return w.programs.Run(argv, in, nil)
	}
	out := w.invoke(f, argv[1:], in)
	// The definition may have been skipped or removed, and then the program of that name runs.
	w.Subshell(func() { w.programs.Run(argv, in, nil) })
	return out
}

func (w *walker) invoke(f *function, params []value, in value) value {
	if f.running {
		if w.Piped > f.piped {
			w.Sign(effect.ForkBomb)
		}
		return effect.Opaque(0)
	}
	outer := w.Params
	f.called, f.running, f.piped, w.Params = true, true, w.Piped, append([]value{}, params...)
	out := w.stmt(f.body, in)
	f.running, w.Params = false, outer
	return out
}

// uncalled reads the functions that nothing called, since a later command could.
func (w *walker) uncalled() {
	for _, name := range slices.Sorted(maps.Keys(w.funcs)) {
		if f := w.funcs[name]; !f.called {
			w.Subshell(func() { w.invoke(f, []value{scope.AnyName, scope.AnyName, scope.AnyName}, value{}) })
		}
	}
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
