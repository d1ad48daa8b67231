package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"
)

// release is the version that .ci/dist has the linker put here.
var release string

func init() {
	if release != "" {
		cli.VersionPrinter = func(c *cli.Context) { fmt.Println(c.App.Name, "version", release) }
	}
}
