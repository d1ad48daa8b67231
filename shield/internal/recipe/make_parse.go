package recipe

import (
	"path"
	"slices"
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

const hole = place.Hole

type line struct {
	number int
	text   string // with its continuations
}

func logicalLines(text string) (lines []line) {
	start, first, number := 0, 1, 1
	for i := range len(text) {
		if text[i] != '\n' {
			continue
		}
		number++
		if body := text[start:i]; (len(body)-len(strings.TrimRight(body, `\`)))%2 == 0 {
			lines = append(lines, line{first, body})
			start, first = i+1, number
		}
	}
	return append(lines, line{first, text[start:]})
}

// A branch is the state of one ifeq or ifdef. Where the condition is not known, all its branches are read.
type branch struct{ skipped, settled bool }

// A parser reads one file, or the text of one $(eval …).
type parser struct {
	*maker
	file     string
	lines    []line
	branches []branch
	recipe   *[]Step // of the last rule
}

func (m *maker) parseFile(file effect.Script) {
	m.vars["MAKEFILE_LIST"] = variable{m.vars["MAKEFILE_LIST"].text + " " + file.File, true}
	if m.Spend(len(file.Text) + len(m.vars["MAKEFILE_LIST"].text)) {
		m.parse(file.File, logicalLines(file.Text))
	}
}

func (m *maker) parse(file string, lines []line) {
	if !m.enter() {
		return
	}
	defer m.leave()
	defer func(outer Step) { m.at = outer }(m.at)
	p := parser{maker: m, file: file, lines: lines}
	for len(p.lines) > 0 && m.Spend(4+len(p.branches)) {
		l := p.lines[0]
		p.lines, m.at = p.lines[1:], Step{File: file, Line: l.number}
		prefix := (m.vars[".RECIPEPREFIX"].text + "\t")[:1]
		if command, ok := strings.CutPrefix(l.text, prefix); !ok || p.recipe == nil {
			p.statement(strings.TrimSpace(strings.ReplaceAll(l.text, "\\\n", " ")))
		} else if !p.skipping() {
			p.addCommand(strings.ReplaceAll(command, "\n"+prefix, "\n"))
		}
	}
}

func (p *parser) addCommand(text string) {
	*p.recipe = append(*p.recipe, Step{File: p.file, Line: p.at.Line, Text: text})
}

func (p *parser) skipping() bool {
	return slices.ContainsFunc(p.branches, func(b branch) bool { return b.skipped })
}

// indexOutside returns the index of the first of chars that is in no $(…), or -1.
func indexOutside(text, chars string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case depth == 0 && c == '\\':
			i++
		case depth == 0 && strings.IndexByte(chars, c) >= 0:
			return i
		case c == '(' || c == '{':
			depth++
		case (c == ')' || c == '}') && depth > 0:
			depth--
		}
	}
	return -1
}

func cutOutside(text, chars string) (before, after string, found bool) {
	if i := indexOutside(text, chars); i >= 0 {
		return text[:i], text[i+1:], true
	}
	return text, "", false
}

func cutWord(text string) (word, rest string) {
	if i := strings.IndexAny(text, " \t\n("); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

func (p *parser) statement(text string) {
	text, _, _ = cutOutside(text, "#")
	word, rest := cutWord(text)
	if text == "" || p.conditional(word, rest) {
		return
	}
	a, isAssignment := parseAssignment(text)
	if word, rest := cutWord(a.name); word == "define" && rest != "" {
		a.name, a.text, isAssignment = rest, p.definition(), true
	}
	switch {
	case p.skipping():
	case isAssignment:
		p.recipe = nil
		p.assign(a)
	case word == "include" || word == "-include" || word == "sinclude":
		p.include(rest)
	case word == "export":
		p.exportAll = p.exportAll || rest == ""
		for name := range strings.FieldsSeq(p.expand(rest)) {
			p.exported[name] = true
		}
	default:
		p.rule(text)
	}
}

// definition takes the lines up to endef.
func (p *parser) definition() string {
	var body []string
	for depth := 1; len(p.lines) > 0; {
		text := p.lines[0].text
		p.lines = p.lines[1:]
		if word, _ := cutWord(strings.TrimSpace(text)); word == "define" {
			depth++
		} else if word == "endef" {
			depth--
		}
		if depth == 0 {
			break
		}
		body = append(body, text)
	}
	return strings.Join(body, "\n")
}

func (p *parser) include(names string) {
	for name := range strings.FieldsSeq(p.expand(names)) {
		for _, match := range p.Glob(name) {
			if file, ok := p.Load(match); ok && !slices.Contains(strings.Fields(p.vars["MAKEFILE_LIST"].text), file.File) {
				p.parseFile(file)
			}
		}
	}
}

// conditional reads ifeq, else and their kind, and reports whether the line was one.
func (p *parser) conditional(word, rest string) bool {
	last := len(p.branches) - 1
	switch {
	case word == "ifeq" || word == "ifneq" || word == "ifdef" || word == "ifndef":
		b := branch{true, true}
		if !p.skipping() {
			b = p.branch(word, rest)
		}
		p.branches = append(p.branches, b)
	case word == "else" && last >= 0 && p.branches[last].settled:
		p.branches[last].skipped = true
	case word == "else" && last >= 0:
		p.undecided = p.undecided || !p.branches[last].skipped
		p.branches[last] = p.branch(cutWord(rest))
	case word == "endif" && last >= 0:
		p.branches = p.branches[:last]
	default:
		return false
	}
	return true
}

func (p *parser) branch(word, operands string) branch {
	var x, y string
	p.inCondition, p.sawUnset = true, false
	switch word {
	case "ifdef", "ifndef":
		x = p.lookup(strings.TrimSpace(p.expand(operands)))
	case "ifeq", "ifneq":
		x, y = comparands(operands)
		x, y = strings.TrimSpace(p.expand(x)), strings.TrimSpace(p.expand(y))
	}
	p.inCondition = false
	// The environment may well have a variable, but hardly with the one value that a branch waits for.
	if strings.Contains(x+y, hole) || p.sawUnset && x+y == "" {
		return branch{settled: p.takeFirst}
	}
	holds := (x == y) != (word == "ifneq" || word == "ifdef")
	return branch{skipped: !holds, settled: holds}
}

func comparands(text string) (x, y string) {
	if inner, ok := strings.CutPrefix(text, "("); ok {
		x, y, _ = cutOutside(strings.TrimSuffix(inner, ")"), ",")
		return x, y
	} else if text == "" {
		return "", ""
	}
	x, y, _ = strings.Cut(text[1:], text[:1])
	return x, strings.Trim(strings.TrimSpace(y), `"'`)
}

type assignment struct {
	name, operator, text string
	export, override     bool
}

// parseAssignment reads NAME = text. Of any other line it returns only the name, which is the whole of it.
func parseAssignment(text string) (a assignment, ok bool) {
	for {
		word, rest := cutWord(text)
		if word != "export" && word != "override" && word != "private" || strings.IndexAny(rest, ":=") == 0 {
			break
		}
		a.export, a.override, text = a.export || word == "export", a.override || word == "override", rest
	}
	a.name = text
	i := indexOutside(text, ":=")
	if i < 0 {
		return a, false
	}
	value, ok := strings.CutPrefix(strings.TrimLeft(text[i:], ":"), "=")
	if !ok {
		return a, false
	}
	name := strings.TrimRight(text[:i], "+?!")
	a.name, a.operator, a.text = strings.TrimSpace(name), text[len(name):len(text)-len(value)], strings.TrimSpace(value)
	return a, true
}

func (m *maker) assign(a assignment) {
	name := strings.TrimSpace(m.expand(a.name))
	if a.export {
		m.exported[name] = true
	}
	old, isSet := m.vars[name]
	if given, ok := m.Variables[name]; ok && !a.override {
		return
	} else if !isSet && ok {
		old, isSet = variable{text: given}, true
	} else if !isSet {
		old.text, isSet = m.Env(name)
	}
	switch a.operator {
	case "?=":
		if !isSet {
			m.vars[name] = variable{text: a.text}
		}
	case "+=":
		if old.expanded {
			a.text = m.expand(a.text)
		}
		if m.Spend(len(old.text) / 16) {
			m.vars[name] = variable{strings.TrimSpace(old.text + " " + a.text), old.expanded}
		}
	case "!=":
		m.vars[name] = variable{m.shell(m.expand(a.text)), true}
	case "=", "":
		m.vars[name] = variable{text: a.text}
	default:
		m.vars[name] = variable{m.expand(a.text), true}
	}
}

func (p *parser) rule(text string) {
	left, right, ok := cutOutside(text, ":")
	if !ok {
		p.recipe = nil
		p.expand(text) // as in $(eval …)
		return
	}
	targets := strings.Fields(p.expand(strings.TrimSuffix(left, "&")))
	right = strings.TrimPrefix(right, ":")
	names, command, hasCommand := cutOutside(right, ";")
	p.recipe = new([]Step)
	if _, ok := parseAssignment(strings.TrimSpace(names)); ok {
		a, _ := parseAssignment(strings.TrimSpace(right))
		p.Spend(len(targets))
		for _, target := range targets {
			p.ownVars[target] = append(p.ownVars[target], a)
		}
		return
	} else if hasCommand {
		p.addCommand(command)
	}
	pattern, rest, isStatic := cutOutside(names, ":")
	if isStatic {
		pattern, names = strings.TrimSpace(p.expand(pattern)), rest
	}
	prerequisites := strings.Fields(strings.ReplaceAll(p.expand(names), "|", " "))
	for _, target := range targets {
		r := rule{target: strings.TrimPrefix(target, "./"), prerequisites: prerequisites, recipe: p.recipe}
		if isStatic && p.Spend(len(names)+len(prerequisites)) {
			r.stem, _ = stemOf(pattern, target)
			r.prerequisites = withStem(prerequisites, r.stem)
		}
		p.addRule(r)
	}
}

func (m *maker) addRule(r rule) {
	m.exportAll = m.exportAll || r.target == ".EXPORT_ALL_VARIABLES"
	if strings.Contains(r.target, "%") {
		m.patterns = append(m.patterns, r)
		return
	}
	m.rules[r.target] = append(m.rules[r.target], r)
	if special := strings.HasPrefix(r.target, ".") && path.Base(r.target) == r.target; !special && m.vars[".DEFAULT_GOAL"].text == "" {
		m.vars[".DEFAULT_GOAL"] = variable{r.target, true}
	}
}
