package agents

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parallax/internal/catalog"
	"parallax/internal/fspath"
	"parallax/internal/gitrepo"
)

// The limits of the search for what instructions and extensions lead to.
const (
	maxImportDepth = 5
	maxLinkDepth   = 4
)

// share shows the user's instructions and extensions, and all that they lead to.
func (st *state) share(s *Setup) (err error) {
	r := reach{project: st.Project}
	for _, f := range st.folders {
		for _, pattern := range f.Shared {
			for _, name := range glob(os.DirFS(f.users), pattern) {
				r.addPart(filepath.Join(f.users, name))
			}
		}
	}
	for _, place := range st.Shared {
		r.addPart(catalog.Expand(place))
	}
	for dir := st.Project; dir != "/"; {
		dir = filepath.Dir(dir)
		for _, name := range st.Above {
			if path := filepath.Join(dir, name); isFile(os.Lstat, path) {
				r.paths = append(r.paths, path)
			}
		}
	}
	for _, f := range st.folders {
		for _, path := range r.paths {
			if name, _ := filepath.Rel(f.users, path); filepath.IsLocal(name) {
				err = cmp.Or(err, st.Home.Show(f.file(name).own, path, false))
			}
		}
		st.Home.Reserve(f.own)
	}
	s.Shared = r.paths
	return err
}

// A reach gathers what a session may read. It follows nothing that lies in the project, which a session could have written.
type reach struct {
	project string
	paths   []string
}

func (r *reach) add(path string) (follow bool) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || slices.Contains(r.paths, path) {
		return false
	}
	r.paths = append(r.paths, path)
	return !fspath.Within(target, r.project)
}

func (r *reach) addPart(path string) {
	if r.add(path) {
		r.addImports(path, maxImportDepth)
		r.addLinks(path, filepath.Base(path), maxLinkDepth)
	}
}

// addLinks searches a folder, whose path ends in tail. Extensions come from strangers, so a symlink
// counts only if it leads to instructions, a skill, or the same name in another tree, as for dotfiles.
func (r *reach) addLinks(dir, tail string, depth int) {
	if depth == 0 || slices.Contains([]string{".git", "node_modules"}, filepath.Base(dir)) {
		return
	}
	entries, _ := os.ReadDir(dir) // a file has none
	for _, entry := range entries {
		path, name := filepath.Join(dir, entry.Name()), filepath.Join(tail, entry.Name())
		if entry.IsDir() {
			r.addLinks(path, name, depth-1)
		} else if entry.Type() == fs.ModeSymlink && isExtension(path, name) && r.add(path) {
			r.addLinks(path, name, depth-1)
		}
	}
}

func isExtension(link, tail string) bool {
	target, err := filepath.EvalSymlinks(link)
	if err != nil || isMarkdown(target) || strings.HasSuffix(target, "/"+tail) {
		return err == nil
	}
	return slices.ContainsFunc([]string{"SKILL.md", "gemini-extension.json", ".claude-plugin"}, func(name string) bool { return fspath.Exists(filepath.Join(target, name)) })
}

func isMarkdown(path string) bool {
	return strings.EqualFold(filepath.Ext(path), ".md") && isFile(os.Stat, path)
}

func isFile(stat func(string) (fs.FileInfo, error), path string) bool { return stamp(stat, path) != "" }

var imported = regexp.MustCompile(`(?:^|\s)@((?:\\ |\S)+)`)

// addImports follows the @path lines of instructions. An agent may take a relative one from either end of a symlink.
func (r *reach) addImports(path string, depth int) {
	if depth == 0 || !isMarkdown(path) {
		return
	}
	target, _ := filepath.EvalSymlinks(path) // it exists
	for _, name := range groups(imported, gitrepo.ReadStart(path)) {
		name = strings.ReplaceAll(name, `\ `, " ")
		candidates := []string{filepath.Join(filepath.Dir(path), name), filepath.Join(filepath.Dir(target), name)}
		if strings.HasPrefix(name, "~/") {
			candidates = []string{catalog.Expand(name)}
		} else if filepath.IsAbs(name) {
			candidates = []string{filepath.Clean(name)}
		}
		for _, candidate := range candidates {
			if isFile(os.Stat, candidate) && r.add(candidate) {
				r.addImports(candidate, depth-1)
			}
		}
	}
}
