package cli

import (
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func gcCommand() *cli.Command {
	return &cli.Command{
		Name: "gc", Usage: "make the store smaller",
		Description: `Applies the limits on history now, and compresses what is kept. Only what tools can
make again goes while it is younger than chronicle.min_age, unless --force is given.
--force drops bulky contents first, and stops at the limit. --drop and --drop-snapshot
drop only what you name. gc lists what it drops, which cannot be brought back.

Examples:
  parallax gc
  parallax gc --force --max-size 500MB --dry-run
  parallax gc --drop data/raw`,
		Flags: reportFlags(
			boolFlag("force", "meet the limits even if that drops recent history"),
			boolFlag("dry-run", "only say what would be gone"),
			&cli.GenericFlag{Name: "drop", Value: &repeated{}, Usage: "drop the saved contents of `PATH`, and keep the rest"},
			&cli.GenericFlag{Name: "drop-snapshot", Value: &repeated{}, Usage: "drop the contents that snapshot `ID` saved, and keep the rest"},
			&cli.StringFlag{Name: "max-size", Usage: "use `SIZE` for chronicle.max_size, this once"},
			&cli.UintFlag{Name: "max-snapshots", Usage: "use `N` for chronicle.max_snapshots, this once", DefaultText: "as set"}),
		Before: takes(0, 0),
		Action: inWorkspace(gc),
	}
}

func gc(c *cli.Context, w workspace) error {
	run := collect
	if c.IsSet("drop") || c.IsSet("drop-snapshot") {
		run = drop
	}
	r, err := run(c, w)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(apijson.CollectionOf(r, c.Bool("dry-run")))
	}
	return printCollected(r, c.Bool("dry-run"))
}

func collect(c *cli.Context, w workspace) (*ipc.CollectReply, error) {
	request := &ipc.CollectRequest{Force: c.Bool("force"), DryRun: c.Bool("dry-run")}
	if c.IsSet("max-size") {
		limit, err := humanize.ParseBytes(c.String("max-size"))
		if err != nil || limit >= 1<<62 {
			return nil, console.UsageError("gc", "%q is not a size, such as 500MB or 2GiB", c.String("max-size"))
		}
		request.MaxSize = new(int64(limit))
	}
	if c.IsSet("max-snapshots") {
		request.MaxSnapshots = new(int64(min(c.Uint("max-snapshots"), 1<<62)))
	}
	r, err := w.Collect(c.Context, request)
	if err == nil && r.OverLimit && !request.Force {
		console.Notice(`history stays over its limits, as the rest is younger than chronicle.min_age; "parallax gc --force --dry-run" shows what would have to go`)
	}
	return r, err
}

func drop(c *cli.Context, w workspace) (*ipc.CollectReply, error) {
	if c.IsSet("max-size") || c.IsSet("max-snapshots") || c.IsSet("drop") && c.IsSet("drop-snapshot") {
		return nil, console.UsageError("gc", "give either --drop, --drop-snapshot or limits")
	}
	paths, err := w.paths(c, *c.Generic("drop").(*repeated)...)
	if err != nil {
		return nil, err
	}
	request := &ipc.DropRequest{Paths: paths, DryRun: c.Bool("dry-run")}
	for _, arg := range *c.Generic("drop-snapshot").(*repeated) {
		id, err := strconv.ParseUint(arg, 10, 64)
		if err != nil {
			return nil, console.UsageError("gc", `%q is not a number from "parallax log"`, arg)
		}
		request.Snapshots = append(request.Snapshots, id)
	}
	return w.Drop(c.Context, request)
}

func printCollected(r *ipc.CollectReply, dryRun bool) error {
	pruned, gone, sizes := "Pruned %s; history now begins with %d.\n", "Gone from history for good:", "History took %s, and takes %s.\n"
	if dryRun {
		pruned, gone = "Would prune %s; history would begin with %d.\n", "Would be gone from history for good:"
		sizes = "History takes %s, and would take about %s. Nothing was dropped.\n"
	}
	if r.Pruned > 0 {
		fmt.Printf(pruned, console.Count(r.Pruned, "snapshot", "snapshots"), r.First)
	}
	if len(r.Gone) > 0 {
		fmt.Println(gone)
	}
	printSome(r.Gone, false, func(l *ipc.Gone) string {
		return fmt.Sprintf("%10s  %s (%s, %s)", size(l.Size), path(l.Path), console.Count(l.Files, "file", "files"), l.Reason)
	})
	_, err := fmt.Printf(sizes, size(r.Before), size(r.After))
	return err
}
