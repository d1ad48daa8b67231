// Package cli owns the command line: its commands, their flags and their output. Their
// JSON is that of apijson, and console.Report turns their errors into exit codes.
package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"parallax/agent/sandbox"
	"parallax/agent/signing"
	"parallax/cmd/internal/console"
	"parallax/engine"
)

// Main runs the program, and returns its exit code.
func Main() int {
	switch filepath.Base(os.Args[0]) { // these get arguments that are not ours
	case signing.Name:
		return signing.StandIn(os.Args[1:])
	case sandbox.GitWrapper:
		return sandbox.WrapGit(os.Args[1:])
	}
	return console.Report(runArguments(context.Background(), os.Args[1:]))
}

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
			mountCommand(), unmountCommand(), statusCommand(), listCommand(), homesCommand(), setupCommand(), resumeCommand(), doctorCommand(), configCommand(),
			snapshotCommand(), sessionsCommand(), logCommand(), showCommand(), diffCommand(), catCommand(), rollbackCommand(), undoCommand(),
			branchCommand(), branchNewCommand(), branchListCommand(), branchPathCommand(), branchDiffCommand(), branchMergeCommand(), branchDropCommand(), branchRestoreCommand(),
			gcCommand(), forgetCommand(), checkStoreCommand(), auditCommand(), shieldCommand(),
			approvalsCommand(), approveCommand(), denyCommand(), runCommand(), chatCommand(),
			hookCommand(), mcpCommand(), uiCommand(), classifierCommand(),
			shellInitCommand(), completionCommand(),
			helpCommand(), daemonCommand(), reviveCommand(), helperCommand(), confineCommand(), coverCommand(), superviseCommand(), jailCommand(), goCacheCommand(), loopCommand(), workerCommand(), completeCommand(),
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
		Action: func(c *cli.Context) error {
			if !c.Args().Present() {
				return cli.ShowAppHelp(c)
			}
			command, words := commandAt(c.App, c.Args().Slice())
			if err := takes(1, words)(c); err != nil {
				return err
			} else if command == nil {
				return unknownCommand(c.App, c.Args().First())
			}
			return cli.ShowCommandHelp(c.Lineage()[1], command.Name)
		},
	}
}
