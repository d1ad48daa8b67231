package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func snapshotCommand() *cli.Command {
	return &cli.Command{
		Name: "snapshot", Usage: "mark this moment, and print its id",
		Description: `Every command that changes the project gets a snapshot anyway. A mark is one that
is easy to find again. It copies nothing.

Example:
  id=$(parallax snapshot -m "before the upgrade")`,
		Flags:  reportFlags(&cli.StringFlag{Name: "message", Aliases: []string{"m"}, Usage: "show `TEXT` with it in the log"}),
		Before: takes(0, 0),
		Action: inWorkspace(func(c *cli.Context, w workspace) error {
			reply, err := w.Mark(c.Context, &ipc.MarkRequest{Message: validText(c.String("message"))})
			if err != nil {
				return err
			}
			if name := c.String("message"); isIDOrTime(name) {
				console.Notice(fmt.Sprintf("%q reads as an id or a time, so name this mark by its number", name))
			}
			if w.place.State != engine.Mounted {
				console.Notice("the workspace is not mounted, so changes are not captured until it is")
			}
			return report(c, apijson.Mark{ID: reply.Id}, "%d", reply.Id)
		}),
	}
}
