package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/printable"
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

func logCommand() *cli.Command {
	return &cli.Command{
		Name: "log", Usage: "list the snapshots, newest first", ArgsUsage: "[PATH]",
		Description: `Shows when each began, its session, the command behind it, and what it changed. One
that is open may still grow. With PATH, lists those that changed that file or folder,
also under the names that it had before.

Examples:
  parallax log -n 10
  parallax log src/main.go
  parallax log --json | jq -r .command`,
		Flags: reportFlags(
			&cli.UintFlag{Name: "limit", Aliases: []string{"n"}, Usage: "list only the newest `N`", DefaultText: "all"},
			sessionFlag()),
		Before: takes(0, 1),
		Action: inWorkspace(listSnapshots),
	}
}

func listSnapshots(c *cli.Context, w workspace) error {
	paths, err := w.paths(c, c.Args().Slice()...)
	if err != nil {
		return err
	}
	request := &ipc.LogRequest{
		Limit: uint32(min(c.Uint("limit"), 1<<31)), Session: sessionName(c), Pathspecs: paths,
	}
	asJSON, width := c.Bool("json"), 0
	for s, err := range ipc.Messages(w.Log(c.Context, request)) {
		switch {
		case err != nil:
		case asJSON:
			err = printJSON(apijson.SnapshotOf(s))
		default:
			width = max(width, len(fmt.Sprint(s.Id)))
			err = printSnapshot(s, width)
		}
		if err != nil {
			return err
		}
	}
	if width == 0 && !asJSON {
		console.Notice("there are no snapshots to list")
	}
	return nil
}

// title names a snapshot in about one line.
func title(s *ipc.Snapshot) string {
	switch {
	case s.Kind == "mark":
		return strings.TrimSuffix("mark: "+printable.String(s.Message), ": ")
	case s.Action != "":
		return "intent: " + console.Shorten(printable.String(s.Command))
	case s.Via != "":
		return console.Shorten(printable.String(s.Command)) + " > " + console.Shorten(printable.String(s.Via))
	}
	return console.Shorten(printable.String(s.Command))
}

func printSnapshot(s *ipc.Snapshot, width int) error {
	text := fmt.Sprintf("%*d  %s  %s", width, s.Id, console.Clock(s.Time.AsTime()), title(s))
	if s.Session != "" {
		text += "  [" + printable.String(s.Session) + "]"
	}
	if s.Open {
		text += "  (open)"
	}
	text += "\n"
	if s.Prompt != "" {
		text += fmt.Sprintf("%*s  prompt: %s\n", width, "", console.Shorten(printable.String(s.Prompt)))
	}
	if s.Kind != "mark" {
		text += fmt.Sprintf("%*s  %s\n", width, "", whatChanged(s))
	}
	_, err := fmt.Print(text)
	return err
}

func whatChanged(s *ipc.Snapshot) string {
	text := console.Tallies(console.Tally(s.Created, "created"), console.Tally(s.Modified, "modified"), console.Tally(s.Deleted, "deleted"), console.Tally(s.Renamed, "renamed"))
	if text == "" {
		return "nothing lasting"
	}
	if len(s.Places) > 0 {
		text += ":"
	}
	for _, place := range s.Places {
		text += " " + path(place).String()
	}
	if s.MorePlaces {
		text += " ..."
	}
	return text
}
