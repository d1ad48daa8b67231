package home

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"parallax/internal/fspath"
	"parallax/internal/textfile"
)

// A User is where the user keeps what a private home has in its usual places.
type User struct {
	home  string
	moved []move
}

// A move is a place that the user has put elsewhere.
type move struct {
	*place
	dir string
}

// CurrentUser reads the environment, and those settings of tools that no session could have written.
func CurrentUser(untrusted func(path string) bool) *User {
	u := &User{home: filepath.Clean(cmp.Or(os.Getenv("HOME"), "/nonexistent"))}
	for i := range places {
		p := &places[i]
		dir := p.fromEnvironment()
		for _, name := range strings.Fields(p.files) {
			if file := u.Path(name); dir == "" {
				if dir = setting(readText(file, 1<<20), p.keys); dir != "" && untrusted(file) {
					dir = ""
				}
			}
		}
		for _, prefix := range []string{"~/", "${HOME}/", "${user.home}/"} {
			if rest, inHome := strings.CutPrefix(dir, prefix); inHome {
				dir = filepath.Join(u.home, rest)
			}
		}
		if filepath.IsAbs(dir) {
			u.moved = append(u.moved, move{p, filepath.Clean(dir)})
		}
	}
	if os.Geteuid() == 0 && os.Getenv("XDG_CACHE_HOME") == "" && u.Path(rootsYarn.name) == filepath.Join(u.home, rootsYarn.name) {
		u.moved = append(u.moved, move{&rootsYarn, "/usr/local/share/.cache/yarn"})
	}
	return u
}

func (p *place) fromEnvironment() (dir string) {
	for variable := range strings.FieldsSeq(p.variables) {
		dir = cmp.Or(dir, os.Getenv(variable))
	}
	dir, _, _ = strings.Cut(dir, ":") // GOPATH is a list
	return dir
}

func readText(path string, limit int64) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(file, limit)) // the tool reports what cannot be read
	return string(textfile.Decode(text))
}

// setting finds the last line that gives one of the keys a value, in INI, TOML, YAML or XML.
func setting(text, keys string) (value string) {
	for key := range strings.FieldsSeq(keys) {
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			if _, rest, found := strings.Cut(line, "<"+key+">"); found && !strings.HasPrefix(line, "<!--") {
				value, _, _ = strings.Cut(rest, "<")
			} else if end := strings.IndexAny(line, "=:"); end > 0 && strings.EqualFold(strings.TrimSpace(line[:end]), key) {
				value, _, _ = strings.Cut(line[end+1:], " #")
			}
		}
	}
	return strings.Trim(value, " \t\"'")
}

func within(name, dir string) bool { return fspath.Within("/"+name, "/"+dir) }

// Path returns where the user has what a private home has at name.
func (u *User) Path(name string) string {
	nearest, dir := "", u.home
	for _, m := range u.moved {
		if len(m.name) > len(nearest) && within(name, m.name) {
			nearest, dir = m.name, m.dir
		}
	}
	return filepath.Join(dir, strings.TrimPrefix(name, nearest))
}

// names returns where a path of the user's belongs in a private home. Most have one such name, or none.
func (u *User) names(path string) (names []string) {
	add := func(dir, name string) {
		if dir != "/" && fspath.Within(path, dir) {
			if name = filepath.Join(name, path[len(dir):]); len(names) == 0 || names[0] != name {
				names = append(names, name)
			}
		}
	}
	add(u.home, ".")
	for _, m := range u.moved {
		add(m.dir, m.name)
	}
	return names
}

func (u *User) hasMoved(name string) bool {
	return slices.ContainsFunc(u.moved, func(m move) bool { return m.name == name })
}

// Caches are the user's folders that a session must be able to read, to start warm. It has no
// need of the entries that its home gets copies of, which are given free of symlinks.
func (u *User) Caches() (paths, copied []string) {
	for _, c := range append([]cache{{name: goBuildCache}, {name: gradleCache}}, caches...) {
		path := u.Path(c.name)
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil || u.isRedirected(c.name, resolved) {
			continue
		}
		paths = append(paths, path)
		for pattern := range strings.FieldsSeq(c.copied) {
			if pattern == "*" || pattern[0] == '/' {
				names, _ := fs.Glob(os.DirFS(resolved), strings.TrimPrefix(pattern, "/")) // it is well formed
				for _, name := range names {
					copied = append(copied, filepath.Join(resolved, name))
				}
			}
		}
	}
	return paths, copied
}

// TriedForWriting is a cache whose tool opens its files for writing, and then makes do with reading.
func (u *User) TriedForWriting() string { return u.Path(gradleCache) }

// isRedirected reports a cache to which the way leads through a symlink below one of the cacheTops.
func (u *User) isRedirected(name, resolved string) bool {
	return slices.ContainsFunc(cacheTops, func(top string) bool {
		rest, below := strings.CutPrefix(u.Path(name), u.Path(top))
		if !below || !within(name, top) {
			return false
		}
		dir, _ := filepath.EvalSymlinks(u.Path(top)) // the cache in it exists
		return dir+rest != resolved
	})
}
