// Package fspath owns the small questions about paths that many packages ask.
package fspath

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Within reports whether path is dir, or lies below it, by their text alone. Both must be clean, apart from
// a slash at the end of dir. The directory "." holds every path that is not absolute.
func Within(path, dir string) bool {
	if dir == "." {
		return !strings.HasPrefix(path, "/")
	}
	rest, found := strings.CutPrefix(path, dir)
	return found && (rest == "" || rest[0] == '/' || strings.HasSuffix(dir, "/"))
}

// Resolve follows the symlinks of as much of a path as exists.
func Resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	path = filepath.Clean(path)
	if path == filepath.Dir(path) {
		return path
	}
	return filepath.Join(Resolve(filepath.Dir(path)), filepath.Base(path))
}

// Exists reports whether a path leads to a file. It asks for no attributes, which in a mount would be a call on the daemon.
func Exists(path string) bool {
	return unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, 0, new(unix.Statx_t)) == nil
}
