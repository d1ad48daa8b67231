package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"parallax/cmd/internal/console"
)

func noPagerFlag() cli.Flag { return boolFlag("no-pager", "do not send the output through a pager") }

// paged is inWorkspace, for a command whose output may be long. It lets go of the workspace before it waits for the reader.
func paged(in func(func(*cli.Context, workspace) error) cli.ActionFunc, work func(*cli.Context, workspace, *screen) error) cli.ActionFunc {
	show := func(c *cli.Context, out *screen) error {
		return in(func(c *cli.Context, w workspace) error {
			err := work(c, w, out)
			return cmp.Or(err, out.Flush())
		})(c)
	}
	return func(c *cli.Context) error {
		command := pagerCommand()
		if command == "" || c.Bool("no-pager") || c.Bool("json") || !isTerminal(os.Stdout) {
			return show(c, newScreen(c, os.Stdout, os.Stdout))
		}
		// Ctrl-C is a key of the pager, which must not be left on the terminal without its parent.
		interruptible, stop := signal.NotifyContext(c.Context, unix.SIGINT, unix.SIGQUIT)
		defer stop()
		c.Context = interruptible
		p := &pager{command: command}
		out := newScreen(c, p, os.Stdout)
		out.takesNotices = isTerminal(os.Stderr)
		err := show(c, out)
		interrupted := interruptible.Err() != nil
		switch {
		case !p.wait():
			return show(c, newScreen(c, os.Stdout, os.Stdout))
		case errors.Is(err, unix.EPIPE): // the reader has seen enough
			return nil
		case err != nil && interrupted:
			return console.ExitStatus(128 + int(unix.SIGINT))
		}
		return err
	}
}

// pagerCommand returns a command for the shell, or "" for no pager.
func pagerCommand() string {
	for _, variable := range []string{"PARALLAX_PAGER", "PAGER"} {
		if command, set := os.LookupEnv(variable); set {
			return strings.TrimSpace(command)
		}
	}
	if _, err := exec.LookPath("less"); err != nil || os.Getenv("TERM") == "dumb" {
		return ""
	}
	return "less"
}

// A pager starts with the first write, so that a mere error does not open it.
type pager struct {
	command string
	process *exec.Cmd
	input   io.WriteCloser
	failure error // to start
}

func (p *pager) Write(data []byte) (int, error) {
	if p.process == nil {
		p.failure = p.start()
	}
	if p.failure != nil {
		return 0, p.failure
	}
	return p.input.Write(data)
}

func (p *pager) start() (err error) {
	p.process = exec.Command("sh", "-c", p.command)
	p.process.Stdout, p.process.Stderr = os.Stdout, os.Stderr
	p.process.Env = append([]string{"LESS=FRX", "LV=-c"}, os.Environ()...) // the last of two counts
	p.input, err = p.process.StdinPipe()
	if err != nil {
		return err
	}
	return p.process.Start()
}

// wait returns once the reader has left, and is false if the pager could not be run.
func (p *pager) wait() (ran bool) {
	const notExecutable, notFound = 126, 127
	if p.process == nil || p.failure != nil {
		return p.failure == nil
	}
	_, _ = p.input.Close(), p.process.Wait() // how it ends is the reader's business
	code := p.process.ProcessState.ExitCode()
	return code != notExecutable && code != notFound
}
