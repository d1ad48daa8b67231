package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"parallax/cmd/internal/classifier/layout"
	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/ipc"
)

// The commands with which parallax runs itself. They are not for users.
const (
	daemonName = "__daemon"
	helperName = "__helper"
)

const maxLogSize = 1 << 20

// A startReport is the one line that a starting daemon sends on its standard output. Until
// then it shares its caller's standard error, so its notices reach the user.
type startReport struct {
	Failure *ipc.Error `json:",omitempty"`
}

// forwardedFlags are those of mount that the daemon needs.
func forwardedFlags(c *cli.Context) (flags []string) {
	for _, flag := range mountFlags() {
		if name := flag.Names()[0]; c.Bool(name) {
			flags = append(flags, "--"+name)
		}
	}
	return flags
}

// startDaemon returns once a daemon serves the target, or has failed to.
func startDaemon(target engine.Target, flags ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args := slices.Concat([]string{"parallax", daemonName}, flags, targetFlags(target), []string{target.Dir})
	cmd := &exec.Cmd{Path: self, Args: args, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	// A daemon that held on to a pipe of our caller's would keep the caller waiting.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	cmd.Stderr = os.Stderr
	reports, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start the daemon: %w", err)
	}
	var started startReport
	switch err := json.NewDecoder(reports).Decode(&started); {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("the daemon ended while it was starting: %w", cmd.Wait())
	case err != nil:
		return err
	case started.Failure != nil:
		_ = cmd.Wait() // it has said why
		return started.Failure
	}
	return nil
}

func daemonCommand() *cli.Command {
	return &cli.Command{
		Name: daemonName, Hidden: true, Before: takes(1, 1),
		Flags: append(mountFlags(), &cli.StringFlag{Name: "resume"}, &cli.StringFlag{Name: "folder"}, &cli.StringFlag{Name: "borrower"}),
		Action: func(c *cli.Context) error {
			signal.Ignore(unix.SIGPIPE) // the one who started us may have gone
			started := false
			err := serve(c, engine.Target{Dir: c.Args().First(), Folder: c.String("folder"), Borrower: c.String("borrower")},
				func(logPath string) error {
					started = true
					return errors.Join(logTo(logPath), printJSON(startReport{}))
				},
				func(logPath string) { _ = logTo(logPath) }) // else the log stays where it was
			if err == nil || started {
				return err
			}
			return printJSON(startReport{Failure: ipc.AsError(err)})
		},
	}
}

// logTo makes a file the standard error, so that even a crash is written there.
func logTo(path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogSize {
		_ = os.Rename(path, path+".old") // else it just grows
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		if file, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0); err != nil {
			return err
		}
	}
	defer file.Close()
	return unix.Dup3(int(file.Fd()), unix.Stderr, 0)
}

// serve is the daemon, in whichever process.
func serve(c *cli.Context, target engine.Target, ready func(logPath string) error, relog func(logPath string)) error {
	ctx, stop := signal.NotifyContext(c.Context, unix.SIGINT, unix.SIGTERM, unix.SIGHUP)
	defer stop()
	var classifier string
	if folder, err := classifierDir(); err == nil { // with no home, none is installed
		classifier = filepath.Join(folder, layout.Program)
	}
	securing := meter{quietUntil: time.Now().Add(time.Second)}
	return engine.Serve(ctx, engine.Options{
		Target: target, AllowOther: c.Bool("allow-other"), Adopt: c.Bool("adopt"),
		Lasting: !c.Bool("foreground"), Resume: c.String("resume"), Reviver: reviver(),
		HelperArgs: []string{helperName}, JailArgs: []string{jailName, "--"}, Classifier: classifier, Notice: console.Notice, Relog: relog,
		Securing: securing.secure,
		Ready: func(logPath string) {
			securing.clear()
			if err := ready(logPath); err != nil {
				slog.Warn("mounted, but could not say so", "cause", err)
			}
		},
	})
}

func helperCommand() *cli.Command {
	return &cli.Command{
		Name: helperName, Hidden: true, Before: takes(2, 2),
		Action: func(c *cli.Context) error { return engine.Help(c.Args().Get(0), c.Args().Get(1), os.Stdin) },
	}
}
