package evidence

import (
	"path"
	"slices"
	"strings"
)

// The kinds of generated folder.
const (
	Dependencies = "dependencies"
	Build        = "build"
)

// Retention does not trust these names, as people keep work under them too.
// Nothing is lost by a fold, so here they count.
var (
	dependencyNames = []string{"node_modules", "bower_components", ".venv", "venv", ".tox", "vendor", "deps", "Pods"}
	buildNames      = []string{"dist", "build", "_build", "out", "coverage", ".svelte-kit", ".output", ".angular", "zig-out", ".zig-cache"}
)

const venvMarker = "pyvenv.cfg"

// venvParts are what tools put at the top of a virtual environment.
var venvParts = []string{venvMarker, TagName, ignoreName, ".lock", "bin", "lib", "lib64", "include", "share", "etc", "man", "Scripts", "Lib", "Include"}

// A Tree is the workspace at one moment. Its paths are relative.
type Tree interface {
	// Has reports whether anything but a directory was at a path.
	Has(name string) bool
	Read(name string) (data []byte, ok bool)
}

// trees is a source whose moments are the numbers of trees. It has the present too.
type trees struct {
	*Files
	all []Tree
}

// treeOf returns nil for the present, and for a name outside the workspace.
func (t trees) treeOf(name string, at moment) (_ Tree, inner string) {
	inner, inside := strings.CutPrefix(name, t.Dir+"/")
	if !inside || at == present {
		return nil, ""
	}
	return t.all[at.pos], inner
}

func (t trees) had(name string, at moment) bool {
	if tree, inner := t.treeOf(name, at); tree != nil {
		return tree.Has(inner)
	}
	return t.Files.had(name, present)
}

func (t trees) read(name string, at moment) ([]byte, error) {
	tree, inner := t.treeOf(name, at)
	switch {
	case tree == nil:
		return t.Files.read(name, present)
	case !tree.Has(inner):
		return nil, errAbsent
	}
	data, ok := tree.Read(inner)
	if !ok {
		return nil, errUnknown
	}
	return data, nil
}

func (t trees) edition(name string, at moment) (edition, error) {
	if !t.had(name, at) {
		return edition{}, errAbsent
	}
	return edition{place: place{name: name}, at: at}, nil
}

// Generated finds the folders of dependencies and of build output, which a review folds. It asks less
// than a Judge does, since no bytes depend on it. It is not safe for concurrent use.
type Generated struct {
	judge   *Judge
	moments []moment
	folders map[string]*generated // the outermost at or above each directory, or nil
}

type generated struct {
	path, kind   string
	repository        // as of the moment that gave the evidence
	certain      bool // nothing else has its name or its marker, so git need not ignore it
	holdsTracked bool
	shared       bool // a virtual environment with a name of its own, which may be a project's folder too
}

// isPeoples reports a file in f that no tool would make again. The .env files deep in dependencies are their authors'.
func (f *generated) isPeoples(name string) bool {
	top, _, deep := strings.Cut(name[len(f.path)+1:], "/")
	base := name[strings.LastIndexByte(name, '/')+1:]
	return strings.HasPrefix(base, ".env") && (f.kind == Build || !deep) || f.shared && !slices.Contains(venvParts, top)
}

// NewGenerated takes the evidence of any of some trees, and names as for NewJudge.
func NewGenerated(now *Files, names []string, all ...Tree) *Generated {
	g := &Generated{judge: NewJudge(now, slices.Concat(names, dependencyNames, buildNames)), folders: map[string]*generated{}}
	g.judge.files = trees{now, all}
	for i := range all {
		g.moments = append(g.moments, moment{pos: int64(i)})
	}
	return g
}

// Succeed saves g from parsing again what an earlier one, which may be nil, has parsed.
func (g *Generated) Succeed(earlier *Generated) {
	if earlier != nil {
		g.judge.parsed = earlier.judge.parsed
	}
}

// Folder returns the outermost generated folder at or above a path of the workspace, and its kind, or
// nothing. A file that git tracks, or would, lies in none, and nor does one that a person keeps there.
func (g *Generated) Folder(name string, isDir bool) (folder, kind string) {
	dir := name
	if !isDir {
		dir = Parent(name)
	}
	f := g.above(dir)
	if f == nil {
		return "", ""
	}
	if !isDir && (f.isPeoples(name) || !f.certain && !f.ignores(g.judge.dir+"/"+name) || f.holdsTracked && g.tracks(f, name)) {
		return "", ""
	}
	return f.path, f.kind
}

// Parent is path.Dir for a clean, relative path, at a fraction of the cost.
func Parent(name string) string {
	if i := strings.LastIndexByte(name, '/'); i >= 0 {
		return name[:i]
	}
	return "."
}

// tracks reports whether git tracked a path in f, or something below it, at any of the moments.
func (g *Generated) tracks(f *generated, name string) bool {
	return f.top != "" && slices.ContainsFunc(g.moments, func(at moment) bool {
		return g.judge.indexOf(f.repository, at).has(path.Join(g.judge.dir, name)[len(f.top):])
	})
}

func (g *Generated) above(dir string) *generated {
	f, known := g.folders[dir]
	if known || dir == "." {
		return f
	}
	f = g.above(Parent(dir))
	for i := 0; i < len(g.moments) && f == nil; i++ {
		f = g.examine(dir, g.moments[i])
	}
	g.folders[dir] = f
	return f
}

func (g *Generated) examine(name string, at moment) *generated {
	j, dir, base := g.judge, path.Join(g.judge.dir, name), path.Base(name)
	isVenv := j.files.had(path.Join(dir, venvMarker), at)
	certain := isVenv || base == "__pycache__" || base == "node_modules" && j.hasManifest(dir, at)
	if !certain && !j.madeByTool(dir, at) {
		return nil
	}
	f := &generated{path: name, kind: Build, repository: j.repositoryOf(dir, at), certain: certain}
	if isVenv || slices.Contains(dependencyNames, base) {
		f.kind = Dependencies
	}
	f.shared = isVenv && !slices.Contains(dependencyNames, base)
	f.certain = certain || f.top == "" && j.tagged(dir, at)
	if f.top == dir || !f.certain && !f.ignores(anyFileIn(dir)) {
		return nil
	}
	f.holdsTracked = g.tracks(f, name)
	return f
}

// Ignores reports whether git ignores a file of the workspace in any of the trees.
func (g *Generated) Ignores(name string) bool {
	name = path.Join(g.judge.dir, name)
	return slices.ContainsFunc(g.moments, func(at moment) bool { return g.judge.repositoryOf(path.Dir(name), at).ignores(name) })
}
