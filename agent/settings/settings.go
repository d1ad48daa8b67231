// Package settings owns what a session knows of how the user has set up their tools. It reads
// their settings, and parts them into copies without secrets, which the session gets, and the
// logins of registries, which only the daemon's proxy does.
//
// tools.go describes the tools, as data. Nothing here changes a file.
package settings

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"parallax/internal/fspath"
	"parallax/internal/textfile"
)

// A User is whose settings are read.
type User struct {
	Home string
	Env  []string
	// Node is the path of that program, beside which npm has settings.
	Node string
	// Prefixes are the installations that may have settings of their own.
	Prefixes []string
	// Projects are the folders in which the session's tools will look for settings of the project.
	Projects []string
	// Passed reports whether the session has a secret variable.
	Passed func(name string) bool
	// Untrusted reports whether sessions can write a file, whose word then counts for nothing.
	Untrusted func(path string) bool
}

// A File is one of the user's, and the copy that stands in for it.
type File struct {
	Path     string
	Contents []byte
	// Secret says that the real one is to be closed.
	Secret bool
	// Altered says that the copy differs in more than comments.
	Altered bool
	// Name is its place in a home. Without one, Instead leads the tool to a copy elsewhere.
	Name string
	// Instead sets a variable or an option of Java. In it, {} is the copy, and {N} the Nth folder above.
	Instead string
	// Tail is what the copy's path must end in.
	Tail string

	system bool // it needs a copy only if that differs
	above  bool // it lies above the project, where others may write, so it names no registry
}

// InPlace reports a file that tools can find only by its real path.
func (f File) InPlace() bool { return f.Name == "" && f.Instead == "" }

// Settings are those of all tools.
type Settings struct {
	Files []File
	// Env has the variables that held a login, without it. One without a value is to be removed.
	Env []string
	// Named are the other files that the settings have tools read.
	Named []string
	// Authorities are those among them that hold certificates, and Trust the variables that override them.
	Authorities, Trust []string
	// Hosts are those of the user's registries, as HOST:PORT, and of the default ones.
	Hosts   []string
	Logins  []Login
	Proxies []Proxy
	// MavenNeedsProxy says that it has a login or a proxy. It uses the session's only when told to.
	MavenNeedsProxy bool
	// Problems are the files that could not be understood.
	Problems []error

	inline string // the certificates that stand in the files themselves
}

const (
	maxSize     = 1 << 20
	maxIncludes = 10 // in depth, as in git
)

// unreadable is well formed in no format that can be broken, so the tool fails as it does on
// the real file, and does not go on with its defaults.
const unreadable = "\"<[parallax cannot read this file: %v\n"

// A reader reads the settings of one tool.
type reader struct {
	User
	*Settings
	tool
	*matcher
	found findings
	seen  []string // the files
}

// Read never fails as a whole, since most sessions use few of the tools.
func Read(u User) *Settings {
	s := new(Settings)
	var machines *findings
	netrcOf := func() *findings {
		if machines == nil {
			machines = &newReader(u, new(Settings), netrcTool).readUsers().found
		}
		return machines
	}
	for _, t := range tools() {
		before := len(s.Logins) + len(s.Proxies)
		r := newReader(u, s, t)
		r.readUsers().readAbove()
		for _, installed := range r.readPrefixes() {
			installed.conclude(netrcOf)
		}
		r.conclude(netrcOf)
		s.MavenNeedsProxy = s.MavenNeedsProxy || t.maven && len(s.Logins)+len(s.Proxies) > before
	}
	s.Env, s.Proxies = append(s.Env, u.standIns()...), append(s.Proxies, u.proxies()...)
	s.Problems = slices.CompactFunc(s.Problems, func(a, b error) bool { return a.Error() == b.Error() }) // of a file that is read in two places
	slices.Sort(s.Hosts)
	s.Hosts = slices.Compact(s.Hosts)
	return s
}

func newReader(u User, s *Settings, t tool) *reader {
	return &reader{User: u, Settings: s, tool: t, matcher: &matcher{keys: t.keys}}
}

func (r *reader) readUsers() *reader {
	for _, p := range r.files {
		for _, file := range r.locate(p) {
			r.readFile(file, p.format, 0)
		}
	}
	r.readVariables()
	return r
}

func (u User) variable(name string) string {
	for _, setting := range slices.Backward(u.Env) {
		if len(setting) > len(name) && setting[len(name)] == '=' && strings.HasPrefix(setting, name) {
			return setting[len(name)+1:]
		}
	}
	return ""
}

// locate says where the files of a place would be, and where their copies go.
func (u User) locate(p place) (files []File) {
	first, rest, _ := strings.Cut(p.path, "/")
	variable := strings.TrimPrefix(first, "$")
	dir, inHome, instead := u.variable(variable), folders[variable], p.instead
	switch {
	case first == "":
		dir = "/"
	case first == "~":
		dir, inHome = u.Home, "."
	case variable == "PREFIX" && u.Node != "":
		dir = filepath.Dir(filepath.Dir(u.Node))
	case inHome != "" && !filepath.IsAbs(dir):
		dir = filepath.Join(u.Home, inHome)
	case rest == "":
		dir, instead = u.absolute(dir, ""), variable+"={}"
	}
	if !filepath.IsAbs(dir) {
		return nil
	}
	for _, name := range matching(dir, rest) {
		file := File{Path: filepath.Join(dir, name), Instead: instead, system: p.system}
		if inHome != "" {
			file.Name = filepath.Join(inHome, name)
		} else if base := filepath.Base(file.Path); strings.Contains(instead, "{2}") {
			file.Tail = filepath.Join(strings.TrimSuffix(base, filepath.Ext(base)), base)
		} else {
			file.Tail = base
		}
		files = append(files, file)
	}
	return files
}

// matching takes a name without a wildcard as it is.
func matching(dir, pattern string) (names []string) {
	if !strings.Contains(pattern, "*") {
		return []string{pattern}
	}
	entries, _ := os.ReadDir(filepath.Join(dir, filepath.Dir(pattern))) // most do not exist
	for _, e := range entries {
		if matches, _ := filepath.Match(filepath.Base(pattern), e.Name()); matches {
			names = append(names, filepath.Join(filepath.Dir(pattern), e.Name()))
		}
	}
	return names
}

// absolute resolves a path that begins with ~/, or else one that is relative to dir.
func (u User) absolute(path, dir string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return filepath.Join(u.Home, rest)
	} else if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// load returns false for what the user's tools cannot read either.
func load(path string) (text string, exists bool, _ error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", false, nil //nolint:nilerr // as said
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", false, err
	}
	raw, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if len(raw) > maxSize {
		return "", true, fmt.Errorf("it is larger than %d MiB", maxSize>>20)
	}
	return string(textfile.Decode(raw)), true, err
}

func (r *reader) readFile(file File, f format, depth int) {
	identity := file.Path + "\x00" + file.Name + file.Instead
	if slices.Contains(r.seen, identity) {
		return
	}
	text, exists, err := load(file.Path)
	if !exists || file.InPlace() && r.Untrusted(file.Path) {
		return
	}
	r.seen = append(r.seen, identity)
	source := &source{reader: r, file: file, trusted: !r.Untrusted(file.Path), format: f, depth: depth}
	edited := ""
	if err == nil {
		edited, err = source.rewrite(text)
	}
	if err != nil {
		r.Problems = append(r.Problems, fmt.Errorf("%s: %w", file.Path, err))
		edited = fmt.Sprintf(unreadable, err)
	}
	clean := scrub(edited)
	// The comments in a file of the system are its packager's examples.
	file.Secret = source.trusted && (err != nil || source.withheld || clean != edited || !file.system && mentionsSecret(text))
	file.Contents, file.Altered = []byte(clean), file.Secret || source.altered
	if file.system && !file.Altered && !file.above {
		r.Named = append(r.Named, file.Path)
		return
	}
	r.Files = append(r.Files, file)
}

// include copies a file that another includes, and returns the path of the copy.
func (s *source) include(path string) string {
	file := File{Path: s.absolute(path, filepath.Dir(s.file.Path))}
	if !s.trusted || s.depth >= maxIncludes || s.Untrusted(file.Path) {
		return file.Path
	}
	file.Name = fmt.Sprintf(".config/git/included/%x", sha256.Sum256([]byte(file.Path)))
	if fspath.Within(file.Path, s.Home) {
		file.Name, _ = filepath.Rel(s.Home, file.Path)
	}
	s.readFile(file, s.format, s.depth+1)
	return "~/" + file.Name
}

// readVariables takes the logins out of the tool's variables, so that those can stay.
func (r *reader) readVariables() {
	prefixes := strings.Fields(r.variables)
	for _, setting := range r.User.Env {
		name, value, _ := strings.Cut(setting, "=")
		if !slices.ContainsFunc(prefixes, func(p string) bool { return len(name) >= len(p) && strings.EqualFold(name[:len(p)], p) }) {
			continue
		}
		e := entry{key: "$" + name, value: value}
		if meaning, _ := r.match(e.key); meaning == plain {
			continue
		}
		edited, keep := (&source{reader: r, trusted: true}).edit(e)
		if edited = scrub(edited); r.Passed(name) {
			continue
		} else if !keep {
			r.Settings.Env = append(r.Settings.Env, name)
		} else if edited != value {
			r.Settings.Env = append(r.Settings.Env, name+"="+edited)
		}
	}
}

// proxies returns those that the usual variables name.
func (u User) proxies() (all []Proxy) {
	either := func(name string) string { return cmp.Or(u.variable(name), u.variable(strings.ToUpper(name))) }
	for _, scheme := range []string{"http", "https"} {
		if address := cmp.Or(either(scheme+"_proxy"), either("all_proxy")); address != "" {
			all = append(all, Proxy{URL: address, Scheme: scheme, Except: either("no_proxy")})
		}
	}
	return all
}
