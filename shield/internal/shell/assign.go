package shell

import (
	"slices"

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
	if a.Index != nil || a.Array != nil {
		v.Taint |= effect.Unsure
	}
	if old := w.Lookup(a.Name.Value); a.Append && w.Spend(len(old.Text)+len(old.List)) {
		v.Text, v.Taint, v.List = old.Text+v.Text, old.Taint|v.Taint, append(old.List[:len(old.List):len(old.List)], v.List...)
	}
	w.programs.Export(a.Name.Value, v)
}

func (w *walker) declaration(c *syntax.DeclClause) value {
	lists := c.Variant.Value == "export"
	for _, a := range c.Args {
		if c.Variant.Value == "local" && a.Name != nil && w.Origin != nil {
			w.hide(a.Name.Value)
		}
		w.assign(a)
		lists = lists && a.Name == nil && a.Value.Lit() == "-p"
	}
	if lists {
		return effect.Opaque(effect.Environ)
	}
	return value{}
}

// hide keeps the value of a variable for when the current function returns.
func (w *walker) hide(name string) {
	if _, hidden := w.locals[name]; !hidden && w.locals != nil {
		w.locals[name] = w.Lookup(name)
		w.Set(name, effect.Value{})
	}
}

// doubtArithmetic forgets the variables that arithmetic may change, since Shield does none.
func (w *walker) doubtArithmetic(n syntax.Node) {
	var target syntax.ArithmExpr
	switch n := n.(type) {
	case *syntax.UnaryArithm:
		target = n.X
	case *syntax.BinaryArithm:
		if !slices.Contains([]string{"==", "!=", "<", "<=", ">", ">=", "+", "-"}, n.Op.String()) {
			target = n.X
		}
	}
	if word, ok := target.(*syntax.Word); ok {
		w.Doubt(word.Lit())
	}
}
