package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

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
		Action: inWorkspace(func(c *cli.Context, w workspace) error {
			paths, err := w.paths(c, c.Args().First())
			if err != nil {
				return err
			}
			reply, err := w.Forget(c.Context, &ipc.ForgetRequest{Path: paths[0]})
			if err != nil {
				return err
			}
			forgotten := apijson.Forgotten{Path: path(paths[0]), Erased: reply.Erased}
			return report(c, forgotten, "Forgot %s: %s erased.", forgotten.Path, console.Count(reply.Erased, "pre-image", "pre-images"))
		}),
	}
}

func checkStoreCommand() *cli.Command {
	return &cli.Command{
		Name: "check", Usage: "verify the store, and rebuild its index",
		Description: `Checks the journal, the pre-images, the index and the audit chain against each other.
It does the same for each branch, and exits 1 if it finds a fault.

Example:
  parallax check`,
		Flags:  reportFlags(),
		Before: takes(0, 0),
		Action: inWorkspace(func(c *cli.Context, w workspace) error { return examineWithBranches(c, w, checkStore) }),
	}
}

func checkStore(c *cli.Context, w workspace) (finding, error) {
	r, err := w.Check(c.Context, &ipc.CheckRequest{})
	if err != nil {
		return finding{}, err
	}
	found := finding{value: apijson.CheckOf(r), print: func() { printCheck(r) }}
	if n := int64(len(r.Faults)); n > 0 {
		found.verdict = console.Failed("the project itself is not affected; a rollback names what it cannot restore", "the store has %s", console.Count(n, "fault", "faults"))
	}
	return found, nil
}

func printCheck(r *ipc.CheckReply) {
	printSome(r.Mended, false, func(what string) string { return "mended    " + printable.String(what) })
	printSome(r.Faults, false, func(what string) string { return "FAULT     " + printable.String(what) })
	if len(r.Faults) == 0 {
		fmt.Printf("The store is sound: %s, %s.\n", console.Count(r.Snapshots, "snapshot", "snapshots"), console.Count(r.PreImages, "pre-image", "pre-images"))
	}
}
