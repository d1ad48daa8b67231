package restore

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/past"
	"parallax/cow/internal/planning"
)

// An installer fills a folder as the files beside it say.
type installer struct {
	folders []string
	tools   []tool // a lockfile comes before a manifest
}

type tool struct{ file, command string }

var installers = []installer{
	{[]string{"node_modules"}, []tool{
		{"pnpm-lock.yaml", "pnpm install"}, {"yarn.lock", "yarn install"}, {"bun.lock", "bun install"}, {"bun.lockb", "bun install"},
		{"package-lock.json", "npm install"}, {"npm-shrinkwrap.json", "npm install"}, {"package.json", "npm install"},
	}},
	{[]string{".venv", "venv"}, []tool{
		{"uv.lock", "uv sync"}, {"poetry.lock", "poetry install"}, {"pdm.lock", "pdm sync"}, {"Pipfile.lock", "pipenv sync"},
		{"Pipfile", "pipenv install"}, {"requirements.txt", "pip install -r requirements.txt"}, {"pyproject.toml", "pip install -e ."},
	}},
	{[]string{"vendor"}, []tool{{"composer.lock", "composer install"}, {"composer.json", "composer install"}}},
	{[]string{"vendor"}, []tool{{"Gemfile.lock", "bundle install"}, {"Gemfile", "bundle install"}}},
	{[]string{"vendor"}, []tool{{"go.mod", "go mod vendor"}}},
	{[]string{"deps"}, []tool{{"mix.lock", "mix deps.get"}, {"mix.exs", "mix deps.get"}}},
	{[]string{"Pods"}, []tool{{"Podfile.lock", "pod install"}, {"Podfile", "pod install"}}},
}

// An install is one folder of an installer, and what a plan does about it.
type install struct {
	dir, folder    string
	by             *installer
	filled, listed bool // it changes the folder, and one of the tools' files
}

// noteInstalls says where a plan leaves dependencies out of step with the files that list them.
func (a *attempt) noteInstalls(plan *planning.Plan) {
	for _, in := range installsOf(plan.Changes, plan.Staying) {
		at := path.Join(in.dir, in.folder)
		i := slices.IndexFunc(in.by.tools, func(t tool) bool { return a.wanted(path.Join(in.dir, t.file)) != nil })
		if i < 0 || a.view.Find(at, past.AsNow).Now == nil && !in.filled {
			continue
		}
		var why string
		switch stays := a.wanted(at) != nil; {
		case !stays && in.filled:
			why = "it goes"
		case slices.Contains(plan.Staying, at), in.listed && !in.filled:
			why = "it may no longer match " + in.by.tools[i].file
		case in.filled && !in.listed:
			why = "it changes, and " + in.by.tools[i].file + " does not"
		default:
			continue
		}
		plan.Notes = append(plan.Notes, planning.Problem{Path: at, Reason: fmt.Sprintf("%s; run %q again", why, in.by.tools[i].command)})
	}
}

func (a *attempt) wanted(at string) *past.Node { return a.view.Find(at, past.AsWanted).Want }

// installsOf returns those that some changes, or some folders that stay, may bear on.
func installsOf(changes []planning.Change, spared []string) (installs []*install) {
	known := map[install]*install{}
	find := func(dir, folder string, by *installer) *install {
		key := install{dir: dir, folder: folder, by: by}
		if known[key] == nil {
			known[key] = new(key)
			installs = append(installs, known[key])
		}
		return known[key]
	}
	for i := range installers {
		by := &installers[i]
		for _, folder := range by.folders {
			for _, c := range changes {
				switch above, below, inside := cutAt(c.Path, folder); {
				case inside && !isCache(below):
					find(above, folder, by).filled = true
				case !inside && by.reads(path.Base(c.Path)):
					find(path.Dir(c.Path), folder, by).listed = true
				}
			}
			for _, at := range spared {
				if path.Base(at) == folder {
					find(path.Dir(at), folder, by)
				}
			}
		}
	}
	return installs
}

func (in *installer) reads(file string) bool {
	return slices.ContainsFunc(in.tools, func(t tool) bool { return t.file == file })
}

// cutAt splits a path at the first of its names that is folder.
func cutAt(at, folder string) (above, below string, found bool) {
	if !strings.Contains(at, folder) {
		return "", "", false
	}
	above, below, found = strings.Cut("/"+at+"/", "/"+folder+"/")
	return path.Join(".", above), below, found
}

// isCache takes a path in a folder of dependencies.
func isCache(at string) bool {
	return strings.HasPrefix(at, ".vite") || strings.HasPrefix(at, ".cache/") || strings.Contains(at, "__pycache__/")
}
