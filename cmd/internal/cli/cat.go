package cli

import (
	"os"

	"github.com/urfave/cli/v2"

	"parallax/internal/printable"
	"parallax/ipc"
)

func catCommand() *cli.Command {
	return &cli.Command{
		Name: "cat", Usage: "print a file as it was when a snapshot began", ArgsUsage: "ID PATH",
		Description: `Prints the exact bytes, or the target of a symlink. On a terminal, control
characters are escaped.

` + referenceHelp + `

Example:
  parallax cat 1h .env > /tmp/old.env`,
		Flags:  []cli.Flag{dirFlag()},
		Before: takes(2, 2),
		Action: inWorkspace(cat),
	}
}

func cat(c *cli.Context, w workspace) error {
	paths, err := w.paths(c, c.Args().Get(1))
	if err != nil {
		return err
	}
	target, err := resolve(c, w, c.Args().First())
	if err != nil {
		return err
	}
	for chunk, err := range ipc.Messages(w.Cat(c.Context, &ipc.CatRequest{Id: target.id, Path: paths[0], Since: target.since})) {
		if err != nil {
			return err
		}
		if isTerminal(os.Stdout) {
			chunk.Data = []byte(printable.Text(string(chunk.Data)))
		}
		if _, err := os.Stdout.Write(chunk.Data); err != nil {
			return err
		}
	}
	return nil
}
