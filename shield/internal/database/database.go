// Package database owns the question of where a project's database is. It answers only whether
// that is a SQLite file which history can restore, or is only for tests, so no secret that it reads can reach a verdict.
//
// It runs no settings, but looks for words in them. So the answer is yes only if something names
// SQLite, nothing names a server or a file elsewhere, and all that might do so could be read.
package database

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
	"parallax/shield/internal/scope"
)

// An inquiry is about one call of a tool.
type inquiry struct {
	*tool
	trace    *effect.Trace
	args     []string
	dir      string            // of the project
	assigned map[string]string // by the command
	changed  []*place.Path     // by the command, before the call
	loaded   []string          // dotenv files that the command names

	sqlite, doubt bool
}

// Inquiry returns a function that finds out whether history can restore the database of the current call,
// which was started as word. It is nil where that cannot be known. No file is read until it is called.
func Inquiry(s *scope.Scope, word string) func() bool {
	q := &inquiry{tool: tools[s.Call.Program], trace: s.Trace, args: s.Call.Args, dir: s.Dir}
	if q.tool == nil || s.Common&effect.Contained != 0 || !s.Spend(len(s.Effects)/8) {
		return nil
	}
	if names := strings.Split(word, "/"); q.up > 0 && len(names) > q.up && !strings.Contains(word, "django-admin") {
		if own := s.Exact(strings.Join(names[:len(names)-q.up], "/")+"/", false); own.Zone == place.Workspace || q.up == 1 {
			q.dir = own.Abs
		}
	}
	q.assigned = s.Assigned()
	for i := range s.Effects {
		q.recall(&s.Effects[i])
	}
	for via := s.Call.Via; via != nil; via = via.Via {
		q.doubt = q.doubt || slices.ContainsFunc(via.Args[:max(len(via.Args)-len(q.args), 0)], choosesPackage)
	}
	return sync.OnceValue(q.restorable)
}

// recall notes an earlier effect of the command that may bear on the tool's settings.
func (q *inquiry) recall(e *effect.Effect) {
	switch {
	case e.Tags&effect.Planted != 0:
	case e.Kind == effect.Write && e.Tags&effect.Mkdir == 0, e.Kind == effect.Delete:
		q.changed = append(q.changed, e.Path)
	case e.Kind == effect.Read && isDotenv(e.Path.Abs):
		q.loaded = append(q.loaded, e.Path.Abs)
	case e.Kind == effect.Run && e.Call.Program != "export" && q.trace.Spend(len(e.Call.Args)):
		q.doubt = q.doubt || among(e.Call.Program, injectors)
		for i, arg := range e.Call.Args {
			if name := arg[strings.IndexByte(arg, '=')+1:]; isDotenv(name) {
				q.loaded = append(q.loaded, q.trace.Exact(name, false).Abs)
			} else if i > 0 && e.Call.Args[i-1] == "-c" && strings.HasPrefix(e.Call.Program, "dotenv") {
				q.loaded = append(q.loaded, q.trace.Exact(".env."+arg, false).Abs)
			}
		}
	}
}

// choosesPackage reports whether a package manager's argument makes it run the tool in another folder.
func choosesPackage(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return among(name, "--filter -F -w --workspace --workspaces workspace workspaces -r --recursive --prefix")
}

func isDotenv(file string) bool {
	name := path.Base(file)
	return (strings.HasPrefix(name, ".env") || path.Ext(name) == ".env") && !strings.Contains(name, " ")
}

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

func (q *inquiry) restorable() bool {
	if targets := q.options(q.target); len(targets) > 0 {
		for _, target := range targets {
			q.weighAddress(target)
		}
		return q.sqlite && !q.doubt
	}
	for _, chosen := range q.options(q.choice) {
		q.doubt = q.doubt || chosen != "default" && chosen != "sqlite"
	}
	for i, arg := range q.args {
		if i == 0 || q.args[i-1] != "--dev-url" && !strings.HasPrefix(arg, "--dev-url") {
			q.weighArgument(arg)
		}
	}
	stage := q.last(q.stage)
	variables := q.variables(stage)
	if stage == "test" && q.keepsTestsApart(variables) {
		return true
	}
	q.weighSettings(stage, variables)
	for name, values := range variables {
		for _, v := range values {
			q.weighVariable(name, v)
		}
	}
	return q.sqlite && !q.doubt
}

// options returns the values that the arguments give to the named options, in either form.
func (q *inquiry) options(names string) (values []string) {
	for i, arg := range q.args {
		name, attached, ok := strings.Cut(arg, "=")
		switch {
		case !among(name, names):
		case ok:
			values = append(values, attached)
		case i+1 < len(q.args):
			values = append(values, q.args[i+1])
		}
	}
	return values
}

// last returns what the named options say, or else the first of the named variables that is set.
func (q *inquiry) last(names string) string {
	if values := q.options(names); len(values) > 0 {
		return values[len(values)-1]
	}
	for name := range strings.FieldsSeq(names) {
		if v, ok := q.assigned[name]; ok {
			return v
		} else if v, ok := q.trace.Env[name]; ok {
			return v
		}
	}
	return ""
}

// variables returns the values that each variable may have when the tool runs.
func (q *inquiry) variables(stage string) map[string][]string {
	all := q.dotenvs(stage)
	if chosen := all["APP_ENV"]; stage == "" && q.layers != "" && len(chosen) > 0 {
		all = q.dotenvs(chosen[0])
	}
	given := map[string]string{}
	maps.Copy(given, q.trace.Env)
	maps.Copy(given, q.assigned)
	for name, v := range given {
		all[name] = []string{v}
	}
	// A file that the command loads may or may not override what is set.
	for _, file := range q.loaded {
		text, found := q.read(file)
		q.doubt = q.doubt || !found
		for name, v := range assignments(text) {
			all[name] = append(all[name], v)
		}
	}
	return all
}

func (q *inquiry) dotenvs(stage string) map[string][]string {
	files, all := q.layers, map[string][]string{}
	if files == "" {
		files = usualDotenvs
	}
	for file := range strings.FieldsSeq(files) {
		text, _ := q.read(strings.ReplaceAll(file, "@", stage))
		for name, v := range assignments(text) {
			if q.layers != "" {
				delete(all, name)
			}
			all[name] = append(all[name], v)
		}
	}
	return all
}
