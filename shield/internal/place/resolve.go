package place

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strings"

	"parallax/internal/fspath"
)

// maxLinks is the number of symlinks that Linux follows in one path.
const maxLinks = 40

// Real returns an absolute path without symlinks. What does not exist stays as written.
func (w *World) Real(abs string) string { return w.resolve(abs, Lookup{}) }

// resolve goes name by name as the kernel does, since ".." after a symlink leads to the parent of its target.
func (w *World) resolve(rest string, how Lookup) string {
	done, missing := "", ""
	if len(w.Root) > 1 && fspath.Within(rest, w.Root) {
		done, rest = w.Root, rest[len(w.Root):]
	}
	for links := 0; rest != ""; {
		name, after, more := strings.Cut(rest, "/")
		rest = after
		if name == "" || name == "." {
			continue
		} else if name == ".." {
			done = done[:max(strings.LastIndexByte(done, '/'), 0)]
			continue
		}
		next := done + "/" + name
		if !more && how.NoFollow || links == maxLinks {
			done = next
			continue
		}
		target, isLink := how.Links[next]
		// The links of /proc and /dev would show the judge's own process, and not the agent's.
		if !isLink && (missing == "" || !fspath.Within(next, missing)) && !fspath.Within(next, "/proc") && !fspath.Within(next, "/dev") {
			var err error
			target, err = w.Files.Readlink(next)
			if errors.Is(err, fs.ErrNotExist) {
				missing = next
			}
			isLink = err == nil
		}
		if !isLink && name == "root" && path.Dir(done) == "/proc" {
			target, isLink = "/", true
		}
		if !isLink {
			done = next
			continue
		}
		links++
		if path.IsAbs(target) {
			done = ""
		}
		rest = target
		if more {
			rest += "/" + after
		}
	}
	return cmp.Or(done, "/")
}
