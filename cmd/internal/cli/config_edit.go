package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/printable"
	"parallax/ipc"
)

// editConfig holds no connection while the editor runs, so that it keeps no other command waiting.
func editConfig(c *cli.Context) error {
	var previous []byte
	var problem error
	err := withConfig(c, c.Bool("user"), func(dir string, client configClient) error {
		reply, err := client.GetConfig(c.Context, &ipc.GetConfigRequest{Policy: c.Bool("policy")})
		previous, problem = reply.GetText(), policyProblem(reply)
		if !c.Bool("policy") {
			problem = engine.CheckSettings(dir, previous)
		}
		return err
	})
	if err != nil {
		return err
	}
	return editDraft(c, previous, problem)
}

// editDraft has the user edit a copy of the text until it is saved, or left as it was.
// In the second case, it returns the problem that the text still has.
func editDraft(c *cli.Context, previous []byte, problem error) error {
	private, err := os.MkdirTemp("", "parallax-config-")
	if err != nil {
		return err
	}
	draft, again := filepath.Join(private, "config.yaml"), "parallax config edit"
	if c.Bool("policy") {
		draft, again = filepath.Join(private, "policy.yaml"), again+" --policy"
	}
	if err := os.WriteFile(draft, previous, 0o600); err != nil {
		return errors.Join(err, os.RemoveAll(private))
	}
	for {
		err := runEditor(draft)
		text, unreadable := os.ReadFile(draft)
		if unreadable != nil || bytes.Equal(text, previous) {
			console.Notice("nothing was changed")
			return cmp.Or(err, unreadable, os.RemoveAll(private), problem)
		}
		if err == nil {
			_, err = saveConfig(c, &ipc.SetConfigRequest{Text: text, Previous: previous})
		}
		if err == nil {
			return os.RemoveAll(private)
		}
		e := ipc.AsError(err)
		if e.Code == codes.InvalidArgument {
			e.Message = draft + ": " + e.Message
			if wantsToEditAgain(e.Message) {
				continue
			}
		}
		e.Hint = fmt.Sprintf("your edit is kept in %s; take what you need from it into a new %q", draft, again)
		return e
	}
}

func runEditor(file string) error {
	// As with git, the setting may have arguments, and Ctrl-C is the editor's to answer.
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	command := exec.Command("/bin/sh", "-c", "trap : INT QUIT; "+editor+` "$@"`, "sh", file)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGINT, unix.SIGQUIT)
	defer signal.Stop(signals)
	if err := command.Run(); err != nil {
		return console.Failed("VISUAL or EDITOR names the editor", "the editor %q failed: %v", editor, err)
	}
	return nil
}

func wantsToEditAgain(problem string) bool {
	if !isTerminal(os.Stdin, os.Stderr) {
		return false
	}
	fmt.Fprintf(os.Stderr, "%s\nEdit it again? [Y/n] ", printable.String(problem))
	answer, err := bufio.NewReader(os.Stdin).ReadString('\n')
	return err == nil && !strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "n")
}
