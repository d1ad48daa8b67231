package recipe

import (
	"maps"
	"path"
	"slices"
	"strings"

	"parallax/internal/lazy"
	"parallax/shield/internal/effect"
)

var (
	justAssignment = lazy.Regexp(`^(export +|alias +)?([\w-]+) *:= *(.*)`)
	justImport     = lazy.Regexp(`^import\?? +['"](.*)['"]`)
	justModule     = lazy.Regexp(`^mod\?? +([\w-]+)(?: +['"](.*)['"])?`)
	justHeader     = lazy.Regexp(`^@?([\w-]+)((?:[^:'"]|'[^']*'|"[^"]*")*):(.*)`)
	justWord       = lazy.Regexp(`(?:[^\s'"(]|'[^']*'|"[^"]*"|\([^)]*\))+`)
	justDefault    = lazy.Regexp(`^env(?:_var_or_default)?\( *['"](\w+)['"] *, *(.*)\)$`)
	braces         = lazy.Regexp(`\{\{.*?\}\}`)
)

type justRecipe struct {
	params, needs []string
	body          []Step
}

type justfile struct {
	Host
	dir, first string
	recipes    map[string]*justRecipe
	aliases    map[string]string
	modules    map[string][]string // the files that each may be in
	vars       map[string]string   // as expressions
	exported   []string
	seen       map[string]bool // files that are read, and recipes that have run
	steps      []Step
	depth      int
}

// Just returns the commands that just would run for its operands: variables, and then recipes with their arguments.
func Just(host Host, file effect.Script, operands []string) []Step {
	j := &justfile{
		Host: host, dir: path.Dir(file.File), recipes: map[string]*justRecipe{}, aliases: map[string]string{},
		modules: map[string][]string{}, vars: map[string]string{}, seen: map[string]bool{},
	}
	j.parse(file)
	for ; len(operands) > 0 && strings.Contains(operands[0], "="); operands = operands[1:] {
		name, text, _ := strings.Cut(operands[0], "=")
		j.vars[name] = "'" + text + "'"
	}
	if len(operands) == 0 {
		operands = []string{j.first}
	}
	operands = slices.Concat(strings.Split(operands[0], "::"), operands[1:])
	for _, name := range j.modules[operands[0]] {
		if module, ok := j.Load(name); ok && j.Spend(1024) {
			return Just(host, module, operands[1:])
		}
	}
	for len(operands) > 0 {
		operands = j.run(operands[0], operands[1:])
	}
	return j.steps
}

func (j *justfile) parse(file effect.Script) {
	if j.seen[file.File] || !j.Spend(4*len(file.Text)) {
		return
	}
	j.seen[file.File] = true
	dir, current, isDefault := path.Dir(file.File), &justRecipe{}, false
	for _, l := range logicalLines(file.Text) {
		if strings.TrimLeft(l.text, " \t") != l.text {
			current.body = append(current.body, Step{File: file.File, Line: l.number, Text: strings.TrimSpace(l.text)})
			continue
		}
		text := strings.ReplaceAll(l.text, "\\\n", " ")
		isDefault = isDefault || text == "[default]"
		if m := justAssignment().FindStringSubmatch(text); m != nil {
			current = &justRecipe{}
			j.assign(strings.TrimSpace(m[1]), m[2], m[3])
		} else if m := justImport().FindStringSubmatch(text); m != nil {
			if imported, ok := j.Load(path.Join(dir, m[1])); ok {
				j.parse(imported)
			}
		} else if m := justModule().FindStringSubmatch(text); m != nil {
			at := path.Join(dir, m[1])
			j.modules[m[1]] = []string{path.Join(dir, m[2]), path.Join(dir, m[2], "justfile"), at + ".just", at + "/mod.just", at + "/justfile"}
			if m[2] == "" {
				j.modules[m[1]] = j.modules[m[1]][2:]
			}
		} else if m := justHeader().FindStringSubmatch(text); m != nil && m[1] != "set" {
			needs, _, _ := strings.Cut(m[3], "#")
			current = &justRecipe{params: justWord().FindAllString(m[2], -1), needs: justWord().FindAllString(needs, -1)}
			j.recipes[m[1]] = current
			if isDefault || j.first == "" && dir == j.dir {
				j.first, isDefault = m[1], false
			}
		}
	}
}

func (j *justfile) assign(keyword, name, expression string) {
	expression, _, _ = strings.Cut(expression, " #")
	switch keyword {
	case "alias":
		j.aliases[name] = strings.TrimSpace(expression)
	case "export":
		j.exported = append(j.exported, name)
		fallthrough
	default:
		j.vars[name] = expression
	}
}

// evaluate knows strings, variables, and what + and / make of them.
func (j *justfile) evaluate(expression string, params map[string]string) string {
	if j.depth == maxDepth || !j.Spend(16+4*len(expression)) {
		return hole
	}
	j.depth++
	defer func() { j.depth-- }()
	var out strings.Builder
	for _, word := range justWord().FindAllString(expression, -1) {
		text, isParam := params[word]
		switch m := justDefault().FindStringSubmatch(word); {
		case isParam, word == "+":
		case word == "/":
			text = "/"
		case word[0] == '\'' || word[0] == '"':
			text = word[1 : len(word)-1]
		case word == "justfile_directory()":
			text = j.dir
		case word == "just_executable()":
			text = "just"
		case m != nil:
			var ok bool
			if text, ok = j.Env(m[1]); !ok {
				text = j.evaluate(m[2], params)
			}
		case j.vars[word] != "":
			text = j.evaluate(j.vars[word], nil)
		default:
			return hole
		}
		if j.Spend(len(text)) {
			out.WriteString(text)
		}
	}
	return out.String()
}

// run adds the steps of a recipe, and returns the arguments that it does not take.
func (j *justfile) run(name string, args []string) (rest []string) {
	if alias, ok := j.aliases[name]; ok {
		name = alias
	}
	r := j.recipes[name]
	if r == nil || j.depth == maxDepth || !j.Spend(64+len(j.exported)) {
		return nil
	}
	params, env, rest := j.bind(r, args)
	args = args[:len(args)-len(rest)]
	key := strings.Join(append([]string{name}, args...), "\x00")
	if j.seen[key] {
		return rest
	}
	j.seen[key] = true
	j.depth++
	for _, need := range r.needs {
		words := justWord().FindAllString(strings.Trim(need, "()"), -1)
		for i := 1; i < len(words); i++ {
			words[i] = j.evaluate(words[i], params)
		}
		if len(words) > 0 {
			j.run(words[0], words[1:])
		}
	}
	j.depth--
	for _, step := range scriptOrLines(r.body) {
		j.Spend(len(step.Text))
		step.Text = braces().ReplaceAllStringFunc(strings.TrimLeft(step.Text, "@-"), func(s string) string { return j.evaluate(s[2:len(s)-2], params) })
		step.Dir, step.Env, step.Args = j.dir, env, args
		j.steps = append(j.steps, step)
	}
	return rest
}

func (j *justfile) bind(r *justRecipe, args []string) (params, env map[string]string, rest []string) {
	params, env = map[string]string{}, map[string]string{}
	for _, name := range j.exported {
		env[name] = j.evaluate(name, nil)
	}
	for _, param := range r.params {
		name, fallback, _ := strings.Cut(strings.TrimLeft(param, "+*$"), "=")
		n := min(1, len(args))
		if param[0] == '+' || param[0] == '*' {
			n = len(args)
		}
		params[name], args = strings.Join(args[:n], " "), args[n:]
		if n == 0 {
			params[name] = j.evaluate(fallback, params)
		}
	}
	maps.Copy(env, params)
	return params, env, args
}

// scriptOrLines joins the lines of a recipe that begins with #!, and leaves out one that is no shell.
func scriptOrLines(body []Step) []Step {
	if len(body) == 0 || !strings.HasPrefix(body[0].Text, "#!") {
		return body
	} else if !strings.Contains(body[0].Text, "sh") {
		return nil
	}
	var text strings.Builder
	script, line := body[0], body[0].Line
	for _, step := range body[1:] {
		text.WriteString(strings.Repeat("\n", step.Line-line) + step.Text)
		line = step.Line + strings.Count(step.Text, "\n")
	}
	script.Text = text.String()
	return []Step{script}
}
