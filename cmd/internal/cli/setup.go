package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/cmd/internal/setup"
	"parallax/engine"
	"parallax/internal/printable"
)

func setupCommand() *cli.Command {
	return &cli.Command{
		Name: "setup", Usage: "make your shell follow mounts, and mount again at login", ArgsUsage: "[bash|zsh|fish]...",
		Description: `Shows its changes, asks, and then makes them. It adds one line to the start files of
your shell, or of those that you name, which runs "resume" and "shell-init". With
systemd it also adds a user unit, which runs "resume" at a login without a shell.
Running it again changes nothing, unless parallax has moved.

Examples:
  parallax setup
  parallax setup --yes bash fish
  parallax setup --remove`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask", DisableDefaultText: true},
			boolFlag("remove", "take it all out, for every shell; mounts stay as they are"),
			boolFlag("json", "print JSON; a list is one object a line"),
		},
		Before: func(c *cli.Context) error {
			for _, shell := range c.Args().Slice() {
				if c.Bool("remove") {
					return console.UsageError("setup", "--remove takes no shell")
				} else if !slices.Contains(setup.Shells, shell) {
					return console.UsageError("setup", "unknown shell %q; the shells are: %s", shell, strings.Join(setup.Shells, ", "))
				}
			}
			return nil
		},
		Action: runSetup,
	}
}

func planSetup(c *cli.Context) ([]setup.Change, error) {
	if c.Bool("remove") {
		return setup.PlanRemoval()
	}
	return setup.Plan(c.Args().Slice(), console.Notice)
}

func runSetup(c *cli.Context) error {
	if err := engine.OwnerOnly(); err != nil {
		return err
	}
	changes, err := planSetup(c)
	if err != nil {
		return err
	}
	prose := os.Stdout
	if c.Bool("json") {
		prose = os.Stderr
	}
	showChanges(prose, changes)
	if slices.ContainsFunc(changes, func(change setup.Change) bool { return change.Err == nil }) && !c.Bool("yes") {
		if err := confirmSetup(); err != nil {
			return err
		}
	}
	code := 0
	for _, change := range changes {
		code = cmp.Or(console.Report(applyChange(c, change)), code)
	}
	if !c.Bool("remove") {
		code = cmp.Or(console.Report(engine.KeepOlderMounts(c.Context, console.Notice)), code)
	}
	switch {
	case code != 0:
	case len(changes) == 0:
		fmt.Fprintln(prose, "Nothing to change.")
	case c.Bool("remove"):
		fmt.Fprintln(prose, `Done. Mounts stay until you log out, or run "parallax unmount --all".`)
	default:
		fmt.Fprintln(prose, "Done. New shells follow mounts, and what you mount comes back at login.")
	}
	return console.ExitStatus(code)
}

func showChanges(out io.Writer, changes []setup.Change) {
	for _, change := range changes {
		fmt.Fprintf(out, "%s %s\n", change.Action, path(change.Path))
		for _, line := range change.Removed {
			fmt.Fprintln(out, "  -", printable.String(line))
		}
		for _, line := range change.Added {
			fmt.Fprintln(out, "  +", printable.String(line))
		}
	}
}

func confirmSetup() error {
	if !isTerminal(os.Stdin) {
		return console.UsageError("setup", "nothing was changed: there is no terminal to ask on, and --yes was not given")
	}
	fmt.Fprint(os.Stderr, "Make these changes? [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // the end of the input is a no
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return console.Failed("", "nothing was changed")
	}
	return nil
}

func applyChange(c *cli.Context, change setup.Change) error {
	if err := change.Apply(); err != nil {
		return console.Failed("make that change by hand, or fix this and run the command again", "cannot %s %s: %v", change.Action, change.Path, err)
	} else if !c.Bool("json") {
		return nil
	}
	return printJSON(map[string]any{
		"file": path(change.Path), "action": change.Action,
		"added": append([]string{}, change.Added...), "removed": append([]string{}, change.Removed...),
	})
}
