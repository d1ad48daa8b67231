package cli

import (
	"cmp"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func sessionsCommand() *cli.Command {
	return &cli.Command{
		Name: "sessions", Usage: "list the sessions, newest first",
		Description: `Shows each one's agent, when it began and last acted, its first prompt, how much it
changed, and whether that was undone. A session is named for its agent, as in claude-3.
For --session, last is the first of this list that is not a terminal.

Examples:
  parallax sessions -n 5
  parallax diff --session last`,
		Flags:  reportFlags(limitFlag(), noPagerFlag()),
		Before: takes(0, 0),
		Action: paged(inWorkspace, listSessions),
	}
}

func listSessions(c *cli.Context, w workspace, out *screen) error {
	if err := w.needCurrentDaemon(true); err != nil {
		return err
	}
	reply, err := w.Authors(c.Context, &ipc.AuthorsRequest{})
	if err != nil {
		return err
	}
	sessions := reply.Authors
	if limit := c.Uint("limit"); limit > 0 {
		sessions = sessions[:min(uint(len(sessions)), limit)]
	}
	if len(sessions) == 0 && !c.Bool("json") {
		console.Notice("there are no sessions to list")
	}
	for _, a := range sessions {
		if !c.Bool("json") {
			printSession(out, a)
		} else if err := out.json(apijson.AuthorOf(a)); err != nil {
			return err
		}
	}
	return nil
}

func printSession(out *screen, a *ipc.Author) {
	heading := printable.String(a.Session) + "  " + period(a.First.AsTime(), a.Last.AsTime())
	if a.Agent != "" {
		heading += "  " + printable.String(a.Agent)
	}
	if a.Open {
		heading += "  (open)"
	}
	out.printf("%s%s\n", heading, map[string]string{"yes": "  (undone)", "partly": "  (partly undone)"}[a.Undone])
	if a.Prompt != "" {
		out.printf("   prompt: %s\n", console.Shorten(printable.String(a.Prompt)))
	}
	size := cmp.Or(console.Changes(a), "no change")
	if a.Snapshots > 0 {
		size += ", in " + console.Count(a.Snapshots, "snapshot", "snapshots")
	}
	out.printf("   %s\n", console.Tallies(size, console.Tally(a.Blocked, "blocked")))
}

// period names the day once, if both times are on it.
func period(first, last time.Time) string {
	day, _, _ := strings.Cut(console.Clock(first), " ")
	return console.Clock(first) + " to " + strings.TrimPrefix(console.Clock(last), day+" ")
}
