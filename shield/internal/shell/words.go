package shell

import (
	"io"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

const (
	maxFields = 1024 // that one word may become
	// The library matches a pattern in time that grows with the product of both lengths.
	maxPattern = 256
)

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

// expander returns the settings with which the library expands w.
func (r *reader) expander(w *syntax.Word) (*expand.Config, *environ) {
	r.tame(w)
	env := &environ{r: r}
	substitute := func(list []*syntax.Stmt) (out value) {
		mark := r.Mark
		r.Mark |= effect.Captured
		r.subshell(func() { out = r.stmts(list, value{}) })
		r.Mark = mark
		return out
	}
	return &expand.Config{
		Env: env, ExtGlob: true,
		CmdSubst: func(to io.Writer, c *syntax.CmdSubst) error {
			out := substitute(c.Stmts)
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
				r.subshell(func() { r.stmts(p.Stmts, effect.Opaque(effect.FileData)) })
			} else {
				out = substitute(p.Stmts)
			}
			r.streams = append(r.streams, out)
			return streamPrefix + strconv.Itoa(len(r.streams)-1), nil
		},
	}, env
}

// tame rewrites a word so that the library reaches every command in it, and takes no long time.
func (r *reader) tame(w *syntax.Word) {
	syntax.Walk(w, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			return false
		case *syntax.Word:
			r.tameParts(n.Parts)
		case *syntax.DblQuoted:
			r.tameParts(n.Parts)
		}
		return r.Spend(2)
	})
}

func (r *reader) tameParts(parts []syntax.WordPart) {
	for i, part := range parts {
		switch p := part.(type) {
		case *syntax.ArithmExp:
			r.within(p, value{})
			parts[i] = &syntax.Lit{Value: anyName.Text}
		case *syntax.ParamExp:
			if p.Param == nil || p.Exp == nil && p.Repl == nil {
				continue
			}
			// The library skips a default that is not needed, and Shield cannot know whether it is.
			r.within(p, value{})
			v := r.lookup(p.Param.Value)
			switch size := int(p.End().Offset() - p.Pos().Offset()); {
			case p.Exp != nil && p.Exp.Word != nil && !v.set && (v.Text == place.Hole || toolchain[p.Param.Value] != "") && v.Taint == 0 && isDefault(p.Exp.Op):
				parts[i] = &syntax.DblQuoted{Parts: p.Exp.Word.Parts}
			case size > maxPattern || len(v.Text) > place.MaxPath || len(v.list) > maxPattern:
				parts[i] = &syntax.Lit{Value: place.Hole}
			default:
				r.Spend(size * (16 + len(v.Text)))
			}
		}
	}
}

func isDefault(op syntax.ParExpOperator) bool {
	return op == syntax.DefaultUnset || op == syntax.DefaultUnsetOrNull || op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull
}

// fields expands words into arguments.
func (r *reader) fields(words []*syntax.Word) []value {
	list := make([]value, 0, len(words))
	for _, w := range words {
		if text, ok := literal(w); ok {
			list = append(list, value{Text: text})
			r.Spend(1 + len(text))
		} else {
			list = r.appendFields(list, w)
		}
	}
	return list
}

func (r *reader) appendFields(list []value, w *syntax.Word) []value {
	braces := 0
	for _, part := range w.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			braces += strings.Count(lit.Value, "{")
		}
	}
	if braces > effect.MaxDepth {
		r.GiveUp()
	}
	config, env := r.expander(w)
	if !r.Spend(1) {
		return list
	}
	start := len(list)
	for field, err := range expand.FieldsSeq(config, w) {
		if err != nil {
			return append(list, r.unexpanded(w, env))
		} else if !r.Spend(8 + len(field)) {
			break
		}
		if len(list)-start == maxFields {
			// The rest of one range, such as {1..5000}, is like its start.
			if braces != 1 || !strings.Contains(w.Lit(), "..") || strings.Contains(w.Lit(), ",") {
				r.GiveUp()
			}
			break
		}
		list = append(list, value{Text: field, Taint: env.taint})
	}
	return list
}

// unexpanded stands in for a word that the library could not expand.
func (r *reader) unexpanded(w *syntax.Word, env *environ) value {
	return effect.Opaque(env.taint | r.within(w, value{}).Taint)
}

// word expands a word that is not split.
func (r *reader) word(w *syntax.Word) value {
	if text, ok := literal(w); ok {
		r.Spend(len(text))
		return value{Text: text}
	}
	return r.expandWith(expand.Literal, w)
}

func (r *reader) document(redirect *syntax.Redirect) value {
	if redirect.Hdoc == nil {
		return value{}
	} else if delimiter := redirect.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return value{Text: redirect.Hdoc.Lit()} // a quoted delimiter turns expansion off
	}
	return r.expandWith(expand.Document, redirect.Hdoc)
}

func (r *reader) expandWith(how func(*expand.Config, *syntax.Word) (string, error), w *syntax.Word) value {
	config, env := r.expander(w)
	if !r.Spend(1) {
		return effect.Opaque(0)
	}
	text, err := how(config, w)
	if err != nil || !r.Spend(len(text)) {
		return r.unexpanded(w, env)
	}
	return value{Text: text, Taint: env.taint}
}
