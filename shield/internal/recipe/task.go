package recipe

import (
	"cmp"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"parallax/shield/internal/effect"
)

// TaskfileNames are the names under which task looks for its file.
const TaskfileNames = "Taskfile.yml Taskfile.yaml taskfile.yml taskfile.yaml Taskfile.dist.yml Taskfile.dist.yaml"

type tasker struct {
	Host
	given map[string]string
	top   taskfile
	steps []Step
	depth int
}

type taskfile struct {
	name, dir string
	root      *yaml.Node
}

// Task returns the commands that task would run for some tasks, with the variables of its command line.
func Task(host Host, file effect.Script, tasks []string, variables map[string]string) []Step {
	t := &tasker{Host: host, given: variables}
	t.top = t.parse(file, path.Dir(file.File))
	if len(tasks) == 0 {
		tasks = []string{"default"}
	}
	for _, name := range tasks {
		t.run(t.top, name, map[string]string{"ROOT_DIR": t.top.dir, "TASK_EXE": "task"})
	}
	return t.steps
}

func (t *tasker) parse(file effect.Script, dir string) taskfile {
	var document yaml.Node
	if !t.Spend(2*len(file.Text)) || yaml.Unmarshal([]byte(file.Text), &document) != nil || len(document.Content) == 0 {
		return taskfile{root: &yaml.Node{}}
	}
	return taskfile{file.File, dir, document.Content[0]}
}

func resolved(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

func fields(n *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		for i := 1; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
			if !yield(n.Content[i-1].Value, resolved(n.Content[i])) {
				return
			}
		}
	}
}

// field returns an empty node where there is none.
func field(n *yaml.Node, name string) *yaml.Node {
	for key, value := range fields(n) {
		if key == name {
			return value
		}
	}
	return &yaml.Node{}
}

func items(n *yaml.Node) []*yaml.Node {
	switch n.Kind {
	case yaml.SequenceNode:
		return n.Content
	case 0:
		return nil
	}
	return []*yaml.Node{n}
}

// fill knows {{.NAME}} and {{.NAME | default "text"}}.
func (t *tasker) fill(text string, vars map[string]string) string {
	if !t.Spend(8 + len(text)) {
		return hole
	}
	return braces().ReplaceAllStringFunc(text, func(action string) string {
		name, filter, _ := strings.Cut(strings.Trim(action, "{}- ."), "|")
		name = strings.TrimSpace(name)
		if text := cmp.Or(t.given[name], vars[name]); text != "" && t.Spend(len(text)) {
			return text
		} else if fallback, ok := strings.CutPrefix(strings.TrimSpace(filter), `default "`); ok {
			return strings.TrimSuffix(fallback, `"`)
		} else if name == "CLI_ARGS" {
			return ""
		}
		return hole
	})
}

func (t *tasker) withVars(outer map[string]string, nodes ...*yaml.Node) map[string]string {
	t.Spend(len(outer))
	vars := maps.Clone(outer)
	for _, n := range nodes {
		for name, value := range fields(n) {
			vars[name] = cmp.Or(t.fill(value.Value, vars), hole)
		}
	}
	return vars
}

func (t *tasker) run(f taskfile, name string, passed map[string]string) {
	if t.depth == maxDepth || !t.Spend(256+len(field(f.root, "tasks").Content)) {
		return
	}
	t.depth++
	defer func() { t.depth-- }()
	if rest, ok := strings.CutPrefix(name, ":"); ok {
		f, name = t.top, rest
	}
	vars := t.withVars(map[string]string{"TASKFILE_DIR": path.Dir(f.name)}, field(f.root, "vars"))
	maps.Copy(vars, passed)
	for key, task := range fields(field(f.root, "tasks")) {
		isAlias := slices.ContainsFunc(items(field(task, "aliases")), func(n *yaml.Node) bool { return n.Value == name })
		if _, matches := stemOf(strings.Replace(key, "*", "%", 1), name); matches || isAlias {
			t.runTask(f, task, t.withVars(vars, field(task, "vars")))
			return
		}
	}
	space, rest, _ := strings.Cut(name, ":")
	include := field(field(f.root, "includes"), space)
	location := cmp.Or(include.Value, field(include, "taskfile").Value)
	for _, base := range append([]string{""}, strings.Fields(TaskfileNames)...) {
		if file, ok := t.Load(path.Join(path.Dir(f.name), location, base)); ok && location != "" {
			t.run(t.parse(file, path.Join(f.dir, field(include, "dir").Value)), cmp.Or(rest, "default"), t.withVars(vars, field(include, "vars")))
			return
		}
	}
}

func (t *tasker) runTask(f taskfile, task *yaml.Node, vars map[string]string) {
	commands := items(task)
	if task.Kind == yaml.MappingNode {
		commands = slices.Concat(items(field(task, "cmd")), items(field(task, "cmds")))
	}
	call := func(n *yaml.Node, name string) { t.run(f, t.fill(name, vars), t.withVars(vars, field(n, "vars"))) }
	for _, n := range items(field(task, "deps")) {
		call(n, cmp.Or(n.Value, field(n, "task").Value))
	}
	env, dir := t.withVars(vars, field(f.root, "env"), field(task, "env")), t.fill(field(task, "dir").Value, vars)
	if !path.IsAbs(dir) {
		dir = path.Join(f.dir, dir)
	}
	for _, n := range commands {
		n = resolved(n)
		for _, key := range []string{"defer", "cmd"} {
			if inner := field(n, key); inner.Kind != 0 {
				n = inner
			}
		}
		step := Step{File: f.name, Line: n.Line, Text: t.fill(n.Value, vars), Dir: dir, Env: env}
		if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			step.Line++
		}
		if name := field(n, "task").Value; name != "" {
			call(n, name)
		} else {
			t.steps = append(t.steps, step)
		}
	}
}

// PnpmWorkspaces returns the patterns of a pnpm-workspace.yaml.
func PnpmWorkspaces(text string) (patterns []string) {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) == nil && len(document.Content) > 0 {
		for _, n := range items(field(document.Content[0], "packages")) {
			patterns = append(patterns, n.Value)
		}
	}
	return patterns
}
