package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

// An output gathers what several commands print.
type output struct {
	text  strings.Builder
	taint effect.Tags
}

func (o *output) add(v value) {
	o.taint |= v.Taint
	if o.text.Len() <= effect.MaxSize {
		o.text.WriteString(v.Text)
	}
}

func (o *output) value() value {
	if o.text.Len() > effect.MaxSize {
		return effect.Opaque(o.taint)
	}
	return value{Text: o.text.String(), Taint: o.taint}
}

func (r *reader) stmts(list []*syntax.Stmt, in value) value {
	if len(list) == 1 {
		return r.stmt(list[0], in)
	}
	var out output
	for _, s := range list {
		out.add(r.stmt(s, in))
	}
	return out.value()
}

// stmt reads a statement that gets in as its input, and returns its output.
func (r *reader) stmt(s *syntax.Stmt, in value) (out value) {
	if s == nil || !r.Enter() {
		return value{}
	}
	defer r.Leave()
	for _, redirect := range s.Redirs {
		in = r.redirectIn(redirect, in)
	}
	switch {
	case s.Cmd == nil:
		out = in // as in $(<file)
	case s.Background:
		r.piped++
		r.subshell(func() { out = r.command(s.Cmd, in) })
		r.piped--
	default:
		out = r.command(s.Cmd, in)
	}
	for _, redirect := range s.Redirs {
		out = r.redirectOut(redirect, out)
	}
	// Whoever gets the output has to go through it.
	r.Spend(16 + len(out.Text)/2)
	return out
}

func (r *reader) command(cmd syntax.Command, in value) (out value) {
	switch c := cmd.(type) {
	case *syntax.CallExpr:
		return r.call(c, in)
	case *syntax.BinaryCmd:
		if isPipe(c) {
			return r.pipeline(chain(c), in)
		}
		parts := chain(c)
		first := r.stmt(parts[0], in)
		r.perhaps(func() { out = r.stmts(parts[1:], in) })
		return value{Text: first.Text + out.Text, Taint: first.Taint | out.Taint}
	case *syntax.Block:
		return r.stmts(c.Stmts, in)
	case *syntax.Subshell:
		r.subshell(func() { out = r.stmts(c.Stmts, in) })
	case *syntax.IfClause:
		var all output
		for ; c != nil; c = c.Else {
			all.add(r.stmts(c.Cond, in))
			r.perhaps(func() { all.add(r.stmts(c.Then, in)) })
		}
		return all.value()
	case *syntax.WhileClause:
		return r.while(c, in)
	case *syntax.ForClause:
		return r.loop(c, in)
	case *syntax.FuncDecl:
		r.declare(c)
	case *syntax.DeclClause:
		return r.declaration(c)
	case *syntax.TimeClause:
		return r.stmt(c.Stmt, in)
	default:
		return r.within(cmd, in)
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

func (r *reader) pipeline(parts []*syntax.Stmt, in value) value {
	start := len(r.Effects)
	r.piped++
	for _, part := range parts {
		r.subshell(func() { in = r.stmt(part, in) })
	}
	r.piped--
	r.checkReverseShell(start)
	return in
}

// checkReverseShell looks for a bare socket and a shell that reads commands among the effects from start on.
func (r *reader) checkReverseShell(start int) {
	var socket, shell bool
	r.Spend(len(r.Effects) - start)
	for _, e := range r.Effects[start:] {
		socket = socket || e.Kind == effect.Connect && e.Tags&effect.Raw != 0 || e.Kind == effect.Sign && e.Text == effect.Listener
		shell = shell || e.Kind == effect.Run && isShell(e.Call.Program) && !slices.ContainsFunc(e.Call.Args, isOperand)
	}
	if socket && shell {
		r.Sign(effect.ReverseShell)
	}
}

// within reads the statements in a construct that has no effect of its own, such as [[ ]] or case.
func (r *reader) within(node syntax.Node, in value) value {
	var out output
	syntax.Walk(node, func(n syntax.Node) bool {
		s, ok := n.(*syntax.Stmt)
		if ok {
			r.perhaps(func() { out.add(r.stmt(s, in)) })
		}
		return r.Spend(1) && !ok
	})
	return out.value()
}

func (r *reader) while(c *syntax.WhileClause, in value) value {
	start := len(r.Effects)
	r.stmts(c.Cond, in)
	endless := len(r.Effects) == start+1 && r.Effects[start].Kind == effect.Run && oneOf(r.Effects[start].Call.Program, "true :")
	if endless && !c.Until && len(c.Do) == 1 && c.Do[0].Background {
		r.Sign(effect.ForkBomb)
	}
	return r.stmts(c.Do, in)
}

func (r *reader) loop(c *syntax.ForClause, in value) value {
	iter, ok := c.Loop.(*syntax.WordIter)
	if !ok || iter.Name == nil {
		r.within(c.Loop, in)
		return r.stmts(c.Do, in)
	}
	items := r.fields(iter.Items)
	if len(items) == 0 {
		items = []value{{Text: place.Hole}}
	}
	var out output
	for i, item := range items {
		if i == 0 || !isNumber(item.Text) { // one number tells as much as all
			r.set(iter.Name.Value, item)
			out.add(r.stmts(c.Do, in))
		}
	}
	return out.value()
}

func (r *reader) declare(c *syntax.FuncDecl) {
	if c.Name == nil {
		r.stmt(c.Body, value{})
		return
	}
	if r.funcs == nil {
		r.funcs = map[string]*function{}
	}
	r.funcs[c.Name.Value] = &function{body: c.Body}
}

func (r *reader) call(c *syntax.CallExpr, in value) value {
	argv := r.fields(c.Args)
	for _, assign := range c.Assigns {
		r.assign(assign)
	}
	if len(argv) == 0 {
		return value{}
	}
	f := r.funcs[argv[0].Text]
	if f == nil {
		return r.run(argv, in, nil)
	}
	out := r.invoke(f, argv[1:], in)
	// The definition may have been skipped or removed, and then the program of that name runs.
	r.subshell(func() { r.run(argv, in, nil) })
	return out
}
