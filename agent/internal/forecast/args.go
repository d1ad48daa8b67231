package forecast

import (
	"path/filepath"
	"slices"
	"strings"
)

// A Command is one call of git, taken apart.
type Command struct {
	Dir   string // where it works
	Name  string // such as "checkout"
	Words []string
	// Process is its directory in /proc, through which its input and its view of the files are reached.
	Process string
	// Piped is what has come through the descriptor that Input names, if that was a pipe.
	Piped []byte

	options map[string]string
	paths   []string // what follows "--"
}

// valued has the options that take a value as the next word, for git itself and for each command.
var valued = map[string]string{
	"":            "-C -c --git-dir --work-tree --namespace --config-env --attr-source",
	"checkout":    "-b -B --orphan --conflict --pathspec-from-file",
	"switch":      "-c -C --create --force-create --orphan --conflict",
	"restore":     "-s --source --conflict --pathspec-from-file",
	"merge":       "-m -F -s -X --message --file --strategy --strategy-option --into-name --cleanup",
	"rebase":      "-s -X -x -C --onto --exec --strategy --strategy-option --whitespace --empty",
	"cherry-pick": "-m -X --mainline --strategy --strategy-option --cleanup --empty",
	"revert":      "-m -X --mainline --strategy --strategy-option --cleanup",
	"apply":       "-p -C --whitespace --include --exclude --directory",
	"am":          "-p -C --whitespace --include --exclude --directory",
	"rm":          "--pathspec-from-file",
	"config":      "-f --file --blob --type --default --comment --value",
	"stash":       "-m --message --pathspec-from-file",
}

// Parse takes the arguments of git, without its own name, and the directory in which it starts.
func Parse(dir string, args []string) Command {
	c := Command{Dir: dir, options: map[string]string{}}
	for len(args) > 0 {
		word := args[0]
		args = args[1:]
		switch {
		case word == "--":
			c.paths, args = args, nil
		case word == "-C" && c.Name == "" && len(args) > 0:
			if filepath.IsAbs(args[0]) {
				c.Dir = "/"
			}
			c.Dir, args = filepath.Join(c.Dir, args[0]), args[1:]
		case len(word) > 1 && word[0] == '-':
			args = c.takeOption(word, args)
		case c.Name == "" && word != "":
			c.Name = word
			clear(c.options)
		default:
			c.Words = append(c.Words, word)
		}
	}
	return c
}

// takeOption notes a long option or a cluster of short ones, and returns the words that are left.
func (c *Command) takeOption(word string, rest []string) []string {
	take := func(name, attached string) (tookValue bool) {
		c.options[name] = attached
		tookValue = slices.Contains(strings.Fields(valued[c.Name]), name)
		if tookValue && attached == "" && len(rest) > 0 {
			c.options[name], rest = rest[0], rest[1:]
		}
		return tookValue
	}
	if strings.HasPrefix(word, "--") {
		name, value, _ := strings.Cut(word, "=")
		take(name, value)
		return rest
	}
	for i := 1; i < len(word); i++ {
		if take("-"+word[i:i+1], word[i+1:]) || word[i] == 'S' && c.Name != "restore" && c.Name != "stash" { // a key's name follows that
			break
		}
	}
	return rest
}

// Has reports whether any of the options was given.
func (c Command) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { _, given := c.options[name]; return given })
}

// Word returns the nth that is no option, or the usual one.
func (c Command) Word(n int, usual string) string {
	if n < len(c.Words) {
		return c.Words[n]
	}
	return usual
}
