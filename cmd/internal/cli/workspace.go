package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/fspath"
)

// A workspace is where a command works, with a connection to its engine.
type workspace struct {
	*engine.Client
	place    engine.Place
	outdated string // how the daemon's version differs from this program's, if it does

	projectFlag string // "-C DIR " if the command was given in a branch, and works on its project
}

// startDir is where the search for the workspace starts.
func startDir(c *cli.Context) string {
	if c.IsSet("C") {
		return c.String("C")
	}
	return "."
}

// inWorkspace makes an action that runs work on the workspace that the command line leads to.
func inWorkspace(work func(*cli.Context, workspace) error) cli.ActionFunc {
	return located(func(c *cli.Context, place engine.Place) error {
		return connected(place, func(w workspace) error { return work(c, w) })
	})
}

// located makes an action that finds the workspace and runs work. It starts again if the
// workspace is mounted just after it was found unmounted.
func located(work func(*cli.Context, engine.Place) error) cli.ActionFunc {
	return func(c *cli.Context) (err error) {
		for range 2 {
			var place engine.Place
			place, err = engine.Locate(startDir(c))
			if err == nil {
				err = work(c, place)
			}
			if !engine.Overtaken(err) {
				break
			}
		}
		return err
	}
}

// connect is engine.Connect for a command that a user reads. A hook has no time for its note.
func connect(place engine.Place) (*engine.Client, error) {
	noteOutdated(place)
	return engine.Connect(place, console.Notice)
}

func noteOutdated(place engine.Place) (note string) {
	note = engine.Outdated(context.Background(), place)
	if note != "" {
		console.Notice(note)
	}
	return note
}

// connected runs work with a connection to the engine of the workspace at place.
func connected(place engine.Place, work func(workspace) error) error {
	outdated := noteOutdated(place)
	client, err := engine.Connect(place, console.Notice)
	if err != nil {
		return err
	}
	err = work(workspace{Client: client, place: place, outdated: outdated})
	return cmp.Or(err, client.Close())
}

// needCurrentDaemon fails if one is needed, and the daemon is of another version. That would
// pass over the parts of a request that it does not know, and might undo far more than was asked.
func (w workspace) needCurrentDaemon(needed bool) error {
	if !needed || w.outdated == "" {
		return nil
	}
	return console.Failed(w.outdated, "nothing was done, as a daemon of another version may ignore part of this command")
}

// paths turns arguments into the paths that the engine takes.
func (w workspace) paths(c *cli.Context, args ...string) (paths [][]byte, _ error) {
	for _, arg := range args {
		relative, err := relativePath(c, w.place.Dir, arg)
		if err != nil {
			return nil, err
		}
		paths = append(paths, []byte(w.place.FromTop(relative)))
	}
	return paths, nil
}

// relativePath returns arg as a path below root. A relative arg starts at the current
// directory. If that is outside the workspace and arg does not lead in, it starts at root.
// Symlinks in the workspace are not followed: they may be what is to be rolled back.
func relativePath(c *cli.Context, root, arg string) (string, error) {
	dir, err := engine.Resolve(startDir(c))
	if err != nil {
		return "", err
	}
	if arg == "" {
		return "", console.UsageError(c.Command.Name, "a path is empty")
	}
	full := filepath.Clean(arg)
	if !filepath.IsAbs(arg) {
		full = filepath.Join(dir, arg)
	}
	// The way to the workspace may lead through symlinks.
	names := strings.Split(full, "/")
	for i := 1; i <= len(names); i++ {
		if head, _ := engine.Resolve("/" + filepath.Join(names[:i]...)); head == root {
			return filepath.Join(append([]string{"."}, names[i:]...)...), nil
		}
	}
	if !fspath.Within(dir, root) && filepath.IsLocal(arg) {
		return filepath.Clean(arg), nil
	}
	return "", console.UsageError(c.Command.Name, "%s is outside the workspace %s", path(arg), path(root))
}
