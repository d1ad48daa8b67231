package cli

import (
	"os"
	"strings"

	"parallax/cmd/internal/console"
	"parallax/internal/secret"
)

// passedVariables checks what --env names. It never quotes a bad name, which may be the secret itself.
func passedVariables(command string, names []string) ([]string, error) {
	for _, name := range names {
		if !secret.IsVariablePattern(name) {
			return nil, console.UsageError(command, "--env takes the name of one variable, such as GITHUB_TOKEN or 'AWS_*', without its value")
		} else if _, set := os.LookupEnv(name); !set && !strings.Contains(name, "*") {
			console.Notice("--env names a variable that is not set; check its spelling, and that it is exported")
		}
	}
	return names, nil
}
