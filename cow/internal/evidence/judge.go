// Package evidence owns the verdict that a tool can make a file again.
//
// It takes three proofs: git ignores the file and its folder, git does not track it,
// and the folder has a CACHEDIR.TAG or its tool's manifest. Each is taken from the moment
// at which the snapshot began that saved the file, since that same command may have
// deleted them all. In doubt, a file is precious.
package evidence

import (
	"path"
	"slices"
	"strings"
)

// A Judge is good for as long as its timeline. It is not safe for concurrent use.
type Judge struct {
	files  source
	dir    string // of the workspace
	begins map[uint64]moment
	names  []string

	folders      memo[question, []string]
	repositories memo[question, repository]
	indexAt      memo[question, index]
	indexes      memo[edition, index]
	parsed       *parsedIndex
}

// A source has files as they were, by their absolute paths.
type source interface {
	had(name string, at moment) bool
	read(name string, at moment) ([]byte, error)
	edition(name string, at moment) (edition, error)
}

// NewJudge takes patterns for the names of folders that a manifest can vouch for.
// With none, nothing is regenerable.
func NewJudge(files *Files, names []string) *Judge {
	const small, large = 1 << 16, 16 // how many answers of each size are kept
	return &Judge{
		files: files, dir: files.Dir, begins: files.Timeline.begins, names: names, parsed: new(parsedIndex),
		folders: newMemo[question, []string](small), repositories: newMemo[question, repository](small),
		indexAt: newMemo[question, index](large), indexes: newMemo[edition, index](large),
	}
}

// Folder returns the outermost regenerable folder above a path of the workspace, or
// "". For a directory, it answers for all that is in it, and may return the directory.
func (j *Judge) Folder(snapshot uint64, name string, isDir bool) string {
	at, began := j.begins[snapshot]
	if !began {
		return ""
	}
	return j.folderAt(at, name, isDir)
}

// Regenerable reports whether a tool can make again all that is now in a directory, which has these names.
func (j *Judge) Regenerable(dir string, bases []string) bool {
	if j.folderAt(present, dir, true) == "" {
		return false
	}
	dir = path.Join(j.dir, dir)
	r := j.repositoryOf(dir, present)
	return !slices.ContainsFunc(bases, func(base string) bool { return !r.ignores(path.Join(dir, base)) })
}

func (j *Judge) folderAt(at moment, name string, isDir bool) string {
	if len(j.names) == 0 {
		return ""
	}
	name = path.Join(j.dir, name)
	file := name
	if isDir {
		file = anyFileIn(name)
	}
	for _, folder := range j.toolFolders(path.Dir(file), at) {
		if file == path.Join(folder, TagName) || file == path.Join(folder, ignoreName) {
			return "" // the evidence must outlast what it speaks for
		}
		r := j.repositoryOf(path.Dir(file), at)
		if len(folder) > len(r.top) && r.ignores(anyFileIn(folder)) && r.ignores(file) &&
			!j.mayTrack(r, name, at) && !j.mayTrack(r, name, present) {
			return strings.TrimPrefix(folder, j.dir+"/")
		}
	}
	return ""
}

// anyFileIn returns a path that only a pattern for all of dir matches.
func anyFileIn(dir string) string { return dir + "/\x00" }

// toolFolders lists those that tools made among dir and the folders above it, the outermost first.
func (j *Judge) toolFolders(dir string, at moment) []string {
	if dir == j.dir {
		return nil
	}
	return remember(j.folders, question{dir, at}, func() []string {
		above := j.toolFolders(path.Dir(dir), at)
		if !j.madeByTool(dir, at) {
			return above
		}
		return append(above[:len(above):len(above)], dir)
	})
}

type question struct {
	dir string
	at  moment
}

// A memo keeps answers, and starts anew when it is full.
type memo[K comparable, V any] struct {
	answers map[K]V
	limit   int
}

func newMemo[K comparable, V any](limit int) memo[K, V] { return memo[K, V]{map[K]V{}, limit} }

func remember[K comparable, V any](m memo[K, V], key K, answer func() V) V {
	if v, known := m.answers[key]; known {
		return v
	}
	v := answer()
	if len(m.answers) >= m.limit {
		clear(m.answers)
	}
	m.answers[key] = v
	return v
}
