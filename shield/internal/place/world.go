package place

import (
	"io"
	"io/fs"
	"path"
	"strings"

	"parallax/internal/fspath"
	"parallax/shield/internal/fold"
	"parallax/shield/internal/glob"
)

// Files is all that Shield sees of the filesystem.
type Files interface {
	Readlink(name string) (string, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	Open(name string) (io.ReadCloser, error)
}

// A World is the machine as Shield knows it.
type World struct {
	Root, Home, Temp string
	RootNames        []string
	RootViews        [][]string
	Files            Files

	dirs       map[string]string
	homeNames  []string
	homes      string   // the folder of the sessions' private homes, with a slash
	notScratch []string // directories in temporary space that are no scratch
}

// NewWorld resolves a workspace's root, and the directories that an environment names.
func NewWorld(root string, getenv func(string) string, files Files) *World {
	w := &World{Files: files, dirs: map[string]string{}}
	dir := func(variable, fallback string) string {
		if set := getenv(variable); path.IsAbs(set) {
			fallback = set
		}
		w.dirs[variable] = w.Real(fallback)
		return w.dirs[variable]
	}
	w.Home, w.Temp = dir("HOME", "/nonexistent"), dir("TMPDIR", "/tmp")
	for variable, name := range map[string]string{
		"XDG_CONFIG_HOME": ".config", "XDG_CACHE_HOME": ".cache", "XDG_STATE_HOME": ".local/state", "XDG_DATA_HOME": ".local/share",
		"GOPATH": "go", "CARGO_HOME": ".cargo",
	} {
		dir(variable, w.Home+"/"+name)
	}
	w.homes = w.Real(w.Dir("XDG_DATA_HOME")+"/parallax/homes") + "/"
	w.Root = w.Real(root)
	w.RootNames, w.homeNames = glob.Split(w.Root), glob.Split(fold.Lower(w.Home))
	w.RootViews = w.views(nil, w.Root)
	// What lies beside a workspace or a home in temporary space is likely to be someone's work too.
	for _, dir := range []string{w.Root, w.Home} {
		for _, top := range w.tempDirs() {
			if rest, ok := strings.CutPrefix(dir, top+"/"); ok {
				first, _, _ := strings.Cut(rest, "/")
				w.notScratch = append(w.notScratch, top+"/"+first)
			}
		}
	}
	return w
}

// Dir returns the directory that a variable such as XDG_STATE_HOME stands for.
func (w *World) Dir(variable string) string { return w.dirs[variable] }

// IsDir reports whether p is known to be a directory.
func (w *World) IsDir(p *Path) bool {
	if p.Zone == Unknown || p.Wild {
		return false
	} else if fspath.Within(w.Root, p.Abs) || fspath.Within(w.Home, p.Abs) || len(p.Names) == 1 && p.Zone != Workspace {
		return true
	}
	_, err := w.Files.ReadDir(p.Abs)
	return err == nil
}

// Inside returns a path that is known to be resolved, and is relative to the root. It has no views.
func (w *World) Inside(name string) *Path {
	abs := path.Join(w.Root, path.Clean("/"+name))
	return &Path{Abs: abs, Names: glob.Split(abs), Zone: Workspace}
}
