package home

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallax/internal/fspath"
)

// A Grant is a file or folder of the user's that a session may read.
type Grant struct {
	Path     string
	Writable bool
	// Named says that the user has opened it by this name.
	Named bool
}

// A Session is what a home is furnished for.
type Session struct {
	User   *User
	Grants []Grant
	// OpenInPart are the folders of which it is granted only some entries.
	OpenInPart []string
	Project    string
	Command    string
	// Offline says that it may be unable to download, and ReadOnly that it cannot write to the project.
	Offline, ReadOnly bool
	// GoCacheProgram is the command that calls ServeGoCache with one more argument.
	GoCacheProgram []string
}

func (s *Session) writes(path string) bool {
	return slices.ContainsFunc(s.Grants, func(g Grant) bool { return g.Writable && fspath.Within(path, g.Path) })
}

// Furnish seeds the home's caches and shows the grants in it. It comes after every Put and Link.
// An error leaves the rest of the home furnished.
func (h *Home) Furnish(s *Session) error {
	defer h.share()
	var err error
	for _, name := range slices.Concat(workFolders, []string{".config", ".local/share"}) {
		if !s.writes(s.User.Path(name)) {
			err = errors.Join(err, h.Mkdir(name))
		}
	}
	err = errors.Join(err, h.seedAll(s))
	return errors.Join(err, h.showAll(s))
}

// Environment has the NAME=VALUE settings that lead programs to the home.
func (h *Home) Environment(s *Session) []string {
	env := []string{"HOME=" + h.path}
	if path := os.Getenv("PATH"); path != "" {
		env = append(env, "PATH="+h.searchPath(path))
	}
	if os.Geteuid() == 0 { // see rootsYarn
		env = append(env, "XDG_CACHE_HOME="+filepath.Join(h.path, ".cache"))
	}
	for _, m := range s.User.moved {
		env = append(env, m.leadTo(h.placeOf(s, m))...)
	}
	if users := s.User.Path(goBuildCache); s.borrows(users) && os.Getenv("GOCACHEPROG") == "" {
		env = append(env, "GOCACHEPROG="+quoted(append(slices.Clip(s.GoCacheProgram), users)...))
	}
	if users := s.User.Path(gradleCache); s.borrows(users) && os.Getenv("GRADLE_RO_DEP_CACHE") == "" {
		env = append(env, "GRADLE_RO_DEP_CACHE="+filepath.Dir(users))
	}
	return env
}

// borrows reports whether a folder of the user's is there for the session to read, and no more.
func (s *Session) borrows(path string) bool {
	if !isDir(path) {
		return false
	}
	resolved, err := filepath.EvalSymlinks(path)
	covers := func(g Grant) bool { return fspath.Within(resolved, g.Path) }
	return err == nil && !s.writes(resolved) && (slices.ContainsFunc(s.Grants, covers) || slices.Contains(s.OpenInPart, resolved))
}

// leadTo replaces the variables that the user has set, or else outranks their file with all of them.
func (m move) leadTo(dir string) (env []string) {
	byFile := m.fromEnvironment() == ""
	for variable := range strings.FieldsSeq(m.variables) {
		if byFile || os.Getenv(variable) != "" {
			env = append(env, variable+"="+dir)
		}
	}
	return env
}

// searchPath has the home's folders last, so that no session can stand in for the user's programs in the next.
func (h *Home) searchPath(path string) string {
	for _, name := range programFolders {
		path += ":" + filepath.Join(h.path, name)
	}
	return path
}

// quoted joins words as Go and Java split them, which know quotes but no escapes.
func quoted(words ...string) string {
	for i, word := range words {
		if strings.Contains(word, `"`) {
			words[i] = "'" + word + "'"
		} else if strings.ContainsAny(word, " \t\n\r'") {
			words[i] = `"` + word + `"`
		}
	}
	return strings.Join(words, " ")
}

// JavaOptions lead Java to the home, which it takes from passwd and not from $HOME.
func (h *Home) JavaOptions(s *Session) []string {
	options := []string{quoted("-Duser.home=" + h.path)}
	for _, m := range s.User.moved {
		if m.property != "" {
			options = append(options, quoted("-D"+m.property+"="+h.placeOf(s, m)))
		}
	}
	return options
}

// placeOf leaves a folder where it is if the session may write there, as in the project.
func (h *Home) placeOf(s *Session, m move) string {
	if s.writes(m.dir) {
		return m.dir
	}
	return filepath.Join(h.path, m.name)
}
