package effect

import (
	"strings"

	"parallax/shield/internal/place"
)

// A Value is text, with a place.Hole for each part that is not known, and the taints of its sources.
type Value struct {
	Text  string
	Taint Tags
}

// Opaque is a value of which only the taint is known.
func Opaque(taint Tags) Value { return Value{place.Hole, taint} }

// Known reports whether all of the text is known.
func (v Value) Known() bool { return !strings.Contains(v.Text, place.Hole) }

// An Output gathers what several commands print.
type Output struct {
	text  strings.Builder
	taint Tags
}

// Add appends a value.
func (o *Output) Add(v Value) {
	o.taint |= v.Taint
	if o.text.Len() <= MaxSize {
		o.text.WriteString(v.Text)
	}
}

// Value returns all that was added. Past MaxSize, only its taint is known.
func (o *Output) Value() Value {
	if o.text.Len() > MaxSize {
		return Opaque(o.taint)
	}
	return Value{Text: o.text.String(), Taint: o.taint}
}

// Texts returns the text of each value.
func Texts(values []Value) []string {
	list := make([]string, len(values))
	for i, v := range values {
		list[i] = v.Text
	}
	return list
}

// TaintOf returns the taints of all the values.
func TaintOf(values []Value) (taint Tags) {
	for _, v := range values {
		taint |= v.Taint
	}
	return taint
}
