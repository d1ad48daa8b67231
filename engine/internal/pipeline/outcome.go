package pipeline

import "parallax/audit"

// A Setback is something that a session was refused.
type Setback struct {
	Change bool // a system call on the mount, and not an intent
	Warned bool // of an injection, and refused nothing
	Rule   string
	Count  int
}

// SetbackOf returns what one of the pipeline's entries says was refused, if anything.
func SetbackOf(e audit.Event) (Setback, bool) {
	switch data := e.Data.(type) {
	case verdictData:
		return Setback{Rule: data.Rule, Count: 1}, e.Type == eventBlocked
	case injectionData:
		return Setback{Warned: true, Rule: data.Rule, Count: 1}, true
	case *refusalData:
		return Setback{Change: true, Rule: data.Rule, Count: data.Count}, true
	}
	return Setback{}, false
}
