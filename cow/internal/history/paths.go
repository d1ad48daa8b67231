package history

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/folder"
	"parallax/internal/pathspec"
)

// ErrBadPath reports a path that is not clean, or leads out of the workspace.
var ErrBadPath = errors.New("it is not a path in the workspace")

// CheckPaths is fs.ValidPath for names of any bytes.
func CheckPaths(paths ...string) error {
	for _, path := range paths {
		names := strings.Split(path, "/")
		if path != "." && (names[0] == folder.Name || slices.ContainsFunc(names, func(name string) bool {
			return name == "" || name == "." || name == ".." || len(name) > unix.NAME_MAX || strings.Contains(name, "\x00")
		})) {
			return fmt.Errorf("%q: %w", path, ErrBadPath)
		}
	}
	return nil
}

// ParsePathspecs also checks that they lead into the workspace.
func ParsePathspecs(texts []string) (pathspec.Set, error) {
	set, err := pathspec.Parse(texts)
	if err != nil {
		return set, err
	}
	return set, CheckPaths(set.Roots()...)
}

// ErrNeverSeen reports a path that is neither in the workspace nor in its history.
var ErrNeverSeen = errors.New("it is neither in the workspace nor in its history")
