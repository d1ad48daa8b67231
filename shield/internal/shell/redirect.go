package shell

import (
	"mvdan.cc/sh/v3/syntax"

	"parallax/shield/internal/effect"
)

func (w *walker) redirectIn(redirect *syntax.Redirect, in value) value {
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		return w.words.document(redirect)
	case syntax.WordHdoc:
		v := w.words.word(redirect.Word)
		v.Text += "\n"
		return v
	case syntax.RdrIn:
		return w.programs.Read(w.words.word(redirect.Word), effect.Shown)
	}
	return in
}

func (w *walker) redirectOut(redirect *syntax.Redirect, out value) value {
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc, syntax.RdrIn:
		return out
	}
	target := w.words.word(redirect.Word)
	switch {
	case redirect.Op == syntax.DplIn || redirect.Op == syntax.DplOut && (isNumber(target.Text) || target.Text == "-"):
		return out
	case redirect.N != nil && redirect.N.Value != "1":
		w.programs.Write(target, effect.Opaque(0), true)
		return out
	}
	w.programs.Write(target, out, redirect.Op == syntax.AppOut || redirect.Op == syntax.AppAll)
	return value{}
}
