package programs

import (
	"maps"
	"path"
	"slices"
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/glob"
	"parallax/shield/internal/recipe"
)

// maxMatches bounds the files that one wildcard in a project's file stands for.
const maxMatches = 256

// runTasks reads the commands that a task runner finds in the project.
func (r *Reader) runTasks(c call) {
	var read func(*Reader, call)
	switch c.name {
	case "make", "gmake":
		read = makeTargets
	case "just":
		read = justRecipes
	case "task", "go-task":
		read = taskfileTasks
	case "npm", "pnpm", "yarn", "bun":
		read = packageManager
	case "npm-run-all", "npm-run-all2", "run-s", "run-p", "concurrently", "turbo", "lerna", "nx", "node", "deno":
		read = scriptRunner
	case "composer", "composer.phar":
		read = composer
	}
	if read != nil && r.opensScripts() {
		r.Subshell(func() { r.once(c.name, effect.Texts(c.args), func() { read(r, c) }) })
	}
}

// plan works out steps within the budget of a script, and then reads them.
func (r *Reader) plan(file effect.Script, steps func(recipe.Host) []recipe.Step) {
	var list []recipe.Step
	r.Inside(file.File, 1, effect.MaxSize/4+len(file.Text), func() {
		list = steps(recipe.Host{Dir: r.Dir, Load: r.load, Glob: r.glob, Spend: r.Spend, Output: r.stepOutput, Env: func(name string) (string, bool) {
			v := r.Lookup(name)
			return v.Text, v.IsSet || name == "HOME"
		}})
	})
	for _, step := range list {
		r.runStep(step)
	}
}

func (r *Reader) stepOutput(step recipe.Step) string {
	defer func(tags effect.Tags) { r.Common = tags }(r.Common)
	r.Common |= effect.Captured
	return r.runStep(step)
}

// runStep reads a step, and returns what is known of its output.
func (r *Reader) runStep(step recipe.Step) (output string) {
	r.Inside(step.File, step.Line, len(step.Text), func() {
		r.Parser.Process(func() {
			if step.Dir != "" {
				r.Chdir(step.Dir)
			}
			r.Spend(16 * (1 + len(step.Env)))
			for name, text := range step.Env {
				r.Set(name, value{Text: text})
			}
			params := []value{}
			for _, arg := range step.Args {
				params = append(params, value{Text: arg})
			}
			r.SetParams(params)
			output = r.Parser.Script(step.Text, step.Line, value{}).Text
		})
	})
	return output
}

// glob returns the names in the workspace that a pattern matches. "**" stands for one directory.
func (r *Reader) glob(pattern string) []string {
	matches := []string{""}
	if path.IsAbs(pattern) {
		matches[0] = "/"
	}
	for name := range strings.SplitSeq(pattern, "/") {
		var next []string
		for _, dir := range matches {
			if !glob.IsWild(name) {
				next = append(next, path.Join(dir, name))
				continue
			}
			for _, entry := range r.List(r.Exact(path.Join(dir, "."), false)) {
				if ok, _ := path.Match(name, entry); ok && len(next) < maxMatches && entry != "node_modules" {
					next = append(next, path.Join(dir, entry))
				}
			}
		}
		matches = next
	}
	return matches
}

// assignments sorts operands into NAME=text and the others.
func assignments(operands []value) (variables map[string]string, others []string) {
	variables = map[string]string{}
	for _, operand := range operands {
		if name, text, ok := strings.Cut(operand.Text, "="); ok {
			variables[strings.TrimRight(name, ":+?")] = text
		} else {
			others = append(others, operand.Text)
		}
	}
	return variables, others
}

func makeTargets(r *Reader, c call) {
	a := parse(c.args, "-C --directory -f --file --makefile -I --include-dir -o --old-file -W --what-if -E --eval")
	if a.has("-h --help -v --version") {
		return
	}
	for _, dir := range a.values("-C --directory") {
		r.Chdir(dir.Text)
	}
	m := recipe.Make{DryRun: a.has("-n --dry-run --just-print --recon -q --question -t --touch"), Variables: map[string]string{}}
	given, goals := assignments(a.operands)
	// The number of jobs may be a word of its own.
	m.Goals = slices.DeleteFunc(goals, func(goal string) bool {
		return strings.Trim(goal, "0123456789") == "" || !(value{Text: goal}).Known() && a.has("-j")
	})
	// The variables of the command line hold for a make that this one starts.
	defer func(outer map[string]string) { r.makeVariables = outer }(r.makeVariables)
	maps.Copy(m.Variables, r.makeVariables)
	maps.Copy(m.Variables, given)
	r.makeVariables = m.Variables
	for name, text := range given {
		r.Set(name, value{Text: text})
	}
	if m.Files = makefiles(r, a, c.in); len(m.Files) > 0 {
		r.plan(m.Files[0], m.Steps)
	}
}

func makefiles(r *Reader, a arguments, in value) (files []effect.Script) {
	for _, name := range a.values("-f --file --makefile") {
		if name.Text == "-" {
			files = append(files, effect.Script{File: "-", Text: in.Text})
		} else if file, ok := r.load(name.Text); ok {
			files = append(files, file)
		}
	}
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		if len(files) > 0 || a.has("-f --file --makefile") {
			break
		} else if file, ok := r.load(name); ok {
			files = append(files, file)
		}
	}
	return files
}

// taskFile returns the file that an option names, or else the nearest with one of the usual names.
func (r *Reader) taskFile(a arguments, options, names string) (effect.Script, bool) {
	if name, ok := a.last(options); ok {
		return r.load(name.Text)
	}
	return r.find(names)
}

func justRecipes(r *Reader, c call) {
	a := parseLeading(c.args, "-f --justfile -d --working-directory --shell --color --dotenv-path -E")
	if a.has("-n --dry-run -l --list -s --show --summary --dump --evaluate --variables --fmt -e --edit --init -h --help --choose --groups") {
		return
	}
	if file, ok := r.taskFile(a, "-f --justfile", "justfile Justfile .justfile"); ok {
		r.plan(file, func(host recipe.Host) []recipe.Step { return recipe.Just(host, file, effect.Texts(a.operands)) })
	}
}

func taskfileTasks(r *Reader, c call) {
	own, passed := cutAtDashes(c.args)
	a := parse(own, "-t --taskfile -d --dir -o --output -C --concurrency")
	if a.has("-n --dry -l --list -a --list-all --summary --status -i --init -h --help") {
		return
	}
	if dir, ok := a.last("-d --dir"); ok {
		r.Chdir(dir.Text)
	}
	variables, tasks := assignments(a.operands)
	variables["CLI_ARGS"] = quoted(passed)
	if file, ok := r.taskFile(a, "-t --taskfile", recipe.TaskfileNames); ok {
		r.plan(file, func(host recipe.Host) []recipe.Step { return recipe.Task(host, file, tasks, variables) })
	}
}

func cutAtDashes(args []value) (before, after []value) {
	if i := slices.IndexFunc(args, isDashes); i >= 0 {
		return args[:i], args[i+1:]
	}
	return args, nil
}

// quoted writes arguments as shell.
func quoted(args []value) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = "'" + strings.ReplaceAll(arg.Text, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}
