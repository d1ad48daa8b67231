package sandbox

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallax/agent/agents"
	"parallax/agent/home"
	"parallax/internal/fspath"
)

// Homes is the folder with the private home of each project.
func Homes() string { return fspath.Resolve(filepath.Join(dataHome(), "parallax", "homes")) }

// homeOf returns the path of a command's private home, in a folder of a main tree and in its branches.
func homeOf(folder string, command []string) string {
	return filepath.Join(Homes(), home.Name(folder)+agents.HomeSuffix(command))
}

// openHome gives the session its project's home, or else one that ends with it.
func (r *run) openHome() (err error) {
	if !r.OTR {
		if fspath.Within(Homes(), r.Workspace) {
			err = errors.New(Homes() + " lies in the workspace")
		} else if fspath.Within(Homes(), homeDir()) && !fspath.Exists(homeDir()) {
			err = errors.New("there is no " + homeDir())
		} else if r.home, err = home.Open(homeOf(r.inProject(r.folder()), r.Command)); err == nil {
			_ = r.home.Label(r.inProject(r.folder())) // it is only for the list
			return nil
		}
		r.Notice("this session's home will not be kept: " + err.Error() + "; set XDG_DATA_HOME to another directory of yours")
	}
	r.home, err = home.Open(r.inScratch("home"))
	return err
}

// user takes no word from a file that sessions can write.
func (r *run) user() *home.User { return home.CurrentUser(r.sessionsWrite) }

func (r *run) sessionsWrite(file string) bool {
	return slices.ContainsFunc(append(r.namedWrites(), r.Workspace, r.inProject(r.Workspace), Homes()), func(dir string) bool {
		return fspath.Within(fspath.Resolve(file), fspath.Resolve(fromHome(dir)))
	})
}

// furnishHome seeds the private home, shows in it what the plan opens in the user's, and returns its variables.
func (r *run) furnishHome(p *plan) []string {
	grants, inPart := p.usersGrants()
	s := &home.Session{
		User: p.user, Grants: grants, OpenInPart: inPart, Project: r.folder(), Command: r.Command[0], Offline: r.restricted(), ReadOnly: r.OTR,
		GoCacheProgram: append([]string{r.self}, r.GoCacheArgs...),
	}
	if err := r.home.Furnish(s); err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		r.Notice("the session's home is incomplete: " + first + "; to start with a new one, delete " + r.home.Path())
	}
	r.homeOptions = r.home.JavaOptions(s)
	return append(r.home.Environment(s), r.furnishRuntimeDir(p)...)
}

// furnishRuntimeDir gives the session its own, where tools keep locks and sockets. What the user has opened in theirs appears there.
func (r *run) furnishRuntimeDir(p *plan) (env []string) {
	dir, users := r.inScratch("run"), fspath.Resolve(os.Getenv("XDG_RUNTIME_DIR"))
	if os.Mkdir(dir, 0o700) != nil || slices.Contains(p.named, users) {
		return nil
	}
	for _, path := range slices.Sorted(slices.Values(p.named)) {
		if name, below := strings.CutPrefix(path, users+"/"); below {
			if link := filepath.Join(dir, name); fspath.Resolve(link) == link { // else a link above leads there
				_ = errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(path, link)) // it is open by its own path too
			}
		}
	}
	p.add(dir, own, nil)
	return []string{"XDG_RUNTIME_DIR=" + dir}
}

// usersGrants is the grants, each also by the names that lead to it through the user's symlinks.
func (p *plan) usersGrants() (all []home.Grant, inPart []string) {
	p.ask(homeDir())
	aliases := slices.DeleteFunc(slices.Sorted(maps.Keys(p.asked)), func(path string) bool { return p.asked[path] == path })
	private, grants := Homes(), slices.Clip(p.grants)
	for _, path := range p.standIns.paths() {
		grants = append(grants, grant{path, false, read})
	}
	for _, g := range grants {
		if fspath.Within(g.path, private) {
			continue
		} else if g.access == list {
			inPart = append(inPart, g.path)
			continue
		}
		add := func(path string) {
			all = append(all, home.Grant{Path: path, Writable: g.access.writes(), Named: slices.Contains(p.named, g.path)})
		}
		add(g.path)
		for _, alias := range aliases {
			if fspath.Within(g.path, p.asked[alias]) {
				add(filepath.Join(alias, strings.TrimPrefix(g.path, p.asked[alias])))
			}
		}
	}
	return all, inPart
}

// ask is resolve for a path that programs will look for by this name.
func (p *plan) ask(path string) string {
	if p.asked == nil {
		p.asked = map[string]string{}
	}
	resolved := fspath.Resolve(path)
	p.asked[filepath.Clean(path)] = resolved
	return resolved
}
