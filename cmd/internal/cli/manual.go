package cli

import "github.com/urfave/cli/v2"

// Tree returns the commands with their flags and help texts, from which cmd/dist/manual
// writes the man page and the command reference.
func Tree() *cli.App { return newApp() }

// IDHelp is the paragraph that every command with an ID argument has in its help.
const IDHelp = referenceHelp
