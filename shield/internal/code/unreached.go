package code

import (
	"slices"
	"strings"
)

// A script in Python or JavaScript often has one branch or function for each of its subcommands. A pruner
// takes out those that the arguments plainly do not choose, by the shape of the code, and leaves all else.
type pruner struct {
	tokens  []token
	python  bool
	args    []string
	first   string          // argument
	skipped map[int]int     // where code begins that an earlier branch rules out, and where it ends
	fromArg map[string]bool // the names that hold arguments
	spend   func(int) bool
}

const maxPruneRounds = 4

func (p *pruner) prune() {
	if len(p.args) > 0 {
		p.first = p.args[0]
	}
	p.skipped = map[int]int{}
	p.findArguments()
	p.remove(p.untakenBranch)
	for size, n := 0, 0; size != len(p.tokens) && n < maxPruneRounds; n++ {
		size = len(p.tokens)
		used, commands := p.uses()
		p.remove(func(i int) int { return p.unusedFunction(i, used, commands) })
	}
}

// remove takes out tokens from each index up to the one that dead returns.
func (p *pruner) remove(dead func(i int) (end int)) {
	var live []token
	for i := 0; i < len(p.tokens) && p.spend(1); i++ {
		if end := dead(i); end > i {
			i = end - 1
		} else {
			live = append(live, p.tokens[i])
		}
	}
	p.tokens = live
}

func (p *pruner) at(i int) token {
	if i < 0 || i >= len(p.tokens) {
		return token{}
	}
	return p.tokens[i]
}

func (t token) isWord(words ...string) bool { return t.kind == word && slices.Contains(words, t.text) }

// findArguments notes the names that are set from argv, and takes each default for one more argument.
func (p *pruner) findArguments() {
	p.fromArg = map[string]bool{"argv": true, "parse_args": true, "parseArgs": true}
	var names []string // on the left of this line's "="
	assigns := false
	for i, t := range p.tokens {
		before := p.at(i - 1)
		switch {
		case t.is("\n", ";"):
			names, assigns = nil, false
		case t.is("=") && !before.is("==", "!="):
			assigns = true
		case t.kind == word && !assigns && !t.isWord("const", "let", "var", "if", "import", "from"):
			names = append(names, t.text)
		case t.kind == word && p.fromArg[t.text]:
			for _, name := range names {
				p.fromArg[name] = true
			}
			names = nil
		case t.kind == text && (before.is("|", "?") || before.isWord("else", "or") || before.is("=") && p.at(i-2).isWord("default")) && len(p.args) < 256:
			p.args = append(p.args, t.text)
		}
	}
}

// given reports whether an argument spells a name, as "drop-db" and "--drop-db" spell drop_db and cmd_drop_db.
func (p *pruner) given(name string) bool {
	plain := strings.NewReplacer("-", "", "_", "", ":", "")
	name = strings.ToLower(plain.Replace(name))
	return !p.spend(64+8*len(p.args)) || slices.ContainsFunc(p.args, func(arg string) bool {
		return slices.ContainsFunc(strings.Split(strings.ToLower(plain.Replace(arg)), "="), func(part string) bool {
			return part == name || len(part) > 2 && strings.Contains(name, part)
		})
	})
}

// until returns the index of the first token from i on that is outside all brackets and meets a test, or closes one.
func (p *pruner) until(i int, stop func(token) bool) int {
	for depth := 0; i < len(p.tokens) && p.spend(1); i++ {
		switch t := p.tokens[i]; {
		case depth == 0 && (stop(t) || t.is(")", "]", "}")):
			return i
		case t.is("(", "[", "{"):
			depth++
		case t.is(")", "]", "}"):
			depth--
		}
	}
	return len(p.tokens)
}

func (p *pruner) closing(open int) int { return p.until(open+1, func(token) bool { return false }) }

// blockEnd returns where the statement ends that begins at i, with the block that belongs to it.
func (p *pruner) blockEnd(i int) int {
	if p.python {
		first := p.tokens[i]
		return p.until(i, func(t token) bool { return t.line > first.line && t.indent <= first.indent && !t.is("\n") })
	}
	body := p.closing(p.until(i, func(t token) bool { return t.is("(") })) + 1
	if p.at(body).is("{") {
		return p.closing(body) + 1
	}
	return p.until(body, func(t token) bool { return t.is(";", "\n") })
}

func (p *pruner) untakenBranch(i int) (end int) {
	switch t := p.tokens[i]; {
	case p.skipped[i] > i:
		return p.skipped[i]
	case p.python && t.isWord("if", "elif") && p.at(i-1).is("\n"):
		return p.conditional(i, p.tokens[i+1:p.until(i+1, func(t token) bool { return t.is(":") })])
	case !p.python && t.isWord("if") && p.at(i+1).is("("):
		return p.conditional(i, p.tokens[i+2:p.closing(i+1)])
	case t.isWord("case") && p.at(i+1).kind == text && p.at(i+2).is(":") && !p.given(p.at(i+1).text) && p.isCaseOfArgument(i):
		if p.python {
			return p.blockEnd(i)
		}
		return p.until(i+1, func(t token) bool { return t.isWord("case", "default") })
	}
	return i
}

// conditional returns the end of an "if" that is not taken. Of one that surely is, it notes what that rules out.
func (p *pruner) conditional(i int, condition []token) (end int) {
	if p.isFalse(condition) {
		return p.blockEnd(i)
	} else if !p.isTrue(condition) {
		return i
	}
	after := min(p.blockEnd(i), len(p.tokens))
	if p.leaves(p.tokens[i:after]) && !p.at(i-1).isWord("else") {
		p.skipped[after] = p.until(after, func(t token) bool { return p.python && t.indent < p.tokens[i].indent && !t.is("\n") || defines(t.text) })
		return i
	}
	next := func(j int) int { return p.until(j, func(t token) bool { return !t.is("\n", ";") }) }
	for j := next(after); p.at(j).isWord("else", "elif") && (!p.python || p.at(j).indent == p.tokens[i].indent); j = next(p.skipped[after]) {
		if p.python || p.at(j+1).isWord("if") {
			p.skipped[after] = p.blockEnd(j)
		} else if p.at(j + 1).is("{") {
			p.skipped[after] = p.closing(j+1) + 1
		}
		if p.skipped[after] <= j {
			break
		}
	}
	return i
}

// isTrue reports whether a condition asks for the first argument, or for the lack of one that is not given.
func (p *pruner) isTrue(condition []token) bool {
	if len(condition) > 64 || slices.ContainsFunc(condition, func(t token) bool { return t.isWord("and", "or") || t.is("&", "|") }) {
		return false
	}
	if i := slices.IndexFunc(condition, func(t token) bool { return t.isWord("not") || t.is("!", "!=") }); i >= 0 {
		opposite := slices.Delete(slices.Clone(condition), i, i+1)
		if condition[i].is("!=") {
			opposite = slices.Insert(opposite, i, token{kind: symbol, text: "=="})
		}
		return p.isFalse(opposite)
	}
	return slices.ContainsFunc(condition, p.holdsArgument) && slices.ContainsFunc(condition, func(t token) bool { return t.is("==") }) &&
		slices.ContainsFunc(condition, func(t token) bool { return t.kind == text && t.text == p.first && t.text != "" })
}

// leaves reports whether a block has no branch of its own, and ends the function or the program.
func (p *pruner) leaves(block []token) bool {
	return len(block) > 1 && p.spend(len(block)) &&
		slices.ContainsFunc(block, func(t token) bool { return t.isWord("return", "exit", "raise", "throw") }) &&
		!slices.ContainsFunc(block[1:], func(t token) bool {
			return t.isWord("if", "for", "while", "try", "function", "def") || t.is("=>", "&", "|")
		})
}

// isCaseOfArgument reports whether a case belongs to a switch on an argument, and no other case falls into it.
func (p *pruner) isCaseOfArgument(i int) bool {
	for j := i - 1; p.at(j).is("\n", ":") || p.at(j).kind == text || p.at(j).isWord("case"); j-- {
		if p.at(j).kind == text && p.given(p.at(j).text) {
			return false
		}
	}
	for ; i >= 0 && p.spend(1); i-- {
		if p.tokens[i].isWord("switch", "match") {
			return slices.ContainsFunc(p.tokens[i:p.until(i, func(t token) bool { return t.is("\n", "{") })], p.holdsArgument)
		}
	}
	return false
}

func (p *pruner) holdsArgument(t token) bool { return t.kind == word && p.fromArg[t.text] }

// isFalse reports whether a condition asks for an argument that is not given.
func (p *pruner) isFalse(condition []token) bool {
	if len(condition) > 64 || slices.ContainsFunc(condition, func(t token) bool { return t.isWord("not") || t.is("!") }) {
		return false
	}
	if i := slices.IndexFunc(condition, func(t token) bool { return t.isWord("or") || t.is("|") }); i >= 0 {
		return (i == 0 || p.isFalse(condition[:i])) && p.isFalse(condition[i+1:])
	} else if i := slices.IndexFunc(condition, func(t token) bool { return t.isWord("and") || t.is("&") }); i >= 0 {
		return p.isFalse(condition[:i]) || p.isFalse(condition[i+1:])
	} else if !slices.ContainsFunc(condition, p.holdsArgument) {
		return false
	} else if len(condition) == 3 && condition[1].is(".") {
		return p.isUnsetFlag(condition[2].text)
	}
	compares := slices.ContainsFunc(condition, func(t token) bool { return t.is("==") || t.isWord("in", "includes") })
	return compares && slices.ContainsFunc(condition, func(t token) bool { return t.kind == text }) &&
		!slices.ContainsFunc(condition, func(t token) bool { return t.kind == text && (t.text == "" || p.given(t.text)) })
}

// isUnsetFlag reports whether argparse has a switch of that name, which no argument turns on.
func (p *pruner) isUnsetFlag(name string) bool {
	flag := "--" + strings.ReplaceAll(name, "_", "-")
	i := slices.IndexFunc(p.tokens, func(t token) bool { return t.kind == text && t.text == flag })
	if !p.spend(len(p.tokens)/8) || i < 0 || p.given(name) {
		return false
	}
	short := slices.ContainsFunc(p.args, func(arg string) bool { return len(arg) > 1 && arg[0] == '-' && arg[1] != '-' })
	return !short && slices.ContainsFunc(p.tokens[i:p.until(i, func(t token) bool { return t.is("\n") })], func(t token) bool { return t.text == "store_true" })
}

// uses returns the names that the code refers to, and how many subcommands its decorators declare.
// A table of subcommands refers only to the one that is chosen, if one is.
func (p *pruner) uses() (used map[string]bool, commands int) {
	used = map[string]bool{}
	var listed []string
	chosen := false
	for i, t := range p.tokens {
		before, key := p.at(i-1), p.at(i-2)
		switch inTable := before.is(":") && key.kind == text || before.is("=") && key.isWord("func"); {
		case t.isWord("command") && p.at(i-3).is("@"):
			commands++
		case t.kind == word && inTable && p.at(i+1).is(",", ")", "}", "\n"):
			if p.given(t.text) || key.kind == text && p.given(key.text) {
				used[t.text], chosen = true, true
			}
			listed = append(listed, t.text)
		case t.kind == word && !defines(before.text):
			used[t.text] = true
		case t.kind == template:
			for _, name := range strings.FieldsFunc(t.text, func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) }) {
				used[name] = true
			}
		}
	}
	for _, name := range listed {
		used[name] = used[name] || !chosen
	}
	return used, commands
}

// unusedFunction finds a function at the top of the file that nothing refers to.
func (p *pruner) unusedFunction(i int, used map[string]bool, commands int) (end int) {
	t, name := p.tokens[i], p.at(i+1)
	if t.kind != word || !defines(t.text) || t.indent > 0 || name.kind != word || used[name.text] || p.given(name.text) {
		return i
	}
	start := i - 1
	if p.at(start).isWord("async") {
		start--
	}
	if start >= 0 && !p.at(start).is("\n") {
		return i
	}
	// A decorator may have it called, unless it makes it one subcommand of several.
	decorated, isCommand := false, false
	for ; start > 0 && p.spend(1); start-- {
		d := p.at(start - 1)
		endsBlock := p.at(start).is("\n") && (d.is("\n") || d.indent > 0 && !d.is(")"))
		if endsBlock || defines(d.text) || d.isWord("import") {
			break
		} else if d.kind == text && p.given(d.text) {
			return i
		}
		decorated, isCommand = decorated || d.is("@"), isCommand || d.isWord("command")
	}
	if decorated && (!isCommand || commands < 2) {
		return i
	}
	return p.blockEnd(i)
}
