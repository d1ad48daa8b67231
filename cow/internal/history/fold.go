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

func (v *View) evidenceOf(before, after past.Moment) *evidence.Generated {
	now, err := evidence.PresentFiles(v.chronicle.Folder)
	if err != nil && v.Err == nil {
		v.Err = err
	}
	g := evidence.NewGenerated(now, *v.chronicle.Regenerable.Load(), treeAt{v, before}, treeAt{v, after}, treeAt{v, past.At(past.Now)})
	g.Succeed(v.evidence)
	v.evidence = g
	return g
}

// markIgnored sets Ignored for the files that git ignores.
func (v *View) markIgnored(r result) {
	git := v.evidenceOf(r.before, r.after)
	for i, d := range r.differences {
		r.differences[i].Ignored = !d.IsDir() && git.Ignores(d.Path)
	}
}

// Generated returns the test of which such folder a path is, or lies in. It gives the zero Folder
// for none. The evidence is that of two moments, and of the present.
func (v *View) Generated(before, after past.Moment) func(path string, isDir bool) Folder {
	generated := v.evidenceOf(before, after)
	return func(path string, isDir bool) Folder {
		if dir := GitDirAbove(path, isDir); dir != "" {
			if outer, kind := generated.Folder(dir, true); outer != "" {
				return Folder{outer, kind}
			}
			return Folder{dir, Git}
		}
		dir, kind := generated.Folder(path, isDir)
		return Folder{dir, kind}
	}
}

// GitDirAbove returns the outermost directory named .git at or above a path, or "".
func GitDirAbove(path string, isDir bool) string {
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

// foldable is Generated, less the folders that a pathspec leads into.
func (v *View) foldable(before, after past.Moment, paths pathspec.Set) func(path string, isDir bool) Folder {
	generated, roots := v.Generated(before, after), paths.Roots()
	return func(path string, isDir bool) Folder {
		f := generated(path, isDir)
		if f.Path != "" && slices.ContainsFunc(roots, func(root string) bool { return fspath.Within(root, f.Path) }) {
			return Folder{}
		}
		return f
	}
}

// A folding puts one difference in the place of all those in each foldable folder.
type folding struct {
	view          *View
	before, after past.Moment
	paths         pathspec.Set
	folderOf      func(path string, isDir bool) Folder

	shown []past.Difference
	folds map[Folder]*past.Fold
}

func (v *View) fold(r result, paths pathspec.Set) ([]past.Difference, error) {
	f := &folding{view: v, before: r.before, after: r.after, paths: paths, folderOf: v.foldable(r.before, r.after, paths), folds: map[Folder]*past.Fold{}}
	for _, d := range r.differences {
		here := f.folderOf(d.Path, d.IsDir())
		if d.From != "" && (!d.Carried || here.Path == "") {
			if there := f.folderOf(d.From, d.IsDir()); there != here { // what leaves or enters is shown to come or to go
				f.add(past.Difference{Path: d.From, Before: d.Before, Unknown: d.Unknown}, there)
				d = past.Difference{Path: d.Path, After: d.After, Unknown: d.Unknown}
			}
		}
		if !d.Carried || here.Path == "" {
			f.add(d, here)
		}
	}
	if r.skim != nil {
		if err := r.skim.count(f); err != nil {
			return nil, err
		}
	}
	sortByPath(f.shown)
	return f.shown, nil
}

func (f *folding) add(d past.Difference, folder Folder) {
	if folder.Path == "" {
		f.shown = append(f.shown, d)
	} else if fold := f.foldOf(folder); !d.IsDir() {
		fold.Files++
	}
}

// foldOf adds the folder's difference the first time.
func (f *folding) foldOf(folder Folder) *past.Fold {
	if fold := f.folds[folder]; fold != nil {
		return fold
	}
	effect := past.EffectModified
	switch was, is := f.view.Peek(f.before, folder.Path).Node.IsDir(), f.view.Peek(f.after, folder.Path).Node.IsDir(); {
	case is && !was:
		effect = past.EffectCreated
	case was && !is:
		effect = past.EffectDeleted
	}
	d := past.Untold(folder.Path, effect, true, nil)
	d.Fold = &past.Fold{Kind: folder.Kind}
	if folder.Kind == Git {
		d.Fold.Activity = GitActivity(f.view.View, f.before, f.after, folder.Path)
	}
	f.folds[folder], f.shown = d.Fold, append(f.shown, d)
	return d.Fold
}
