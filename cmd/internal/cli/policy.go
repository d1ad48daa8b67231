package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/printable"
	"parallax/ipc"
)

func policyProblem(reply *ipc.Config) error {
	if reply.GetProblem() == "" {
		return nil
	}
	return console.Failed(`"parallax config edit --policy" mends the workspace's file, and with --user yours`, "%s", reply.Problem)
}

// showPolicy prints the files as they are, and then fails if they are not valid.
func showPolicy(c *cli.Context) error {
	show := func(dir string, client configClient) (problem error) {
		origins := []string{"user", "workspace"}
		if dir == "" {
			origins = origins[:1]
		}
		for _, origin := range origins {
			reply, err := client.GetConfig(c.Context, &ipc.GetConfigRequest{User: origin == "user", Policy: true})
			if err != nil {
				return err
			}
			problem = policyProblem(reply)
			if !c.Bool("json") {
				fmt.Printf("--- # %s\n%s\n", origin, printable.Text(strings.TrimRight(string(reply.Text), "\r\n")))
			} else if err := printJSON(map[string]string{"origin": origin, "text": string(reply.Text)}); err != nil {
				return err
			}
		}
		return problem
	}
	err := withConfig(c, c.Bool("user"), show)
	if _, outside := errors.AsType[*engine.NoWorkspace](err); outside {
		return withConfig(c, true, show)
	}
	return err
}
