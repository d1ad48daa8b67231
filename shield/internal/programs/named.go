package programs

import (
	"regexp"
	"strings"

	"parallax/internal/lazy"
	"parallax/shield/internal/effect"
)

var (
	// scriptEnding follows a tool's name in that of its file, as in npm-cli.js and yarn-4.1.0.cjs.
	scriptEnding = lazy.Regexp(`(-cli|-wrapper|-commandline)?(-\d[\w.]*)?\.([cm]?js|py|rb|phar|jar)$`)
	// versionEnding is how a version manager tells releases apart, as in terraform_1.9.2.
	versionEnding = lazy.Regexp(`[-_.]v?\d+(\.\d+)+$`)
	inPackage     = lazy.Regexp(`^.*node_modules/((@[^/]+/)?[^./][^/]*)/`)
)

// Named lists what one may type to run the file at a path, the likeliest first.
func Named(path string) [][]string {
	name := effect.ProgramName(path)
	commands := [][]string{{name}}
	if verb, ok := strings.CutPrefix(name, "git-"); ok && oneOf(verb, "push send-pack") {
		return [][]string{{"git", verb}}
	}
	for _, ending := range []*regexp.Regexp{scriptEnding(), versionEnding()} {
		if bare := ending.ReplaceAllString(name, ""); bare != name && bare != "" {
			commands = append(commands, []string{bare})
		}
	}
	if found := inPackage().FindStringSubmatch(path); found != nil {
		commands = append(commands, []string{programOf(found[1])})
	}
	return commands
}
