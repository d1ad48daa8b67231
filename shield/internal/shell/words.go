package shell

import (
	"io"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
	"parallax/shield/internal/scope"
)

const (
	maxFields = 1024 // that one word may become
	// The library matches a pattern in time that grows with the product of both lengths.
	maxPattern = 256
)

// An expander turns words into values. It hands the statements inside a word back to the walker.
type expander struct {
	*scope.Scope
	walker *walker
}

// literal returns the text of a word that needs no expansion, as most do.
func literal(w *syntax.Word) (string, bool) {
	if w == nil {
		return "", true
	} else if len(w.Parts) != 1 {
		return "", false
	}
	switch part := w.Parts[0].(type) {
	case *syntax.Lit:
		return part.Value, !strings.ContainsAny(part.Value, `\{~`) || strings.Contains(part.Value, `:\`) && place.IsWindows(part.Value)
	case *syntax.SglQuoted:
		return part.Value, !part.Dollar
	case *syntax.DblQuoted:
		if len(part.Parts) == 1 {
			if lit, ok := part.Parts[0].(*syntax.Lit); ok {
				return lit.Value, !strings.Contains(lit.Value, `\`)
			}
		}
	}
	return "", false
}

// config returns the settings with which the library expands w.
func (x expander) config(w *syntax.Word) (*expand.Config, *environ) {
	x.simplify(w)
	env := &environ{scope: x.Scope}
	return &expand.Config{
		Env: env, ExtGlob: true,
		CmdSubst: func(to io.Writer, c *syntax.CmdSubst) error {
			out := x.walker.substitution(c.Stmts)
			env.taint |= out.Taint
			if out.Text == "" {
				out.Text = place.Hole
			}
			_, err := io.WriteString(to, out.Text)
			return err
		},
		ProcSubst: func(p *syntax.ProcSubst) (string, error) {
			var out value
			if p.Op == syntax.CmdOut {
				x.Subshell(func() { x.walker.stmts(p.Stmts, effect.Opaque(effect.FileData)) })
			} else {
				out = x.walker.substitution(p.Stmts)
			}
			return x.walker.programs.Stream(out), nil
		},
	}, env
}

// simplify rewrites a word so that the library reaches every command in it, and takes no long time.
func (x expander) simplify(w *syntax.Word) {
	syntax.Walk(w, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			return false
		case *syntax.Word:
			x.simplifyParts(n.Parts)
		case *syntax.DblQuoted:
			x.simplifyParts(n.Parts)
		}
		return x.Spend(2)
	})
}

func (x expander) simplifyParts(parts []syntax.WordPart) {
	for i, part := range parts {
		switch p := part.(type) {
		case *syntax.ArithmExp:
			x.walker.nested(p, value{})
			parts[i] = &syntax.Lit{Value: scope.AnyName.Text}
		case *syntax.ParamExp:
			if p.Param == nil || p.Exp == nil && p.Repl == nil {
				continue
			}
			// The library skips a default that is not needed, and Shield cannot know whether it is.
			x.walker.nested(p, value{})
			v := x.Lookup(p.Param.Value)
			switch size := int(p.End().Offset() - p.Pos().Offset()); {
			case p.Exp != nil && p.Exp.Word != nil && !v.IsSet && (v.Text == place.Hole || v.Text == "" && v.List == nil || scope.NamesProgram(p.Param.Value)) && v.Taint == 0 && isDefault(p.Exp.Op):
				parts[i] = &syntax.DblQuoted{Parts: p.Exp.Word.Parts}
			case size > maxPattern || len(v.Text) > place.MaxPath || len(v.List) > maxPattern:
				parts[i] = &syntax.Lit{Value: place.Hole}
			default:
				x.Spend(size * (16 + len(v.Text)))
			}
		}
	}
}

func isDefault(op syntax.ParExpOperator) bool {
	return op == syntax.DefaultUnset || op == syntax.DefaultUnsetOrNull || op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull
}

// fields expands words into arguments.
func (x expander) fields(words []*syntax.Word) []value {
	list := make([]value, 0, len(words))
	for _, w := range words {
		if text, ok := literal(w); ok {
			list = append(list, value{Text: text})
			x.Spend(1 + len(text))
		} else {
			list = x.appendFields(list, w)
		}
	}
	return list
}

func (x expander) appendFields(list []value, w *syntax.Word) []value {
	braces := 0
	for _, part := range w.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			braces += strings.Count(lit.Value, "{")
		}
	}
	if braces > effect.MaxDepth {
		x.GiveUp()
	}
	config, env := x.config(w)
	if !x.Spend(1) {
		return list
	}
	start := len(list)
	for field, err := range expand.FieldsSeq(config, w) {
		if err != nil {
			return append(list, x.unexpanded(w, env))
		} else if !x.Spend(8 + len(field)) {
			break
		}
		if len(list)-start == maxFields {
			// The rest of one range, such as {1..5000}, is like its start.
			if braces != 1 || !strings.Contains(w.Lit(), "..") || strings.Contains(w.Lit(), ",") {
				x.GiveUp()
			}
			break
		}
		list = append(list, value{Text: field, Taint: env.taint})
	}
	return list
}

// unexpanded stands in for a word that the library could not expand.
func (x expander) unexpanded(w *syntax.Word, env *environ) value {
	return effect.Opaque(env.taint | x.walker.nested(w, value{}).Taint)
}

// word expands a word that is not split.
func (x expander) word(w *syntax.Word) value {
	if text, ok := literal(w); ok {
		x.Spend(len(text))
		return value{Text: text}
	}
	return x.expandWith(expand.Literal, w)
}

func (x expander) document(redirect *syntax.Redirect) value {
	if redirect.Hdoc == nil {
		return value{}
	} else if delimiter := redirect.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return value{Text: redirect.Hdoc.Lit()} // a quoted delimiter turns expansion off
	}
	return x.expandWith(expand.Document, redirect.Hdoc)
}

func (x expander) expandWith(how func(*expand.Config, *syntax.Word) (string, error), w *syntax.Word) value {
	config, env := x.config(w)
	if !x.Spend(1) {
		return effect.Opaque(0)
	}
	text, err := how(config, w)
	if err != nil || !x.Spend(len(text)) {
		return x.unexpanded(w, env)
	}
	return value{Text: text, Taint: env.taint}
}

// An environ shows the variables to the library's expansion, and gathers the taints of those that it uses.
type environ struct {
	scope *scope.Scope
	taint effect.Tags
}

func (e *environ) Get(name string) expand.Variable {
	v := e.scope.Lookup(name)
	size := len(v.Text)
	for _, item := range v.List {
		size += len(item) + 1
	}
	e.taint |= v.Taint
	if e.scope.Origin != nil && name != "IFS" && !v.Known() {
		e.taint |= effect.Unsure // its length, or a part of it, would look known
	}
	if !e.scope.Spend(size) {
		return expand.Variable{}
	} else if v.List != nil {
		return expand.Variable{Set: true, Kind: expand.Indexed, List: v.List}
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: v.Text}
}

func (e *environ) Set(name string, v expand.Variable) error {
	e.scope.Set(name, value{Text: v.Str, Taint: e.taint})
	return nil
}

func (*environ) Each(func(string, expand.Variable) bool) {}
