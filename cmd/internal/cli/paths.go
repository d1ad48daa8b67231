package cli

import (
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
)

func workspacePaths(c *cli.Context, place engine.Place, args ...string) (paths [][]byte, err error) {
	for _, arg := range args {
		relative, err := workspacePath(c, place.Dir, arg)
		if err != nil {
			return nil, err
		}
		paths = append(paths, []byte(place.FromTop(relative)))
	}
	return paths, nil
}

// workspacePath takes arg as relative to dir if that is in the workspace, and else
// to the workspace, unless it leads there from dir. Symlinks in the workspace are
// not followed: they may be what is to be rolled back.
func workspacePath(c *cli.Context, workspace, arg string) (string, error) {
	dir, err := engine.Resolve(startDir(c))
	if err != nil {
		return "", err
	}
	inside := func(path string) (string, bool) {
		relative, err := filepath.Rel(workspace, path)
		return relative, err == nil && filepath.IsLocal(relative)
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
		if head, _ := engine.Resolve("/" + filepath.Join(names[:i]...)); head == workspace {
			return filepath.Join(append([]string{"."}, names[i:]...)...), nil
		}
	}
	if _, within := inside(dir); !within && filepath.IsLocal(arg) {
		return filepath.Clean(arg), nil
	}
	return "", console.UsageError(c.Command.Name, "%s is outside the workspace %s", path(arg), path(workspace))
}
