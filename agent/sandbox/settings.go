package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"parallax/agent/settings"
	"parallax/internal/fspath"
)

// toolSettings are the user's, and what the session needs to find its copies of them.
type toolSettings struct {
	*settings.Settings
	user settings.User
	env  []string
	java []string // options
	dirs string   // in which tools look for the settings of the system

	inPlace []fileInPlace
}

// A fileInPlace is one that tools look for by its real path.
type fileInPlace struct {
	settings.File
	copy string
}

func (r *run) settingsDir() string { return r.inScratch("settings") }

// programPath is free of symlinks, or empty.
func programPath(name string) string {
	if path, err := exec.LookPath(name); err == nil {
		return fspath.Resolve(path)
	}
	return ""
}

// giveSettings gives the session copies of the user's settings, without their secrets. Unless it
// is alone in its home, it cannot have a real file there: the others would find that closed, and
// their tools would go on with public registries.
func (r *run) giveSettings(alone bool) error {
	user := settings.User{
		Home: homeDir(), Env: os.Environ(), Node: programPath("node"), Prefixes: prefixes(), Passed: r.passes, Projects: []string{r.folder(), "."},
		Untrusted: func(path string) bool {
			return withinAny(fspath.Resolve(path), []string{r.Workspace, r.inProject(r.Workspace), Homes()})
		},
	}
	r.tools = &toolSettings{Settings: settings.Read(user), user: user, dirs: cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg")}
	for _, problem := range r.tools.Problems {
		r.Notice(fmt.Sprintf("the session's tools cannot have %v; mend it, or pass it as it is with --read", problem))
	}
	err := os.Mkdir(r.settingsDir(), 0o700)
	var names []string
	for i, file := range r.tools.Files {
		isNamed := r.isNamed(file)
		switch {
		case file.Name == "" && isNamed:
		case file.InPlace():
			at := filepath.Join(r.settingsDir(), strconv.Itoa(i))
			err, r.tools.inPlace = errors.Join(err, os.WriteFile(at, file.Contents, 0o400)), append(r.tools.inPlace, fileInPlace{file, at})
			if !file.Altered {
				r.tools.Named = append(r.tools.Named, file.Path)
			}
		case file.Name == "":
			err = errors.Join(err, r.copyAside(file, filepath.Join(r.settingsDir(), strconv.Itoa(i), file.Tail)))
		case isNamed && alone:
			err, names = errors.Join(err, r.home.Link(file.Name, fspath.Resolve(file.Path))), append(names, file.Name)
		default:
			if isNamed {
				r.Notice(fmt.Sprintf("another session shares this project's home, so ~/%s stays a copy there; the real one is open as %s", file.Name, file.Path))
			}
			err, names = errors.Join(err, r.home.Put(file.Name, file.Contents)), append(names, file.Name)
		}
	}
	if err = errors.Join(err, r.home.KeepCopies(names)); err != nil {
		return failure("delete that folder, and the next session starts with a new one", "copy your settings into %s: %v", r.home.Path(), err)
	}
	return nil
}

// isNamed reports whether the user has opened the real file. One with a secret must be named exactly.
func (r *run) isNamed(file settings.File) bool {
	path := fspath.Resolve(file.Path)
	names := func(given string) string { return fspath.Resolve(fromHome(given)) }
	return slices.ContainsFunc(slices.Concat(r.Read, r.session.Read, r.namedWrites()), func(given string) bool { return names(given) == path }) ||
		!file.Secret && slices.ContainsFunc(r.namedWrites(), func(given string) bool { return fspath.Within(path, names(given)) }) && !withinAny(path, credentials())
}

// copyAside is for a file that has no place in the home, and to whose copy a variable leads.
func (r *run) copyAside(file settings.File, path string) error {
	dir := filepath.Dir(path)
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(path, file.Contents, 0o600)); err != nil {
		return err
	}
	if strings.Contains(file.Instead, "{1}") { // the tool wants the rest of that folder too
		entries, _ := os.ReadDir(filepath.Dir(file.Path))
		for _, entry := range entries {
			_ = os.Symlink(filepath.Join(filepath.Dir(file.Path), entry.Name()), filepath.Join(dir, entry.Name())) // it fails for the copy
		}
	}
	setting := strings.NewReplacer("{}", path, "{1}", dir, "{2}", filepath.Dir(dir)).Replace(file.Instead)
	switch value, isDirs := strings.CutPrefix(setting, "XDG_CONFIG_DIRS="); {
	case strings.HasPrefix(setting, "-D"):
		r.tools.java = append(r.tools.java, setting)
	case isDirs:
		r.tools.dirs = value + ":" + r.tools.dirs
		r.tools.env = append(r.tools.env, "XDG_CONFIG_DIRS="+r.tools.dirs)
	default:
		r.tools.env = append(r.tools.env, setting)
	}
	return nil
}

// closed returns the real files that hold secrets.
func (t *toolSettings) closed() (paths []string) {
	for _, file := range t.Files {
		if file.Secret {
			paths = append(paths, fspath.Resolve(file.Path))
		}
	}
	return paths
}
