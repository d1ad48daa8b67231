// Command parallax captures every change to a project, and takes any of them back.
package main

import (
	"os"

	"parallax/cmd/internal/cli"
)

func main() { os.Exit(cli.Main()) }
