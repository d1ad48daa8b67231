// Package code owns the reading of short programs in Python, JavaScript, Ruby, Perl,
// PHP, Lua and awk. It has one loose grammar for all of them, follows strings through
// variables and into functions, and knows the calls that reach files, processes and
// the network. Comments and strings that no such call gets are only text.
package code

import (
	"slices"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

// A value is what is known of an expression.
type value struct {
	effect.Value
	items  []value // of a list, or of the arguments that made it
	others []value // that it takes in turn, as the variable of a loop
	module string  // the library that it comes from, in lower case
	name   string  // the last name on the way to it, in lower case
	key    string  // of a keyword argument or a field
}

func unknown(taint effect.Tags) value { return value{Value: effect.Opaque(taint)} }

func known(text string) value { return value{Value: effect.Value{Text: text}} }

type reader struct {
	*effect.Trace
	host     effect.Host
	language string
	tokens   []token
	vars     map[string]value
	params   []effect.Value
	in       effect.Value

	isFile   bool // and not inline code
	helpers  map[string]*helper
	inHelper bool

	dryRun  bool               // no effect is recorded
	passed  map[string][]value // the riskiest arguments that each function gets
	from    string             // the module that the current line imports from
	sources effect.Tags        // the taints of all that was read

	loose   []looseEffect
	claimed map[string]bool

	evaluates, savesDownload                                     bool
	socket, redirects, startsShell, lists, kills, forks, endless bool
}

// Reads reports whether an interpreter's language is one of this package's.
func Reads(interpreter string) bool {
	switch interpreter {
	case "python", "pypy", "node", "nodejs", "deno", "bun", "tsx", "ts-node", "zx", "ruby", "perl", "php", "lua":
		return true
	}
	return false
}

// Read records the effects of a program, and returns the taints of what it may print.
func Read(t *effect.Trace, interpreter, program string, params []effect.Value, in effect.Value, host effect.Host) effect.Tags {
	return newReader(t, interpreter, program, params, in, host).readAll()
}

// ReadScript records the effects of a whole file, each at its line. It leaves out
// the guesses that suit a few lines, as some part of a long program would fit each.
func ReadScript(t *effect.Trace, interpreter, program string, params []effect.Value, in effect.Value, host effect.Host) {
	r := newReader(t, interpreter, program, params, in, host)
	r.isFile = true
	if r.language == "python" || r.language == "node" {
		p := pruner{tokens: r.tokens, python: r.language == "python", args: effect.Texts(params), spend: t.Spend}
		if !slices.ContainsFunc(params, func(v effect.Value) bool { return !v.Known() }) {
			p.prune()
		}
		r.tokens, r.helpers = p.tokens, p.helpers()
	}
	t.Common |= effect.Captured // a program loads its settings, and does not show them
	r.readAll()
}

func newReader(t *effect.Trace, interpreter, program string, params []effect.Value, in effect.Value, host effect.Host) *reader {
	switch interpreter {
	case "pypy":
		interpreter = "python"
	case "nodejs", "deno", "bun", "tsx", "ts-node", "zx":
		interpreter = "node"
	}
	r := &reader{Trace: t, host: host, language: interpreter, params: params, in: in, passed: map[string][]value{}, claimed: map[string]bool{}}
	if t.Spend(len(program)) {
		r.tokens = lex(interpreter, program)
	}
	return r
}

func (r *reader) readAll() effect.Tags {
	tokens := r.tokens
	// A function stands before its calls, so a first pass learns what it is given.
	if slices.ContainsFunc(tokens, func(t token) bool { return t.kind == word && defines(t.text) }) {
		first := *r
		first.dryRun = true
		first.program()
	}
	r.program()
	if !r.isFile {
		r.applyLoose(tokens)
		r.conclude()
	}
	return r.sources
}

func defines(word string) bool { return word == "def" || word == "function" }

func (r *reader) program() {
	r.vars = map[string]value{}
	for len(r.tokens) > 0 && r.Spend(1) {
		r.list(true)
	}
}

// conclude records what only the whole program shows.
func (r *reader) conclude() {
	if r.socket && (r.redirects || r.startsShell) {
		r.Sign(effect.ReverseShell)
	}
	if r.kills && (r.lists || r.sources&effect.Processes != 0) {
		r.Sign(effect.KillsListed)
	}
	if r.forks && r.endless {
		r.Sign(effect.ForkBomb)
	}
}

// riskiest chooses one of the values that a variable takes, to stand for all.
func (r *reader) riskiest(values []value) value {
	best, bestRisk := unknown(0), 0
	for _, v := range values {
		risk := 1
		switch {
		case v.Text == "" || v.Text == place.Hole:
		case (v.Text[0] == '/' || v.Text[0] == '~' || v.Text[0] == '.') && r.Locate(v.Text, false).Zone == place.Outside:
			risk = 3
		default:
			risk = 2
		}
		if risk > bestRisk {
			best, bestRisk = v, risk
		}
	}
	return best
}
