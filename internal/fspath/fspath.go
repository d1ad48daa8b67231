// Package fspath compares paths as text, without looking at the filesystem.
package fspath

import "strings"

// Within reports whether path is dir, or lies below it. Both must be clean, apart from
// a slash at the end of dir. The directory "." holds every path that is not absolute.
func Within(path, dir string) bool {
	if dir == "." {
		return !strings.HasPrefix(path, "/")
	}
	rest, found := strings.CutPrefix(path, dir)
	return found && (rest == "" || rest[0] == '/' || strings.HasSuffix(dir, "/"))
}
