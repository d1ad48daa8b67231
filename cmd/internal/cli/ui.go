package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/ipc"
)

func uiCommand() *cli.Command {
	return &cli.Command{
		Name: "ui", Usage: "review sessions in a browser, and start the REST API",
		Description: `Has the daemon serve the page and the API on loopback until the unmount, prints a link,
and opens it with $BROWSER or xdg-open. The link works once, within two minutes. With
--json, it opens nothing, and also prints the API's address and a token. URLs of the
page from earlier mounts work again once you have run this.

Examples:
  parallax ui
  parallax ui --json | jq -r .api
  parallax ui --stop`,
		Flags: reportFlags(
			boolFlag("no-open", "only print the link"),
			boolFlag("stop", "stop serving, which voids the token and signs every page out")),
		Before: takes(0, 0),
		Action: inWorkspace(func(c *cli.Context, w workspace) error {
			reply, err := w.Web(c.Context, &ipc.WebRequest{Stop: c.Bool("stop")})
			switch {
			case err != nil || c.Bool("stop"):
				return err
			case c.Bool("json"):
				return printJSON(map[string]string{"url": reply.Link, "api": reply.Address + "/v1", "token": reply.Token})
			}
			if _, err := fmt.Println(reply.Link); err != nil || c.Bool("no-open") {
				return err
			}
			if err := browse(string(reply.Launcher)); err != nil {
				console.Notice(fmt.Sprintf("%v; paste the link into a browser within two minutes", err))
			}
			return nil
		}),
	}
}

// browse shows a file in the user's browser, and does not wait for it.
func browse(file string) error {
	program, _, _ := strings.Cut(os.Getenv("BROWSER"), ":")
	words := strings.Fields(strings.ReplaceAll(program, "%s", ""))
	if len(words) == 0 {
		if os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
			return errors.New("there is no display, and $BROWSER is not set")
		}
		words = []string{"xdg-open"}
	}
	browser := exec.Command(words[0], append(words[1:], file)...)
	// In the workspace, it would keep the mount busy.
	browser.Dir, browser.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	if err := browser.Start(); err != nil {
		return fmt.Errorf("cannot start a browser: %w", err)
	}
	return browser.Process.Release()
}
