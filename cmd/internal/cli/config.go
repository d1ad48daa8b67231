package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/urfave/cli/v2"
	"google.golang.org/grpc"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func configCommand() *cli.Command {
	return &cli.Command{
		Name: "config", Usage: "show or change the settings, or Shield's policy", ArgsUsage: "show | set KEY VALUE | edit",
		Description: `A workspace's settings override yours, in ~/.config/parallax/config.yaml, and yours
override the defaults. A change takes effect at once, and is audited. "show" lists
the keys; "edit" explains them, in $VISUAL or $EDITOR. A limit of 0 is no limit.

With --policy, "show" and "edit" work on Shield's policy. The workspace's rules and
yours apply together, and its preset overrides yours.

Examples:
  parallax config show
  parallax config set chronicle.max_size 5GB
  parallax config set chronicle.min_age 12h --user
  parallax config set chronicle.regenerable 'node_modules,build,*.egg-info'
  parallax config edit
  parallax config edit --policy`,
		Flags: reportFlags(boolFlag("user", "work on your settings for all workspaces"), boolFlag("policy", "work on Shield's policy")),
		Before: func(c *cli.Context) error {
			switch verb := c.Args().First(); {
			case verb == "set" && c.Bool("policy"):
				return console.UsageError("config", "a policy has no keys to set; use \"edit\"")
			case verb == "set" && c.NArg() > 1 && c.Args().Get(1) == "":
				return console.UsageError("config", "the key is empty")
			case verb == "set":
				return takes(3, 3)(c)
			case verb == "show" || verb == "edit" || c.NArg() == 0:
				return takes(1, 1)(c)
			default:
				return console.UsageError("config", "%q is not show, set or edit", verb)
			}
		},
		Action: func(c *cli.Context) error {
			switch c.Args().First() {
			case "set":
				return setConfig(c)
			case "edit":
				return editConfig(c)
			}
			return showConfig(c)
		},
	}
}

// A configClient is an engine, or the user's file on its own.
type configClient interface {
	GetConfig(context.Context, *ipc.GetConfigRequest, ...grpc.CallOption) (*ipc.Config, error)
	SetConfig(context.Context, *ipc.SetConfigRequest, ...grpc.CallOption) (*ipc.Config, error)
}

// withConfig runs work on the workspace's settings, or with no dir on the user's.
func withConfig(c *cli.Context, user bool, work func(dir string, client configClient) error) error {
	if err := engine.OwnerOnly(); err != nil {
		return err
	} else if user {
		return work("", engine.UserSettings{})
	}
	return located(func(_ *cli.Context, place engine.Place) error {
		project, err := place.Project() // a branch has its settings
		if err != nil {
			return err
		}
		return connected(project, func(w workspace) error { return work(project.Dir, w) })
	})(c)
}

// showConfig shows the user's own settings or policy where there is no workspace.
func showConfig(c *cli.Context) error {
	show := func(dir string, client configClient) error {
		if c.Bool("policy") {
			return showPolicy(c, dir, client)
		}
		return showSettings(c, dir, client)
	}
	err := withConfig(c, c.Bool("user"), show)
	if _, outside := errors.AsType[*engine.NoWorkspace](err); outside {
		return withConfig(c, true, show)
	}
	return err
}

func showSettings(c *cli.Context, dir string, client configClient) error {
	reply, err := client.GetConfig(c.Context, &ipc.GetConfigRequest{})
	if err != nil {
		return err
	}
	problems := []error{engine.CheckSettings(dir, reply.Text)}
	if dir != "" {
		users, err := client.GetConfig(c.Context, &ipc.GetConfigRequest{User: true})
		problems = append(problems, cmp.Or(err, engine.CheckSettings("", users.GetText())))
	}
	for _, problem := range problems {
		if problem != nil && len(reply.Settings) == 0 {
			return problem
		} else if problem != nil {
			console.Notice(ipc.AsError(problem).Message + "; what that file said before stays in force")
		}
	}
	return printSettings(c, reply.Settings)
}

// showPolicy prints the files as they are, and then fails if they are not valid.
func showPolicy(c *cli.Context, dir string, client configClient) (problem error) {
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
		text := string(reply.Text)
		err = report(c, map[string]string{"origin": origin, "text": text}, "--- # %s\n%s", origin, printable.Text(strings.TrimRight(text, "\r\n")))
		if err != nil {
			return err
		}
	}
	return problem
}

func policyProblem(reply *ipc.Config) error {
	if reply.GetProblem() == "" {
		return nil
	}
	return console.Failed(`"parallax config edit --policy" mends the workspace's file, and with --user yours`, "%s", reply.Problem)
}

func printSettings(c *cli.Context, settings []*ipc.Setting) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, s := range settings {
		if !c.Bool("json") {
			// The value goes last, as a list can be long.
			fmt.Fprintf(table, "%s\t%s\t%s\n", s.Key, s.Origin, printable.String(cmp.Or(s.Value, "[]")))
		} else if err := printJSON(apijson.SettingOf(s)); err != nil {
			return err
		}
	}
	return table.Flush()
}

func setConfig(c *cli.Context) error {
	key, value := c.Args().Get(1), c.Args().Get(2)
	if !utf8.ValidString(key + value) {
		return console.UsageError("config", "the key and the value must be UTF-8")
	}
	settings, err := saveConfig(c, &ipc.SetConfigRequest{Key: key, Value: value})
	if err != nil {
		return err
	}
	settings = slices.DeleteFunc(settings, func(s *ipc.Setting) bool { return !strings.EqualFold(s.Key, strings.ReplaceAll(key, "-", "_")) })
	if c.Bool("user") && len(settings) > 0 && settings[0].Origin == "workspace" {
		console.Notice("this workspace has a value of its own, which overrides yours")
	}
	return printSettings(c, settings)
}

// saveConfig returns the settings that are in force afterwards.
func saveConfig(c *cli.Context, request *ipc.SetConfigRequest) (settings []*ipc.Setting, err error) {
	request.User, request.Policy = c.Bool("user"), c.Bool("policy")
	err = withConfig(c, request.User, func(_ string, client configClient) error {
		reply, err := client.SetConfig(c.Context, request)
		settings = reply.GetSettings()
		if reply.GetProblem() != "" {
			console.Notice("the change is saved, but " + reply.Problem)
		}
		return err
	})
	if _, outside := errors.AsType[*engine.NoWorkspace](err); outside {
		return nil, console.Failed("--user changes your settings for all workspaces", "%v", err)
	} else if err != nil || !request.User {
		return settings, err
	}
	// Asking has this workspace's daemon reload now. If there is none, nothing is lost.
	_ = withConfig(c, false, func(_ string, client configClient) error {
		reply, err := client.GetConfig(c.Context, &ipc.GetConfigRequest{})
		if err == nil {
			settings = reply.Settings
		}
		return err
	})
	return settings, nil
}
