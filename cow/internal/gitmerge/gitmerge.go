// Package gitmerge owns the merge of a git directory that a parallax branch has used. Here that
// is called the tip, and "branch" is git's word.
//
// Three things hold afterwards. Each ref of the main tree leads to all that it did. Each commit that
// the tip has put on a ref or in the stash has one here too, with its objects, unless an earlier merge
// brought it or a problem says why not. And nothing has arrived that makes git run a program.
package gitmerge

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitgraph"
	"parallax/cow/internal/past"
)

// A Request has one git directory at three moments. It may be missing at any of them.
type Request struct {
	Name           string // of the parallax branch
	Path           string // of the git directory in the workspace
	Base, Tip, Now past.Folder
	Merges         []past.Merged // of the same tip, oldest first
}

func (r Request) sub(name string) Request {
	return Request{r.Name, path.Join(r.Path, name), r.Base.Sub(name), r.Tip.Sub(name), r.Now.Sub(name), r.Merges}
}

// A Result says what a git directory is to get, by paths in it. It loses nothing.
type Result struct {
	Module  string // its own path in the git directory that was asked for, or "."
	Folders []string
	Copies  map[string]past.State
	Writes  map[string][]byte

	Notes    []string
	Problems []string // work that does not arrive
}

type merge struct {
	Result
	name, path     string
	base, tip, now *gitdir.Repo
	earlier        []past.Merged
	agreed         agreement

	objects
	graph *gitgraph.Graph // has the objects of all three moments
	refs  gitdir.Refs     // as they are to be
	homes map[string]string
}

// Plan returns the results for a git directory and for those of its submodules.
func Plan(r Request) []Result { return plan(r, ".") }

func plan(top Request, module string) []Result {
	r := top.sub(module)
	m := &merge{
		Result: Result{Module: module, Copies: map[string]past.State{}, Writes: map[string][]byte{}},
		name:   r.Name, path: r.Path, base: gitdir.Open(r.Base), tip: gitdir.Open(r.Tip), now: gitdir.Open(r.Now), earlier: r.Merges,
	}
	stands := m.run()
	if err := cmp.Or(m.base.Err, m.tip.Err, m.now.Err); err != nil {
		m.Result, stands = Result{Module: module}, m.now.Exists()
		m.refuse("the repository cannot be read: " + err.Error())
	}
	results := []Result{m.Result}
	if stands {
		for _, name := range modulesIn(r.Tip, "modules") {
			results = append(results, plan(top, path.Join(module, name))...)
		}
	}
	return results
}

// modulesIn finds git directories at any depth, as the name of a submodule may have slashes.
func modulesIn(f past.Folder, dir string) (names []string) {
	if gitdir.Open(f.Sub(dir)).Exists() && dir != "modules" {
		return []string{dir}
	}
	for _, base := range f.List(dir) {
		names = append(names, modulesIn(f, dir+"/"+base)...)
	}
	return names
}

// run reports whether the main tree is to have the repository.
func (m *merge) run() (stands bool) {
	changed := slices.DeleteFunc(m.base.Changed(m.tip.Folder, "."), func(name string) bool { return strings.HasPrefix(name, "modules/") })
	switch {
	case !m.tip.Exists() && m.now.IsDir("."):
		m.note("it stays as it is, as %s has no repository there", m.name)
	case !m.tip.Exists():
	case !m.base.IsDir(".") && !m.now.Has("."):
		m.adopt(changed)
		return true
	case !slices.ContainsFunc(changed, isHistory):
		m.noteSettings(changed)
	case !m.now.Exists():
		m.refuse("the main tree has no repository there any more")
	case m.now.Has("reftable") || m.tip.Has("reftable"):
		m.refuse("refs in the reftable format cannot be merged")
	case m.now.IDSize() != m.tip.IDSize():
		m.refuse("the two repositories name their objects by different hashes")
	default:
		m.mergeHistory(changed)
		m.noteSettings(changed)
	}
	return m.now.Exists()
}

func isHistory(name string) bool {
	part := gitdir.PartOf(name)
	return part == gitdir.Ref || part == gitdir.Stored || name == gitdir.LogName(gitdir.Stash) || strings.HasPrefix(name, "reftable/")
}

func (m *merge) mergeHistory(changed []string) {
	m.refs, m.homes = maps.Clone(m.now.Refs()), map[string]string{}
	m.openObjects()
	m.agreed = m.lastAgreement()
	m.bringAdded(changed)
	m.mergeRefs()
	m.mergeHeads()
	m.mergeStash()
	m.writeRefs()
	m.explainFiles()
}

func (m *merge) note(format string, args ...any) {
	m.Notes = append(m.Notes, fmt.Sprintf(format, args...))
}

func (m *merge) refuse(why string) {
	m.Problems = append(m.Problems, fmt.Sprintf("the commits stay in %s, as %s; git can fetch them from the folder that \"parallax branch path %s\" prints", m.name, why, m.name))
}

// noteSettings names what the tip has changed, and never arrives.
func (m *merge) noteSettings(changed []string) {
	var left []string
	if was, ok := gitdir.ParseConfig(m.base.Text("config")); ok && slices.Contains(changed, "config") {
		is, _ := gitdir.ParseConfig(m.tip.Text("config"))
		present, _ := gitdir.ParseConfig(m.now.Text("config"))
		for _, key := range was.Changed(is) {
			if is.Value(key) != present.Value(key) {
				left = append(left, gitdir.ShowKey(key))
			}
		}
	}
	m.noteLeft(append(left, slices.DeleteFunc(slices.Clone(changed), func(name string) bool { return !isHook(name) })...))
}

func isHook(name string) bool {
	return strings.HasPrefix(name, "hooks/") && path.Ext(name) != ".sample"
}

func (m *merge) noteLeft(settings []string) {
	const most = 5
	if len(settings) > most {
		settings = append(settings[:most], fmt.Sprintf("and %d more", len(settings)-most))
	}
	if len(settings) > 0 {
		m.note("git's settings and hooks are never merged: %s", strings.Join(settings, ", "))
	}
}
