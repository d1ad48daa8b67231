package cli

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"parallax/engine"
	"parallax/ipc"
)

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func gcCommand() *cli.Command {
	return &cli.Command{
		Name: "gc", Usage: "make the store smaller",
		Description: `Applies the limits on history now, and compresses what is kept. Snapshots younger
than chronicle.min_age stay, unless --force is given. What is dropped cannot be
brought back.

Examples:
  parallax gc
  parallax gc --force --max-size 500MB`,
		Flags: reportFlags(
			boolFlag("force", "meet the limits even if that drops recent snapshots"),
			&cli.StringFlag{Name: "max-size", Usage: "use `SIZE` for chronicle.max_size, this once"},
			&cli.UintFlag{Name: "max-snapshots", Usage: "use `N` for chronicle.max_snapshots, this once", DefaultText: "as set"}),
		Before: takes(0, 0),
		Action: inWorkspace(gc),
	}
}

func gc(c *cli.Context, _ engine.Place, client ipc.EngineClient) error {
	request := &ipc.CollectRequest{Force: c.Bool("force")}
	if c.IsSet("max-size") {
		limit, err := humanize.ParseBytes(c.String("max-size"))
		if err != nil || limit >= 1<<62 {
			return usageError("gc", "%q is not a size, such as 500MB or 2GiB", c.String("max-size"))
		}
		request.MaxSize = new(int64(limit))
	}
	if c.IsSet("max-snapshots") {
		request.MaxSnapshots = new(int64(min(c.Uint("max-snapshots"), 1<<62)))
	}
	r, err := client.Collect(c.Context, request)
	if err != nil {
		return err
	}
	if r.OverLimit && !request.Force {
		notice(`history is still over its limits, as the rest is younger than chronicle.min_age; "parallax gc --force" drops that too`)
	}
	if c.Bool("json") {
		return printJSON(struct {
			Pruned    int64  `json:"pruned"`
			First     uint64 `json:"first"`
			Evicted   int64  `json:"evicted"`
			Packed    int64  `json:"packed"`
			Before    int64  `json:"before"`
			After     int64  `json:"after"`
			OverLimit bool   `json:"over_limit"`
		}{r.Pruned, r.First, r.Evicted, r.Packed, r.Before, r.After, r.OverLimit})
	}
	if r.Pruned > 0 {
		fmt.Printf("Pruned %s; history now begins with %d.\n", count(r.Pruned, "snapshot", "snapshots"), r.First)
	}
	if r.Evicted > 0 {
		fmt.Printf("Dropped %s under regenerable folders.\n", count(r.Evicted, "pre-image", "pre-images"))
	}
	_, err = fmt.Printf("History took %s, and takes %s.\n", size(r.Before), size(r.After))
	return err
}

func forgetCommand() *cli.Command {
	return &cli.Command{
		Name: "forget", Usage: "erase a file's contents from all history", ArgsUsage: "PATH",
		Description: `Erases every old version of a file, or of all that a folder has held, also under
other names. This cannot be taken back. The file itself stays, and a rollback to
before now leaves it alone. Names and command lines stay in history.

Example:
  parallax forget .env`,
		Flags:  reportFlags(),
		Before: takes(1, 1),
		Action: inWorkspace(func(c *cli.Context, place engine.Place, client ipc.EngineClient) error {
			paths, err := workspacePaths(c, place, c.Args().First())
			if err != nil {
				return err
			}
			reply, err := client.Forget(c.Context, &ipc.ForgetRequest{Path: paths[0]})
			if err != nil {
				return err
			} else if c.Bool("json") {
				return printJSON(struct {
					Path   path  `json:"path"`
					Erased int64 `json:"erased"`
				}{path(paths[0]), reply.Erased})
			}
			_, err = fmt.Printf("Forgot %s: %s erased.\n", path(paths[0]), count(reply.Erased, "pre-image", "pre-images"))
			return err
		}),
	}
}

func checkStoreCommand() *cli.Command {
	return &cli.Command{
		Name: "check", Usage: "verify the store, and rebuild its index",
		Description: `Holds the journal, the pre-images, the index and the audit chain against each other.
Exits 1 if it finds a fault.

Example:
  parallax check`,
		Flags:  reportFlags(),
		Before: takes(0, 0),
		Action: inWorkspace(checkStore),
	}
}

func checkStore(c *cli.Context, _ engine.Place, client ipc.EngineClient) error {
	r, err := client.Check(c.Context, &ipc.CheckRequest{})
	if err != nil {
		return err
	}
	if c.Bool("json") {
		err = printJSON(struct {
			OK        bool     `json:"ok"`
			Snapshots int64    `json:"snapshots"`
			PreImages int64    `json:"pre_images"`
			Faults    []string `json:"faults"`
			Mended    []string `json:"mended"`
		}{len(r.Faults) == 0, r.Snapshots, r.PreImages, append([]string{}, r.Faults...), append([]string{}, r.Mended...)})
	} else {
		printSome(r.Mended, false, func(what string) string { return "mended    " + printable(what) })
		printSome(r.Faults, false, func(what string) string { return "FAULT     " + printable(what) })
		if len(r.Faults) == 0 {
			fmt.Printf("The store is sound: %s, %s.\n", count(r.Snapshots, "snapshot", "snapshots"), count(r.PreImages, "pre-image", "pre-images"))
		}
	}
	if n := int64(len(r.Faults)); err == nil && n > 0 {
		return failed("the project itself is not affected; a rollback names what it cannot restore", "the store has %s", count(n, "fault", "faults"))
	}
	return err
}
