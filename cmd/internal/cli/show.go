package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Usage: "say what caused some snapshots, and what they changed", ArgsUsage: "SELECT [PATH...]",
		Description: `Lists the net change to each path. Dependencies, build output, git and any folder with
many changes get a line each. Other files that git ignores are always listed.

` + selectionHelp + `

Examples:
  parallax show 7
  parallax show --session last`,
		Flags:  selectionFlags(boolFlag("all", "list every path, and fold nothing"), noPagerFlag()),
		Before: selects,
		Action: paged(inWorkspace, show),
	}
}

func show(c *cli.Context, w workspace, out *screen) error {
	s, err := readSelection(c, w)
	if err != nil {
		return err
	}
	snapshots, differences, err := gather(c, w, s)
	if err != nil {
		return err
	}
	one := s.single() && len(snapshots) == 1
	if c.Bool("json") {
		return out.json(shownAsJSON(snapshots, differences, one))
	}
	if one {
		printCause(out, snapshots[0])
	} else {
		printCauses(out, snapshots)
	}
	lines := console.ListChanges(differences)
	if c.Bool("all") {
		lines = apijson.List(differences, console.DescribeChange)
	}
	if len(lines) == 0 {
		lines = []string{"It left no change."}
	}
	out.printf("\n%s\n", strings.Join(lines, "\n"))
	return nil
}

// gather returns the selected snapshots, of which there is at least one, and their net changes.
func gather(c *cli.Context, w workspace, s selection) ([]*ipc.Snapshot, []*ipc.Difference, error) {
	if err := w.needCurrentDaemon(!s.isOneID() || s.hasPatterns()); err != nil {
		return nil, nil, err
	}
	if err := s.needWork(c, w); err != nil {
		return nil, nil, err
	}
	diff, log := s.diffRequest(), s.logRequest()
	diff.Fold = !c.Bool("all") && !c.Bool("json")
	diff.MarkIgnored, log.Pathspecs = diff.Fold, nil
	if s.single() {
		log.Limit = 1
	}
	snapshots, err := ipc.Collect(w.Log(c.Context, log))
	if err != nil {
		return nil, nil, err
	} else if len(snapshots) == 0 {
		return nil, nil, console.Failed(`"parallax log" lists the snapshots`, "no snapshot is selected")
	}
	differences, err := ipc.Collect(w.Diff(c.Context, diff))
	return snapshots, differences, err
}

func shownAsJSON(snapshots []*ipc.Snapshot, differences []*ipc.Difference, one bool) any {
	changes := apijson.List(differences, apijson.DifferenceOf)
	if one {
		return struct {
			apijson.Snapshot
			Changes []apijson.Difference `json:"changes"`
		}{apijson.SnapshotOf(snapshots[0]), changes}
	}
	return struct {
		Snapshots []apijson.Snapshot   `json:"snapshots"`
		Changes   []apijson.Difference `json:"changes"`
	}{apijson.List(snapshots, apijson.SnapshotOf), changes}
}

func printCause(out *screen, s *ipc.Snapshot) {
	state := s.Kind
	if s.Open {
		state += ", still open"
	}
	if s.UndoneBy != 0 {
		state += ", " + undoneBy(s)
	}
	out.printf("snapshot  %d (%s)\ntime      %s\n", s.Id, state, console.Clock(s.Time.AsTime()))
	for _, field := range [][2]string{
		{"session", s.Session}, {"prompt", s.Prompt}, {"action", s.Action}, {"intent", s.Intent}, {"command", s.Command}, {"via", s.Via}, {"message", s.Message},
	} {
		if field[1] != "" {
			out.printf("%-9s %s\n", field[0], printable.String(field[1]))
		}
	}
	if s.Target != 0 {
		out.printf("target    %d\n", s.Target)
	}
}

// printCauses sums up some snapshots, which come newest first.
func printCauses(out *screen, snapshots []*ipc.Snapshot) {
	var causes []string
	seen, undone := map[string]bool{}, map[bool]int64{}
	for _, s := range slices.Backward(snapshots) {
		if s.UndoneBy != 0 {
			undone[s.PartlyUndone]++
		}
		for _, field := range [][2]string{{"session", s.Session}, {"prompt", s.Prompt}} {
			line := fmt.Sprintf("%-9s %s\n", field[0], printable.String(field[1]))
			if field[1] != "" && !seen[line] {
				seen[line], causes = true, append(causes, line)
			}
		}
	}
	oldest, newest := snapshots[len(snapshots)-1], snapshots[0]
	counts := console.Tallies(console.Tally(int64(len(snapshots)), "selected"), console.Tally(undone[false], "undone"), console.Tally(undone[true], "partly undone"))
	out.printf("snapshots %d to %d (%s)\ntime      %s\n", oldest.Id, newest.Id, counts, period(oldest.Time.AsTime(), newest.Time.AsTime()))
	out.printf("%s", strings.Join(causes, ""))
}
