package cli

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/agent/hook"
	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/ipc"
)

const howToAnnounce = `start agents with "parallax run", or use "parallax hook install AGENT"`

func hookCommand() *cli.Command {
	return &cli.Command{
		Name: "hook", Usage: "pass an agent's tool calls through Shield", ArgsUsage: "AGENT | install AGENT | uninstall AGENT",
		Description: `AGENT is claude, codex, copilot, cursor, gemini or opencode. "install" adds hooks to
your settings of that agent, or of one that you have described, for use with
"parallax mount"; "parallax run" needs none. They do nothing outside a mounted
workspace. "hook AGENT" is what they run: it reads one event.

Examples:
  parallax hook install claude
  parallax hook uninstall claude`,
		Flags: []cli.Flag{boolFlag("json", "print JSON")},
		Before: func(c *cli.Context) error {
			switch first := c.Args().First(); {
			case first == "install" || first == "uninstall":
				return takes(2, 2)(c)
			case c.NArg() > 0 && !slices.Contains(hook.Agents(), first):
				return console.UsageError("hook", "%q is not install, uninstall or one of %s", first, strings.Join(hook.Agents(), ", "))
			}
			return takes(1, 1)(c)
		},
		Action: func(c *cli.Context) error {
			if c.NArg() == 2 {
				return editHooks(c, c.Args().First(), c.Args().Get(1))
			}
			return answerHook(c, c.Args().First())
		},
	}
}

func answerHook(c *cli.Context, agent string) error {
	if isTerminal(os.Stdin) {
		return console.UsageError("hook", `"hook %s" is for the agent to run; "parallax hook install %[1]s" has it do so`, agent)
	}
	runtime.GOMAXPROCS(1) // its few steps wait for each other, and waking another core costs more than they do
	return hook.Answer(c.Context, agent, os.Stdin, os.Stdout, func(ctx context.Context, dirs []string) (ipc.ShieldClient, error) {
		conn, _, err := dialAsAgent(ctx, agent, dirs) // the process ends with the event
		if conn == nil {
			return nil, err
		}
		return ipc.NewShieldClient(conn), nil
	})
}

func editHooks(c *cli.Context, verb, agent string) error {
	if err := engine.OwnerOnly(); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	edit := hook.Uninstall
	if verb == "install" {
		edit = func(agent string) (string, bool, error) { return hook.Install(agent, self) }
	}
	file, changed, err := edit(agent)
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return printJSON(map[string]any{"agent": agent, "file": path(file), "changed": changed})
	case !changed:
		fmt.Printf("%s needed no change\n", path(file))
		return nil
	}
	fmt.Printf("%sed the hooks in %s\n", verb, path(file))
	if verb == "install" && agent == "codex" {
		console.Notice("Codex skips them until you trust them: start it, and open /hooks")
	} else {
		console.Notice("restart " + agent + " if it is running")
	}
	return nil
}
