package code

import (
	"maps"
	"slices"
	"strings"

	"parallax/shield/internal/effect"
)

// A helper is a script's own function that starts a program, as "def sh(command)" does. What
// it runs depends on the caller, so its body is read again for each call, at the call's line.
type helper struct {
	params  []string
	rest    bool // the last takes all other arguments
	body    []token
	running bool
}

func mayStartProgram(t token) bool {
	name := strings.ToLower(t.text)
	return t.kind == word && (strings.HasPrefix(name, "exec") || strings.HasPrefix(name, "spawn") ||
		slices.Contains([]string{"subprocess", "system", "popen", "run", "check_call", "check_output", "$"}, name))
}

// helpers finds them by their names, in lower case.
func (p *pruner) helpers() map[string]*helper {
	found := map[string]*helper{}
	for i := 0; i < len(p.tokens) && p.spend(1); i++ {
		open, end := p.function(i)
		if end <= open {
			continue
		}
		closing := min(p.closing(open), end)
		h := &helper{body: p.tokens[min(closing+1, end):end]}
		for j := open + 1; j < closing; j = p.until(j, func(t token) bool { return t.is(",") }) + 1 {
			for ; p.at(j).is("*", ".", "\n"); j++ {
				h.rest = h.rest || p.at(j).is(".") || p.at(j).is("*") && !p.at(j+1).is("*", ",") && !p.at(j-1).is("*")
			}
			if p.at(j).kind == word && p.at(j).text != "self" {
				h.params = append(h.params, p.at(j).text)
			}
			if h.rest {
				break
			}
		}
		starts := func(t token) bool {
			return mayStartProgram(t) || t.kind == word && found[strings.ToLower(t.text)] != nil
		}
		if len(h.params) > 0 && p.spend(len(h.body)) && slices.ContainsFunc(h.body, starts) {
			found[strings.ToLower(p.at(i+1).text)] = h
		}
	}
	return found
}

// function returns where the parameters begin and the body ends, if a function is defined at i.
func (p *pruner) function(i int) (open, end int) {
	if t := p.tokens[i]; t.kind == word && defines(t.text) && p.at(i+2).is("(") {
		return i + 2, min(p.blockEnd(i), len(p.tokens))
	} else if !t.isWord("const", "let") || !p.at(i+2).is("=") {
		return 0, 0
	}
	if open = i + 3; p.at(open).isWord("async") {
		open++
	}
	if !p.at(open).is("(") || !p.at(p.closing(open)+1).is("=>") {
		return 0, 0
	}
	// The body may begin on the next line.
	body := p.until(p.closing(open)+2, func(t token) bool { return !t.is("\n") })
	return open, p.until(body, func(t token) bool { return t.is(";", "\n") })
}

// callHelper reads the body of a helper with the arguments of a call.
func (r *reader) callHelper(c call) {
	h := r.helpers[c.name]
	if h == nil || h.running || len(c.args) == 0 || !c.of("self", "this") || !r.Spend(len(r.vars)+len(h.body)) {
		return
	}
	inner := *r
	inner.tokens, inner.vars, inner.inHelper = h.body, maps.Clone(r.vars), true
	args := slices.DeleteFunc(slices.Clone(c.args), func(v value) bool { return v.key != "" })
	for i, name := range h.params {
		switch {
		case h.rest && i == len(h.params)-1:
			inner.vars[name] = value{Value: effect.Opaque(0), items: args[min(i, len(args)):]}
		case i < len(args):
			inner.vars[name] = args[i]
		default:
			inner.vars[name], _ = c.named(strings.ToLower(name))
		}
	}
	h.running = true
	for len(inner.tokens) > 0 && r.Spend(1) {
		inner.list(true)
	}
	h.running = false
}
