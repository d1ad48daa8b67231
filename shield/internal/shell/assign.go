package shell

import (
	"mvdan.cc/sh/v3/syntax"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/scope"
)

func (w *walker) assign(a *syntax.Assign) {
	if a.Index != nil {
		w.nested(a.Index, value{})
	}
	if a.Name == nil || a.Naked {
		w.words.word(a.Value)
		return
	}
	v := scope.Variable{Value: w.words.word(a.Value), IsSet: true}
	if a.Array != nil {
		for _, element := range a.Array.Elems {
			for _, field := range w.words.fields([]*syntax.Word{element.Value}) {
				v.List, v.Taint = append(v.List, field.Text), v.Taint|field.Taint
			}
		}
	}
	if old := w.Lookup(a.Name.Value); a.Append && w.Spend(len(old.Text)+len(old.List)) {
		v.Text, v.Taint, v.List = old.Text+v.Text, old.Taint|v.Taint, append(old.List[:len(old.List):len(old.List)], v.List...)
	}
	w.programs.Export(a.Name.Value, v)
}

func (w *walker) declaration(c *syntax.DeclClause) value {
	lists := c.Variant.Value == "export"
	for _, a := range c.Args {
		w.assign(a)
		lists = lists && a.Name == nil && a.Value.Lit() == "-p"
	}
	if lists {
		return effect.Opaque(effect.Environ)
	}
	return value{}
}
