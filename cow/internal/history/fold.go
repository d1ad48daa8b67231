package history

import (
	"slices"
	"strings"

	"parallax/cow/internal/evidence"
	"parallax/cow/internal/past"
	"parallax/internal/fspath"
	"parallax/internal/pathspec"
)

// The kinds of Folder.
const (
	Dependencies = evidence.Dependencies
	Build        = evidence.Build
	Git          = "git"
)

// A Folder is one whose files tools write, and people do not read.
type Folder struct{ Path, Kind string }

// Generated returns the test of which such folder a path is, or lies in. It gives the zero Folder
// for none. The evidence is that of two moments, and of the present.
func (v *View) Generated(before, after past.Moment) func(path string, isDir bool) Folder {
	now, err := evidence.PresentFiles(v.chronicle.Folder)
	if err != nil && v.Err == nil {
		v.Err = err
	}
	generated := evidence.NewGenerated(now, *v.chronicle.Regenerable.Load(), treeAt{v, before}, treeAt{v, after}, treeAt{v, past.At(past.Now)})
	return func(path string, isDir bool) Folder {
		if dir := gitDirAbove(path, isDir); dir != "" {
			if outer, kind := generated.Folder(dir, true); outer != "" {
				return Folder{outer, kind}
			}
			return Folder{dir, Git}
		}
		dir, kind := generated.Folder(path, isDir)
		return Folder{dir, kind}
	}
}

// gitDirAbove returns the outermost directory named .git at or above a path, or "".
func gitDirAbove(path string, isDir bool) string {
	if isDir {
		path += "/"
	}
	i := strings.Index("/"+path, "/.git/")
	if i < 0 {
		return ""
	}
	return path[:i+len(".git")]
}

// treeAt is an evidence.Tree.
type treeAt struct {
	view   *View
	moment past.Moment
}

func (t treeAt) Has(name string) bool { return t.view.Peek(t.moment, name).Node.IsFile() }

func (t treeAt) Read(name string) ([]byte, bool) {
	const limit = 256 << 20 // the index of a few million paths
	return t.view.Text(t.view.Peek(t.moment, name), limit)
}

// fold puts one difference in the place of all those in each Folder that no pathspec leads into.
func (v *View) fold(r result, paths pathspec.Set) (shown []past.Difference) {
	generated, roots := v.Generated(r.before, r.after), paths.Roots()
	folderOf := func(path string, isDir bool) Folder {
		f := generated(path, isDir)
		if f.Path != "" && slices.ContainsFunc(roots, func(root string) bool { return fspath.Within(root, f.Path) }) {
			return Folder{}
		}
		return f
	}
	folds := map[Folder]*past.Fold{}
	add := func(d past.Difference, f Folder) {
		if f.Path == "" {
			shown = append(shown, d)
			return
		}
		if folds[f] == nil {
			whole := v.foldOf(r, f)
			folds[f], shown = whole.Fold, append(shown, whole)
		}
		if !d.IsDir() {
			folds[f].Files++
		}
	}
	for _, d := range r.differences {
		here := folderOf(d.Path, d.IsDir())
		if d.From != "" && !d.Carried {
			if there := folderOf(d.From, d.IsDir()); there != here { // what leaves or enters is shown to come or to go
				add(past.Difference{Path: d.From, Before: d.Before, Unknown: d.Unknown}, there)
				d = past.Difference{Path: d.Path, After: d.After, Unknown: d.Unknown}
			}
		}
		if !d.Carried || here.Path == "" {
			add(d, here)
		}
	}
	sortByPath(shown)
	return shown
}

// foldOf has yet to count the files.
func (v *View) foldOf(r result, f Folder) past.Difference {
	effect := past.EffectModified
	switch was, is := v.Peek(r.before, f.Path).Node.IsDir(), v.Peek(r.after, f.Path).Node.IsDir(); {
	case is && !was:
		effect = past.EffectCreated
	case was && !is:
		effect = past.EffectDeleted
	}
	d := past.Untold(f.Path, effect, true, nil)
	d.Fold = &past.Fold{Kind: f.Kind}
	if f.Kind == Git {
		d.Fold.Activity = GitActivity(v.View, r.before, r.after, f.Path)
	}
	return d
}
