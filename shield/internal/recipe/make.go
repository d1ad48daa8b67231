package recipe

import (
	"maps"
	"slices"
	"strings"

	"parallax/shield/internal/effect"
)

// A Make is a call of make.
type Make struct {
	Files     []effect.Script
	Goals     []string
	Variables map[string]string // of the command line
	DryRun    bool
}

type rule struct {
	target        string
	prerequisites []string
	stem          string // in a static pattern rule
	recipe        *[]Step
}

type variable struct {
	text     string
	expanded bool // it was set with :=
}

type maker struct {
	Host
	Make
	vars      map[string]variable
	exported  map[string]bool
	exportAll bool
	rules     map[string][]rule
	patterns  []rule
	ownVars   map[string][]assignment // of a target, or of a pattern
	made      map[string]bool
	steps     []Step

	at    Step // the line that is being read
	depth int
	// In a condition, a variable that nothing sets is empty. Elsewhere it is not known.
	inCondition, sawUnset bool
	inEnvironment         bool
	// Where a condition is not known, all its branches are read, and so the last one's variables hold. A second reading takes the first.
	undecided, takeFirst bool
}

// Steps returns the commands that make would run if no target were up to date.
func (c Make) Steps(host Host) []Step {
	m := c.read(host, false)
	if !m.undecided {
		return m.steps
	}
	seen := map[string]bool{}
	for _, step := range m.steps {
		seen[step.Text] = true
	}
	return append(m.steps, slices.DeleteFunc(c.read(host, true).steps, func(step Step) bool { return seen[step.Text] })...)
}

func (c Make) read(host Host, takeFirst bool) *maker {
	m := &maker{
		Host: host, Make: c, takeFirst: takeFirst, vars: map[string]variable{}, exported: map[string]bool{},
		rules: map[string][]rule{}, ownVars: map[string][]assignment{}, made: map[string]bool{},
	}
	for _, file := range c.Files {
		m.parseFile(file)
	}
	goals := c.Goals
	if len(goals) == 0 {
		goals = strings.Fields(m.expand(m.vars[".DEFAULT_GOAL"].text))
	}
	for _, goal := range goals {
		m.build(strings.TrimPrefix(goal, "./"), true)
	}
	return m
}

// enter goes one level deeper. If it reports true, the caller must leave.
func (m *maker) enter() bool {
	if m.depth == maxDepth || !m.Spend(8) {
		return false
	}
	m.depth++
	return true
}

func (m *maker) leave() { m.depth-- }

func (m *maker) build(target string, isGoal bool) {
	if m.made[target] || !m.enter() {
		return
	}
	defer m.leave()
	m.made[target] = true
	defer m.applyOwnVars(target)()
	rules := m.rulesFor(target, isGoal)
	var all []string
	for _, r := range rules {
		all = append(all, r.prerequisites...)
	}
	joined := strings.Join(all, " ")
	if !m.Spend(len(rules) + len(joined)/4) {
		return
	}
	for _, prerequisite := range all {
		m.build(prerequisite, false)
	}
	for _, r := range rules {
		first := ""
		if len(r.prerequisites) > 0 {
			first = r.prerequisites[0]
		}
		restore := m.bind(map[string]string{"@": target, "*": r.stem, "<": first, "^": joined, "?": joined})
		m.run(*r.recipe)
		restore()
	}
}

// rulesFor returns a target's rules, with the closest pattern rule if none of its own has a recipe.
func (m *maker) rulesFor(target string, isGoal bool) []rule {
	rules := m.rules[target]
	if slices.ContainsFunc(rules, func(r rule) bool { return len(*r.recipe) > 0 }) || !m.Spend(len(m.patterns)) {
		return rules
	}
	var best *rule
	for _, r := range m.patterns {
		stem, ok := stemOf(r.target, target)
		// A rule for anything at all is not meant for the source files.
		if ok && len(*r.recipe) > 0 && (r.target != "%" || isGoal && len(rules) == 0) && (best == nil || len(stem) < len(best.stem)) {
			r.stem, r.prerequisites = stem, withStem(r.prerequisites, stem)
			best = &r
		}
	}
	if best == nil {
		return rules
	}
	return append(slices.Clip(rules), *best)
}

func stemOf(pattern, word string) (string, bool) {
	prefix, suffix, ok := strings.Cut(pattern, "%")
	if !ok {
		return "", pattern == word
	}
	rest, starts := strings.CutPrefix(word, prefix)
	stem, ends := strings.CutSuffix(rest, suffix)
	return stem, starts && ends
}

func withStem(patterns []string, stem string) []string {
	words := make([]string, len(patterns))
	for i, pattern := range patterns {
		words[i] = strings.Replace(pattern, "%", stem, 1)
	}
	return words
}

// applyOwnVars sets the variables that hold for a target and its prerequisites.
func (m *maker) applyOwnVars(target string) (restore func()) {
	var own []assignment
	m.Spend(len(m.ownVars))
	for _, pattern := range slices.Sorted(maps.Keys(m.ownVars)) {
		if _, ok := stemOf(pattern, target); ok {
			own = append(own, m.ownVars[pattern]...)
		}
	}
	if len(own) == 0 || !m.Spend(len(m.vars)) {
		return func() {}
	}
	outer := maps.Clone(m.vars)
	for _, a := range own {
		m.assign(a)
	}
	return func() { m.vars = outer }
}

// bind sets variables until restore is called.
func (m *maker) bind(values map[string]string) (restore func()) {
	hidden := map[string]variable{}
	for name, text := range values {
		if old, ok := m.vars[name]; ok {
			hidden[name] = old
		}
		m.vars[name] = variable{text, true}
	}
	return func() {
		for name := range values {
			delete(m.vars, name)
		}
		maps.Copy(m.vars, hidden)
	}
}

// run adds the steps of a recipe. Each line has a shell of its own, unless the file says otherwise.
func (m *maker) run(recipe []Step) {
	if len(recipe) == 0 || !m.Spend(len(recipe)) {
		return
	}
	m.at = recipe[0]
	env := m.environment()
	var steps []Step
	for _, line := range recipe {
		m.at = line
		for _, l := range logicalLines(m.expand(line.Text)) {
			line.Text, line.Env = strings.TrimLeft(l.text, " \t@+-"+hole), env
			if last := len(steps) - 1; last >= 0 && m.rules[".ONESHELL"] != nil {
				if gap := line.Line - steps[last].Line - strings.Count(steps[last].Text, "\n"); m.Spend(len(steps[last].Text)/16 + max(gap, 0)) {
					steps[last].Text += strings.Repeat("\n", max(gap, 1)) + line.Text
				}
			} else if line.Text != "" {
				steps = append(steps, line)
			}
		}
	}
	if !m.DryRun {
		m.steps = append(m.steps, steps...)
	}
}

// environment returns the variables that the file exports.
func (m *maker) environment() map[string]string {
	env := map[string]string{}
	// Their $(shell …) would count for every recipe, and mostly only looks something up.
	m.inEnvironment = true
	defer func() { m.inEnvironment = false }()
	names := maps.Keys(m.exported)
	if m.exportAll {
		names = maps.Keys(m.vars)
	}
	for _, name := range slices.Sorted(names) {
		if m.Spend(8) && name != "" && !strings.ContainsAny(name[:1], ".@*<^?") {
			env[name] = m.lookup(name)
		}
	}
	return env
}
