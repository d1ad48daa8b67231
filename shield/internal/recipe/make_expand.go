package recipe

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// defaults are the variables that make itself sets, or that by convention the environment does.
var defaults = map[string]string{"MAKE": "make", "RM": "rm -f", "CC": "cc", "CXX": "c++", "AR": "ar", "SHELL": "/bin/sh", "PYTHON": "python"}

func (m *maker) expand(text string) string {
	if !strings.Contains(text, "$") {
		return text
	} else if !m.enter() {
		return hole
	}
	defer m.leave()
	var out strings.Builder
	for m.Spend(1) {
		before, rest, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found || rest == "" {
			return out.String()
		}
		var part string
		switch rest[0] {
		case '$':
			part, text = "$", rest[1:]
		case '(', '{':
			end := closing(rest)
			m.Spend(end)
			part, text = m.reference(rest[1:end]), rest[min(end+1, len(rest)):]
		default:
			part, text = m.lookup(rest[:1]), rest[1:]
		}
		if m.Spend(len(before) + len(part)) {
			out.WriteString(part)
		}
	}
	return hole
}

// closing returns the index of the bracket that closes the one at the start of text, or its length.
func closing(text string) int {
	end := map[byte]byte{'(': ')', '{': '}'}[text[0]]
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case text[0]:
			depth++
		case end:
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return len(text)
}

func (m *maker) lookup(name string) string {
	v, ok := m.vars[name]
	if !ok {
		v.text, ok = m.Variables[name]
	}
	if ok && v.expanded {
		return v.text
	} else if ok {
		return m.expand(v.text)
	}
	if text, ok := m.Env(name); ok {
		return text
	} else if text, ok := defaults[name]; ok {
		return text
	}
	switch {
	case name == "CURDIR" || name == "PWD":
		return m.Dir
	case name == "MAKECMDGOALS":
		return strings.Join(m.Goals, " ")
	case name == "@D" || name == "<D":
		return path.Dir(m.lookup(name[:1]))
	case name == "@F" || name == "<F":
		return path.Base(m.lookup(name[:1]))
	case len(name) == 1 && name[0] >= '0' && name[0] <= '9':
		return ""
	case m.inCondition && !strings.Contains(name, hole):
		m.sawUnset = true
		return ""
	}
	return hole
}

// reference expands what stands in $(…).
func (m *maker) reference(text string) string {
	if i := strings.IndexAny(text, " \t"); i > 0 && !strings.ContainsAny(text[:i], "$:") {
		var args []string
		rest := strings.TrimLeft(text[i:], " \t")
		for more := true; more; {
			var arg string
			arg, rest, more = cutOutside(rest, ",")
			args = append(args, arg)
		}
		return m.function(text[:i], args)
	}
	name, substitution, _ := strings.Cut(m.expand(text), ":")
	from, to, ok := strings.Cut(substitution, "=")
	if !ok {
		return m.lookup(name)
	} else if !strings.Contains(from, "%") {
		from, to = "%"+from, "%"+to
	}
	return m.textFunction("patsubst", []string{from, to, m.lookup(name)})
}

// function calls one of make's functions. The first few decide which of their arguments are expanded.
func (m *maker) function(name string, args []string) string {
	whole := strings.Join(args, ",")
	args = append(args, "", "")
	switch name {
	case "shell":
		return m.shell(m.expand(whole))
	case "eval":
		lines := logicalLines(m.expand(whole))
		for i := range lines {
			lines[i].number = m.at.Line
		}
		m.parse(m.at.File, lines)
		return ""
	case "info", "warning", "error":
		return ""
	case "if":
		return m.choose(args[0], args[1], strings.TrimRight(strings.Join(args[2:], ","), ","))
	case "or":
		for _, arg := range args {
			if text := strings.TrimSpace(m.expand(arg)); text != "" && text != hole {
				return text
			}
		}
		return hole
	case "foreach":
		variable := strings.TrimSpace(m.expand(args[0]))
		return m.eachWord(m.expand(args[1]), func(word string) string {
			defer m.bind(map[string]string{variable: word})()
			return m.expand(strings.TrimRight(strings.Join(args[2:], ","), ","))
		})
	}
	for i, arg := range args {
		args[i] = m.expand(arg)
	}
	if name != "call" {
		return m.textFunction(name, args)
	}
	params := map[string]string{}
	for i, arg := range args {
		params[strconv.Itoa(i)] = arg
	}
	defer m.bind(params)()
	return m.lookup(strings.TrimSpace(args[0]))
}

// choose expands $(if …).
func (m *maker) choose(condition, then, otherwise string) string {
	outer := m.inCondition
	m.inCondition = true
	text := strings.TrimSpace(m.expand(condition))
	m.inCondition = outer
	switch {
	case text == "":
		return m.expand(otherwise)
	case strings.Trim(text, hole+" ") != "":
		return m.expand(then)
	case outer:
		return hole
	}
	return strings.TrimSpace(m.expand(then) + " " + m.expand(otherwise))
}

// shell returns what is known of a command's output. That only stands for the real one, so it decides no condition.
func (m *maker) shell(command string) string {
	if m.inEnvironment {
		return hole
	}
	step := m.at
	step.Text = command
	output := strings.Join(strings.Fields(m.Output(step)), " ")
	if m.inCondition || output == "" {
		return hole
	}
	return output
}

func (m *maker) eachWord(list string, change func(word string) string) string {
	var words []string
	for word := range strings.FieldsSeq(list) {
		word = change(word)
		if !m.Spend(1 + len(word)) {
			return hole
		} else if word != "" {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

// textFunction calls a function that only computes text. There are at least three arguments.
func (m *maker) textFunction(name string, args []string) string {
	a, b, c := args[0], args[1], args[2]
	words := strings.Fields(a)
	switch name {
	case "strip", "sort":
		return strings.Join(words, " ")
	case "subst":
		if a != "" && m.Spend(strings.Count(c, a)*len(b)) {
			return strings.ReplaceAll(c, a, b)
		}
	case "patsubst":
		return m.eachWord(c, func(word string) string {
			if stem, ok := stemOf(a, word); ok {
				return strings.Replace(b, "%", stem, 1)
			}
			return word
		})
	case "findstring":
		if strings.Contains(b, a) {
			return a
		} else if !strings.Contains(a+b, hole) {
			return ""
		}
	case "filter", "filter-out":
		return m.eachWord(b, func(word string) string { return m.filter(words, word, name == "filter") })
	case "addprefix":
		return m.eachWord(b, func(word string) string { return a + word })
	case "addsuffix":
		return m.eachWord(b, func(word string) string { return word + a })
	case "firstword":
		return strings.Join(words[:min(1, len(words))], "")
	case "lastword":
		return strings.Join(words[max(len(words)-1, 0):], "")
	case "word":
		if n, err := strconv.Atoi(strings.TrimSpace(a)); err == nil && n > 0 && n <= len(strings.Fields(b)) {
			return strings.Fields(b)[n-1]
		}
	case "dir", "notdir", "basename", "abspath", "realpath", "wildcard":
		return m.eachWord(a, func(word string) string { return m.pathFunction(name, word) })
	}
	return hole
}

func (m *maker) filter(patterns []string, word string, keep bool) string {
	matches := m.Spend(len(patterns)) && slices.ContainsFunc(patterns, func(pattern string) bool {
		_, ok := stemOf(pattern, word)
		return ok
	})
	if !matches && (strings.Contains(word, hole) || slices.Contains(patterns, hole)) {
		return hole
	} else if matches == keep {
		return word
	}
	return ""
}

func (m *maker) pathFunction(name, word string) string {
	switch {
	case name == "notdir":
		return path.Base(word)
	case strings.HasPrefix(word, hole):
		return hole
	case name == "dir":
		return path.Dir(word) + "/"
	case name == "basename":
		return strings.TrimSuffix(word, path.Ext(word))
	case name == "wildcard" && (m.inCondition || !strings.ContainsAny(word, "*?[")):
		return hole
	case name == "wildcard":
		return strings.Join(m.Glob(word), " ")
	case path.IsAbs(word):
		return path.Clean(word)
	}
	return path.Join(m.Dir, word)
}
