// Package cli owns the command line: its parsing, its output and its exit codes.
package cli

import (
	"context"
	"os"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/ipc"
)

// Main runs the program, and returns its exit code.
func Main() int { return console.Report(runArguments(context.Background(), os.Args[1:])) }

func runArguments(ctx context.Context, given []string) error {
	app := newApp()
	args, err := flagsFirst(app, given)
	if err != nil {
		return err
	}
	return app.RunContext(ctx, append([]string{app.Name}, args...))
}

func newApp() *cli.App {
	app := &cli.App{
		Name:      "parallax",
		Usage:     "capture every change to a project, and take any of them back",
		UsageText: "parallax [-C DIR] COMMAND [ARGUMENTS]",
		Description: `Examples:
  parallax mount ./project    protect a project
  parallax log                see what has changed it
  parallax undo               take back the latest command's changes
  parallax rollback 7         go back to just before snapshot 7

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 conflict.`,
		Version: engine.Version(),
		Flags:   []cli.Flag{dirFlag()},
		Commands: []*cli.Command{
			mountCommand(), unmountCommand(), statusCommand(), doctorCommand(), configCommand(),
			snapshotCommand(), logCommand(), showCommand(), diffCommand(), catCommand(), rollbackCommand(), undoCommand(),
			gcCommand(), forgetCommand(), checkStoreCommand(), auditCommand(), shieldCommand(),
			approvalsCommand(), approveCommand(), denyCommand(), runCommand(), chatCommand(),
			hookCommand(), mcpCommand(), uiCommand(), classifierCommand(),
			shellInitCommand(), completionCommand(),
			helpCommand(), daemonCommand(), helperCommand(), confineCommand(), jailCommand(), loopCommand(), workerCommand(), completeCommand(),
		},
		HideHelpCommand: true,
		ExitErrHandler:  func(*cli.Context, error) {},
		OnUsageError:    func(_ *cli.Context, err error, _ bool) error { return console.UsageError("", "%v", err) },
	}
	for _, command := range app.Commands {
		command.HideHelpCommand = true
		command.OnUsageError = func(_ *cli.Context, err error, _ bool) error { return console.UsageError(command.Name, "%v", err) }
	}
	return app
}

func helpCommand() *cli.Command {
	return &cli.Command{
		Name: "help", Usage: "explain a command", ArgsUsage: "[COMMAND]",
		Before: takes(0, 1),
		Action: func(c *cli.Context) error {
			if !c.Args().Present() {
				return cli.ShowAppHelp(c)
			} else if c.App.Command(c.Args().First()) == nil {
				return unknownCommand(c.App, c.Args().First())
			}
			return cli.ShowCommandHelp(c.Lineage()[1], c.Args().First())
		},
	}
}

func dirFlag() cli.Flag {
	return &cli.StringFlag{Name: "C", Usage: "work on the workspace at or above `DIR`"}
}

func boolFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// reportFlags are those of a command that reports on a workspace, after its own.
func reportFlags(own ...cli.Flag) []cli.Flag {
	return append(own, boolFlag("json", "print JSON; a list is one object a line"), dirFlag())
}

// startDir is where the search for the workspace starts.
func startDir(c *cli.Context) string {
	if c.IsSet("C") {
		return c.String("C")
	}
	return "."
}

// withEngine runs work with a connection to the engine of a workspace.
func withEngine(place engine.Place, work func(ipc.EngineClient) error) error {
	client, err := engine.Connect(place, console.Notice)
	if err != nil {
		return err
	}
	if err := work(client); err != nil {
		_ = client.Close() // the first failure is the one to explain
		return err
	}
	return client.Close()
}

// inWorkspace makes an action of work on the workspace that the command line leads to.
func inWorkspace(work func(*cli.Context, engine.Place, ipc.EngineClient) error) cli.ActionFunc {
	return located(func(c *cli.Context, place engine.Place) error {
		return withEngine(place, func(client ipc.EngineClient) error { return work(c, place, client) })
	})
}

// located starts again if the workspace is mounted just after it was found unmounted.
func located(work func(*cli.Context, engine.Place) error) cli.ActionFunc {
	return func(c *cli.Context) (err error) {
		for range 2 {
			var place engine.Place
			place, err = engine.Locate(startDir(c))
			if err == nil {
				err = work(c, place)
			}
			if !engine.Overtaken(err) {
				break
			}
		}
		return err
	}
}
