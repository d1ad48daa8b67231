package settings

import (
	"path/filepath"

	"parallax/internal/secret"
)

// projectFiles may name variables. A session can write them, so they get it no login.
var projectFiles = []string{".npmrc", ".yarnrc", ".yarnrc.yml"}

// standIns gives a false value to each withheld variable that the project's settings name.
// Without any, pnpm would pass over the whole file, and with it the project's registry.
func (u User) standIns() (env []string) {
	for _, dir := range u.Projects {
		for _, file := range projectFiles {
			text, _, _ := load(filepath.Join(dir, file)) // the tool will say what is wrong with it
			if text == "" {
				continue
			}
			for _, groups := range reference().FindAllStringSubmatch(text, -1) {
				name := groups[1]
				if _, kept := secret.Variable(name, u.variable(name)); !kept && !u.Passed(name) {
					env = append(env, name+"="+secret.Withheld)
				}
			}
		}
	}
	return env
}
