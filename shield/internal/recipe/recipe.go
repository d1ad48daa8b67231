// Package recipe owns the files in which a project names its tasks: Makefiles, justfiles, Taskfiles
// and the scripts of package.json and composer.json. It says which shell commands a task would run,
// and where they stand. It runs nothing, and what it cannot know becomes a place.Hole.
package recipe

import "parallax/shield/internal/effect"

// maxDepth bounds the nesting of tasks, includes and variables.
const maxDepth = 48

// A Step is shell text that a task runs.
type Step struct {
	File string
	Line int
	Text string
	Dir  string            // where it runs; empty for the working directory
	Env  map[string]string // what the file adds to its environment
	Args []string          // $1 and on
}

// A Host is the surroundings of a task runner.
type Host struct {
	Dir  string
	Load func(name string) (effect.Script, bool)
	Glob func(pattern string) []string // a name without wildcards matches itself
	Env  func(name string) (text string, ok bool)
	// Output reads a command that the runner would start to learn a value, and returns what is known of that.
	Output func(Step) string
	Spend  func(work int) bool // reports whether the reading may go on
}
