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
	// ownScript is a name with no more than a language's ending. Outside a bin folder, mail.py is a project's own.
	ownScript = lazy.Regexp(`^[a-z]+\.([cm]?js|py|rb)$`)
	// versionEnding is how a version manager tells releases apart, as in terraform_1.9.2.
	versionEnding = lazy.Regexp(`[-_.]v?\d+(\.\d+)+$`)
	inPackage     = lazy.Regexp(`^.*node_modules/((@[^/]+/)?[^./][^/]*)/`)
)

// unpackaged are the tools whose scripts lie outside a bin folder.
const unpackaged = "gcloud gsutil bq npm pnpm yarn ace migrate"

// Named lists what one may type to run the file at a path, the likeliest first.
func Named(path string) [][]string {
	name := effect.ProgramName(path)
	commands := [][]string{{name}}
	if verb, ok := strings.CutPrefix(name, "git-"); ok && oneOf(verb, "push send-pack") {
		return [][]string{{"git", verb}}
	}
	isOwn := ownScript().MatchString(name) && !strings.Contains(path, "bin/") && !oneOf(strings.Split(name, ".")[0], unpackaged)
	for _, ending := range []*regexp.Regexp{scriptEnding(), versionEnding()} {
		if bare := ending.ReplaceAllString(name, ""); bare != name && bare != "" && !isOwn {
			commands = append(commands, []string{effect.ProgramName(bare)})
		}
	}
	if found := inPackage().FindStringSubmatch(path); found != nil {
		commands = append(commands, []string{programOf(found[1])})
	}
	return commands
}
