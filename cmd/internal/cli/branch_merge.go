package cli

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func branchDiffCommand() *cli.Command {
	return &cli.Command{
		Name: "branch diff", Usage: "print what a branch has changed, as a patch", ArgsUsage: "NAME [PATH...]",
		Description: `Compares the branch with the project as it was when the branch was made. Dependencies,
build output and git get a line each. A PATH is a pathspec, as for "parallax diff".

Examples:
  parallax branch diff upgrade --stat
  parallax branch diff upgrade src '*.go'`,
		Flags:  reportFlags(diffFlags()...),
		Before: takes(1, unlimited),
		Action: paged(inProject, func(c *cli.Context, w workspace, out *screen) error {
			name, pathspecs, err := readBranchPaths(c, w)
			if err != nil {
				return err
			}
			return printDiff(c, w, out, &ipc.DiffRequest{Branch: name, Pathspecs: pathspecs})
		}),
	}
}

func branchMergeCommand() *cli.Command {
	return &cli.Command{
		Name: "branch merge", Usage: "bring a branch's changes into the project", ArgsUsage: "NAME [PATH...]",
		Description: `Keeps what the project has changed meanwhile, also in other lines of the same text file.
If the two clash, it lists the conflicts, changes nothing and exits 3. A merge is one
snapshot, which "parallax undo" takes back. The branch lives on. With PATH or -p, git
is left alone.

Examples:
  parallax branch merge upgrade --dry-run
  parallax branch merge upgrade
  parallax branch merge upgrade src/db
  parallax branch merge upgrade -p`,
		Flags: reportFlags(patchFlag("ask about each hunk, and change nothing until the end"),
			boolFlag("merge", "write conflict markers where both have changed the same lines, and exit 3"),
			boolFlag("files-only", "bring no commits, and leave git alone"), dryRunFlag(),
			boolFlag("force", "let the branch win each conflict, and override locks; this too can be undone"), colourFlag()),
		Before: takes(1, unlimited),
		Action: inProject(merge),
	}
}

// readBranchPaths refuses an empty list after --, which an unset variable leaves, and which would stand for all.
func readBranchPaths(c *cli.Context, w workspace) (name string, pathspecs [][]byte, err error) {
	args := c.Args().Slice()
	if i := slices.Index(args, "--"); i == len(args)-1 {
		return "", nil, console.UsageError(c.Command.Name, "no path comes after --; leave that out for all paths")
	} else if i >= 0 {
		args = slices.Delete(args, i, i+1)
	}
	if name, err = branchName(c, args[0]); err != nil {
		return "", nil, err
	}
	for _, arg := range args[1:] {
		spec, err := w.pathspec(c, arg)
		if err != nil {
			return "", nil, err
		}
		pathspecs = append(pathspecs, []byte(spec))
	}
	return name, pathspecs, nil
}

func merge(c *cli.Context, w workspace) (err error) {
	request := &ipc.MergeRequest{DryRun: c.Bool("dry-run"), Force: c.Bool("force"), Markers: c.Bool("merge"), FilesOnly: c.Bool("files-only")}
	if request.Name, request.Pathspecs, err = readBranchPaths(c, w); err != nil {
		return err
	}
	if c.Bool("patch") {
		request.Pathspecs, request.Hunks, err = askAbout(c, w, &ipc.DiffRequest{Branch: request.Name, Pathspecs: request.Pathspecs}, mergeWording)
		if err != nil {
			return err
		} else if len(request.Pathspecs)+len(request.Hunks) == 0 { // which would stand for all
			return report(c, apijson.MergeOutcome(request, &ipc.Outcome{}), "Nothing was chosen, and nothing was changed.")
		}
	}
	o, err := awaitOutcome(w.Merge(c.Context, request))
	if o == nil {
		return err
	}
	return mergeWording.reportOutcome(c, apijson.MergeOutcome(request, o), err, concludeMerge(o, request, w.projectFlag))
}

// concludeMerge offers to drop the branch only if all of it has arrived.
func concludeMerge(o *ipc.Outcome, request *ipc.MergeRequest, projectFlag string) string {
	what, drop := "branch "+request.Name, ""
	if len(request.Pathspecs)+len(request.Hunks) > 0 {
		what = "part of " + what
	} else if !request.FilesOnly && len(o.Marked) == 0 {
		drop = "\nTo drop the branch: parallax branch drop " + request.Name
	}
	takeBack := fmt.Sprintf("\nTo take this back: parallax %sundo %d", projectFlag, o.Id)
	switch summary := mergeWording.summarize(o); {
	case request.DryRun:
		return fmt.Sprintf("Merging %s would leave: %s. Nothing was changed.", what, summary)
	case len(o.Problems) > 0 && o.Id == 0:
		return fmt.Sprintf("Nothing was changed: %s cannot be merged.", what)
	case len(o.Problems) > 0:
		return fmt.Sprintf("Merged %s only in part: %s.%s", what, summary, takeBack)
	case o.Id == 0:
		return fmt.Sprintf("Nothing to do: %s has nothing more to bring.%s", what, drop)
	default:
		return fmt.Sprintf("Merged %s: %s.%s%s", what, summary, takeBack, drop)
	}
}
