package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"parallax/agent/home"
	"parallax/agent/sandbox"
	"parallax/cmd/internal/console"
	"parallax/engine"
)

const (
	runName     = "run"
	confineName = "__confine"
	goCacheName = "__gocache"
	jailName    = "__jail"
)

// sandboxFlags returns the flags that run and chat share, and what they come to.
func sandboxFlags() ([]cli.Flag, func(*cli.Context) (sandbox.Options, error)) {
	var read, write, hosts, env repeated
	flags := []cli.Flag{
		boolFlag("otr", "off the record: the workspace is read-only, and nothing is kept"),
		&cli.StringFlag{Name: "name", Usage: "call the session `NAME`, and not after its agent"},
		&cli.GenericFlag{Name: "read", Value: &read, Usage: "also let it read `PATH`; may be repeated"},
		&cli.GenericFlag{Name: "write", Value: &write, Usage: "also let it write `PATH`, uncaptured, or use that socket; may be repeated"},
		&cli.GenericFlag{Name: "env", Value: &env, Usage: "pass it the variable `NAME`, though that holds a secret; may be repeated"},
		boolFlag("ssh-agent", "let it use your ssh-agent"),
		boolFlag("offline", "refuse all network connections"),
		&cli.GenericFlag{Name: "allow-host", Value: &hosts, Usage: "refuse all connections but to `HOST`; may be repeated"},
		dirFlag(),
	}
	return flags, func(c *cli.Context) (options sandbox.Options, err error) {
		options = sandbox.Options{
			Name: c.String("name"), OTR: c.Bool("otr"), SSHAgent: c.Bool("ssh-agent"), Offline: c.Bool("offline"), AllowHosts: hosts,
			HelperArgs: []string{confineName}, GoCacheArgs: []string{goCacheName}, Notice: console.Notice,
		}
		if os.Getenv("PARALLAX_SOCKET") != "" {
			return options, console.Failed("run the command as it is: it is confined already", "one session cannot start another")
		} else if options.Env, err = passedVariables(c.Command.Name, env); err != nil {
			return options, err
		} else if options.Read, err = existing("--read", read); err != nil {
			return options, err
		}
		options.Write, err = existing("--write", write)
		for _, name := range options.Write {
			if info, err := os.Stat(name); options.OTR && err == nil && info.Mode()&fs.ModeSocket == 0 {
				return options, console.UsageError(c.Command.Name, "--otr leaves no trace, so --write can name only sockets, and not %s", path(name))
			}
		}
		return options, err
	}
}

func runCommand() *cli.Command {
	flags, optionsOf := sandboxFlags()
	return &cli.Command{
		Name: runName, Usage: "run an agent, or any command, in a sandbox", ArgsUsage: "-- COMMAND...",
		Description: `Mounts the workspace if need be, and runs COMMAND as one session. It can write only
to the workspace, its own TMPDIR and a private home, and cannot read your
credentials. At its end, what it left running is stopped, and you are told what it
changed and how to undo that. The exit code is COMMAND's.

Examples:
  parallax run -- claude
  parallax run --branch login -- claude
  parallax run --otr -- claude
  parallax run --offline -- make test
  parallax run --allow-host '*.example.com' --read ~/notes -- bash`,
		Flags:  append(flags, branchFlag()),
		Before: takes(1, unlimited),
		Action: func(c *cli.Context) error {
			options, err := optionsOf(c)
			options.Command, options.Agent = c.Args().Slice(), validText(filepath.Base(c.Args().First()))
			if err != nil {
				return err
			} else if c.IsSet("branch") {
				return runInBranch(c, options)
			}
			return runConfined(c, options)
		},
	}
}

// cleanUpSessions removes what crashed sessions have left.
func cleanUpSessions() {
	if err := sandbox.Sweep(console.Notice); err != nil {
		console.Notice(err.Error())
	}
}

func confineCommand() *cli.Command {
	return &cli.Command{Name: confineName, Hidden: true, Before: takes(0, 0), Action: func(*cli.Context) error { return sandbox.Confine() }}
}

func goCacheCommand() *cli.Command {
	return &cli.Command{Name: goCacheName, Hidden: true, Before: takes(1, 1), Action: func(c *cli.Context) error {
		return home.ServeGoCache(c.Args().First(), os.Stdin, os.Stdout)
	}}
}

func jailCommand() *cli.Command {
	return &cli.Command{Name: jailName, Hidden: true, Before: takes(1, unlimited), Action: func(c *cli.Context) error { return sandbox.Jail(c.Args().Slice()) }}
}

func existing(flag string, paths []string) (resolved []string, err error) {
	for _, given := range paths {
		if _, err := os.Stat(given); err != nil {
			return nil, console.Failed("only what exists can be opened to a session: check the path, or make it first", "%s: %v", flag, err)
		}
		if given, err = engine.Resolve(given); err != nil {
			return nil, err
		}
		resolved = append(resolved, given)
	}
	return resolved, nil
}

func runConfined(c *cli.Context, options sandbox.Options) error {
	place, err := enterWorkspace(c, options.Command[0])
	if err != nil {
		return err
	}
	disconnect, err := confineTo(place, &options)
	if err != nil {
		return err
	}
	defer disconnect()
	return supervise(c, place, options)
}

// supervise runs a session in a mounted workspace, sums it up, and ends as its command has.
func supervise(c *cli.Context, place engine.Place, options sandbox.Options) error {
	client, err := connect(place)
	if err != nil {
		return err
	}
	defer client.Close()
	result, err := sandbox.Run(c.Context, client, options)
	if result == nil {
		return err
	}
	signal.Ignore(unix.SIGPIPE) // a summary that nobody reads must not change the exit code
	var dir string
	if options.Branch != nil {
		dir = options.Branch.Dir
	} else if c.IsSet("C") {
		dir = place.Current().Dir
	}
	console.Summarise(c.Context, client, result, dir)
	if options.Branch != nil {
		console.SummariseBranch(options.Branch, c.IsSet("C"))
	}
	if failure := console.Report(err); result.Code == 0 {
		return console.ExitStatus(failure)
	}
	return endLike(result)
}

func endLike(result *sandbox.Result) error {
	if result.Signal == unix.SIGINT {
		// A shell leaves a loop only if its child died of the signal.
		_ = unix.Kill(os.Getpid(), unix.SIGINT)
		time.Sleep(100 * time.Millisecond)
	}
	return console.ExitStatus(result.Code)
}

// enterWorkspace mounts if need be, and moves this process onto the mount.
func enterWorkspace(c *cli.Context, program string) (engine.Place, error) {
	place, dir, err := findStart(c)
	if err != nil {
		return place, err
	}
	if place.State != engine.Mounted {
		// A mistyped command is no reason to mount. A dead mount cannot be looked into.
		if place.State == engine.Unmounted && os.Chdir(dir) == nil {
			if err := findProgram(program); err != nil {
				return place, err
			}
		}
		if place, err = mountFor(place.Dir); err != nil {
			return place, err
		}
	}
	return place, enter(dir, program)
}

// findStart returns the workspace of a session, which may have yet to be made, and the directory in which it starts.
func findStart(c *cli.Context) (place engine.Place, dir string, err error) {
	cleanUpSessions()
	if dir, err = engine.Resolve(startDir(c)); err != nil {
		return place, "", err
	}
	place, err = engine.Locate(dir)
	if _, none := errors.AsType[*engine.NoWorkspace](err); none {
		place, err = engine.Place{Dir: dir, State: engine.Unmounted}, nil
	}
	if len(place.Dir) > len(dir) {
		dir = place.Dir
	}
	return place, dir, err
}

// enter moves this process to where a program is to start.
func enter(dir, program string) error {
	if err := errors.Join(os.Chdir(dir), os.Setenv("PWD", dir)); err != nil {
		return err
	}
	return findProgram(program)
}

// findProgram fails with the exit codes of a shell.
func findProgram(name string) error {
	const notExecutable, notFound = 126, 127
	_, err := exec.LookPath(name)
	if err == nil || errors.Is(err, exec.ErrDot) {
		return nil
	}
	console.Report(console.Failed("check the name, its permissions and your PATH", "cannot run %s: %v", path(name), errors.Unwrap(err)))
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return console.ExitStatus(notFound)
	}
	return console.ExitStatus(notExecutable)
}

// mountFor leaves mounting to another process, so that the daemon is no child of the supervisor.
func mountFor(dir string) (engine.Place, error) { return mountApart(dir, false) }

// mountApart is mountFor. If quiet, it does not say that it has mounted.
func mountApart(dir string, quiet bool) (engine.Place, error) {
	self, err := os.Executable()
	if err = errors.Join(err, os.Chdir("/")); err != nil {
		return engine.Place{}, err
	}
	said, failure := runQuietly(&exec.Cmd{Path: self, Args: []string{filepath.Base(os.Args[0]), "mount", dir}})
	place, err := engine.Locate(dir)
	mounted := err == nil && place.State == engine.Mounted
	if quiet {
		said = strings.Replace(said, fmt.Sprintf("mounted %s\n", path(dir)), "", 1)
	}
	if failure == nil || !mounted { // else another run has just mounted it
		fmt.Fprint(os.Stderr, strings.Replace(said, noIntentsYet, "", 1))
	}
	if mounted {
		return place, nil
	} else if said != "" && failure != nil {
		return place, console.ExitStatus(1)
	}
	return place, console.Failed(`"parallax mount" says more`, "%s could not be mounted: %v", dir, errors.Join(failure, err))
}

// runQuietly shows the progress of another parallax, and returns what else it says.
func runQuietly(cmd *exec.Cmd) (said string, _ error) {
	output, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return "", err
	}
	said = new(meter).relay(output)
	return said, cmd.Wait()
}
