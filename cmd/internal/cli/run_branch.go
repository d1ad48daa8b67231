package cli

import (
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/agent/sandbox"
	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/fspath"
	"parallax/internal/gitrepo"
	"parallax/ipc"
)

const (
	coverName     = "__cover"
	superviseName = "__supervise"
)

func branchFlag() cli.Flag {
	return &cli.StringFlag{Name: "branch", Usage: "run it in the branch `NAME`, a private copy of the project, which is made if need be"}
}

// A branchRun is all that is decided before it is known at which path a session will see its branch.
type branchRun struct {
	Options sandbox.Options
	Start   string // where the command starts, as a path from the top
}

func runInBranch(c *cli.Context, options sandbox.Options) error {
	place, start, err := prepareBranch(c, &options)
	if err != nil {
		return err
	}
	run := branchRun{options, start}
	// From in here, this process keeps the branch from being unmounted, which one in another namespace would not.
	if err := os.Chdir(filepath.Join(place.Dir, start)); err != nil {
		return console.Failed("start in a folder that it has", "branch %s: %v", options.Branch.Name, err)
	}
	why := "sandbox.namespaces is off"
	if allowed, err := allowsNamespaces(c, place); err != nil {
		return err
	} else if allowed {
		result, err := sandbox.RunCovered(run.arguments(c, coverName))
		if err == nil {
			return endLike(result)
		} else if !errors.Is(err, sandbox.ErrNoNamespace) {
			return err
		}
		why = err.Error()
	}
	console.Notice(fmt.Sprintf("the session sees branch %s at %s, and not at the project's path: %s", options.Branch.Name, path(place.Dir), why))
	return run.atOwnPath(c, place)
}

// prepareBranch mounts the project and its branch, and says in options what the session may write there.
func prepareBranch(c *cli.Context, options *sandbox.Options) (place engine.Place, start string, err error) {
	from, dir, err := findStart(c)
	if err != nil {
		return place, "", err
	}
	project, err := from.Project() // it may start in another branch
	if err != nil {
		return place, "", err
	}
	dir = project.Dir + strings.TrimPrefix(dir, from.Dir)
	// A mistyped command is no reason for a branch. One that the project could hold is looked for there.
	if program := options.Command[0]; !strings.Contains(program, "/") && !strings.Contains(os.Getenv("PATH"), project.Dir) {
		if err := findProgram(program); err != nil {
			return place, "", err
		}
	}
	found := project
	if project, err = mountProject(found); err != nil {
		return place, "", err
	} else if found.Branch() != "" {
		dir = project.Dir + strings.TrimPrefix(dir, found.Dir)
	}
	branch, place, err := mountBranch(c, project, c.String("branch"), !options.OTR)
	if err != nil {
		return place, "", err
	} else if branch.Made {
		console.Notice("made branch " + branch.Name)
	}
	options.Branch = &sandbox.Branch{Name: branch.Name, Dir: place.Dir, Project: project.Dir}
	options.Folder, err = sessionFolder(project, dir, options.OTR)
	return place, "." + strings.TrimPrefix(dir, project.Dir), err
}

func allowsNamespaces(c *cli.Context, place engine.Place) (allowed bool, _ error) {
	client, err := engine.Connect(place, console.Notice)
	if err != nil {
		return false, err
	}
	defer client.Close()
	config, err := client.GetConfig(c.Context, &ipc.GetConfigRequest{})
	return !slices.ContainsFunc(config.GetSettings(), func(s *ipc.Setting) bool { return s.Key == "sandbox.namespaces" && s.Value == "off" }), err
}

// atOwnPath has what names the main tree lead to the branch, such as the PATH of an active virtualenv.
func (r branchRun) atOwnPath(c *cli.Context, place engine.Place) error {
	branch := r.Options.Branch
	if own, found := gitrepo.Find(filepath.Join(place.Dir, r.Start)); found && fspath.Within(own.Top, place.Dir) && !fspath.Within(own.Common, place.Dir) {
		return console.Failed("start outside that checkout", "in branch %s, the checkout %s still names the git directory %s, which is not the branch's", branch.Name, path(own.Top), path(own.Dir))
	}
	for _, setting := range os.Environ() {
		if name, value, _ := strings.Cut(setting, "="); branch.Redirect(value) != value {
			if err := os.Setenv(name, branch.Redirect(value)); err != nil {
				return err
			}
		}
	}
	r.Options.Command[0] = branch.Redirect(r.Options.Command[0])
	return r.at(c, place.Dir, place)
}

func (r branchRun) at(c *cli.Context, top string, place engine.Place) error {
	if err := enter(filepath.Join(top, r.Start), r.Options.Command[0]); err != nil {
		return err
	}
	r.Options.Workspace = top
	return supervise(c, place, r.Options)
}

// arguments hand the run to a hidden command. Its own stay as they are, for "ps" to show.
func (r branchRun) arguments(c *cli.Context, name string) []string {
	command, args := r.Options.Command, []string{name}
	if c.IsSet("C") {
		args = append(args, "-C", c.String("C"))
	}
	r.Options.Command = nil
	var packed bytes.Buffer
	_ = gob.NewEncoder(&packed).Encode(r) // it has only plain data and functions, which are left out
	return slices.Concat(args, []string{"--", base64.RawStdEncoding.EncodeToString(packed.Bytes())}, command)
}

func branchRunCommand(name string, work func(*cli.Context, branchRun) error) *cli.Command {
	return &cli.Command{Name: name, Hidden: true, Flags: []cli.Flag{dirFlag()}, Before: takes(2, unlimited), Action: func(c *cli.Context) error {
		var r branchRun
		err := gob.NewDecoder(base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(c.Args().First()))).Decode(&r)
		if err != nil || r.Options.Branch == nil {
			return console.Failed(`use "parallax run --branch"`, "no run has been handed to this helper")
		}
		r.Options.Command, r.Options.Notice = c.Args().Tail(), console.Notice
		return work(c, r)
	}}
}

func coverCommand() *cli.Command {
	return branchRunCommand(coverName, func(c *cli.Context, r branchRun) error {
		return sandbox.Cover(r.Options, r.arguments(c, superviseName))
	})
}

func superviseCommand() *cli.Command {
	return branchRunCommand(superviseName, func(c *cli.Context, r branchRun) error {
		place, err := engine.Locate(r.Options.Branch.Dir)
		if err != nil {
			return err
		}
		return r.at(c, r.Options.Branch.Project, place)
	})
}
