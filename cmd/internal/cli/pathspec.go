package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/internal/pathspec"
)

// pathspec turns one that was typed in the current directory into one that the engine takes.
func (w workspace) pathspec(c *cli.Context, arg string) (string, error) {
	spec, err := pathspec.Read(arg)
	switch {
	case arg == "" || err == nil && spec.Pattern == "" && !spec.Top: // git would take all, and it may be an unset variable
		return "", console.UsageError(c.Command.Name, "a path is empty")
	case err != nil:
		return "", console.UsageError(c.Command.Name, "%v", err)
	case spec.Top && !filepath.IsLocal(cmp.Or(spec.Pattern, ".")):
		return "", console.UsageError(c.Command.Name, "%s is outside the workspace %s", path(arg), path(w.place.Dir))
	case spec.Top:
		return spec.Below(".").String(), nil
	}
	// By way of the current directory, so that wildcards in its name stay plain characters.
	both, err := w.paths(c, ".", spec.Pattern)
	if err != nil {
		return "", err
	}
	here := string(both[0])
	pattern, err := filepath.Rel(here, string(both[1]))
	if strings.HasSuffix(spec.Pattern, "/") && spec.IsPattern() {
		pattern += "/"
	}
	spec.Pattern = pattern
	return spec.Below(here).String(), err
}

// has reports whether an argument is the path of something in the workspace.
func (w workspace) has(c *cli.Context, arg string) bool {
	relative, err := relativePath(c, w.place.Dir, arg)
	if err == nil {
		_, err = os.Lstat(filepath.Join(w.place.Dir, relative))
	}
	return err == nil
}
