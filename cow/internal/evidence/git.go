package evidence

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"parallax/cow/internal/gitindex"
)

const ignoreName = ".gitignore"

// A repository is what git knows of one directory at one moment. The zero value ignores nothing.
type repository struct {
	top, gitDir string
	patterns    []gitignore.Pattern // the last counts most
}

func names(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
}

func (r repository) ignores(file string) bool {
	return gitignore.NewMatcher(r.patterns).Match(names(file), false)
}

// repositoryOf returns the innermost one around dir, with the patterns that apply there.
func (j *Judge) repositoryOf(dir string, at moment) repository {
	return remember(j.repositories, question{dir, at}, func() (r repository) {
		gitDir, err := j.gitDirOf(dir, at)
		switch {
		case err == nil:
			r = j.withPatterns(repository{top: dir, gitDir: gitDir}, dir, path.Join(j.commonDir(gitDir, at), "info/exclude"), at)
		case errors.Is(err, errAbsent) && dir != "/" && path.Base(dir) != ".git":
			r = j.repositoryOf(path.Dir(dir), at)
		}
		return j.withPatterns(r, dir, path.Join(dir, ignoreName), at)
	})
}

// gitDirOf also follows the file that stands for .git in a worktree or a submodule.
func (j *Judge) gitDirOf(dir string, at moment) (string, error) {
	dotGit := path.Join(dir, ".git")
	if j.files.had(path.Join(dotGit, "HEAD"), at) {
		return dotGit, nil
	}
	pointer, err := j.files.read(dotGit, at)
	if err != nil {
		return "", err
	}
	target := resolve(dir, strings.TrimPrefix(string(pointer), "gitdir:"))
	if !j.files.had(path.Join(target, "HEAD"), at) {
		return "", errUnknown
	}
	return target, nil
}

// commonDir returns the directory that worktrees share.
func (j *Judge) commonDir(gitDir string, at moment) string {
	pointer, _ := j.files.read(path.Join(gitDir, "commondir"), at) // without one, it is gitDir
	return resolve(gitDir, string(pointer))
}

func resolve(dir, pointer string) string {
	target := strings.TrimSpace(pointer)
	if path.IsAbs(target) {
		return path.Clean(target)
	}
	return path.Join(dir, target)
}

// withPatterns adds those of a file, which apply below dir. If it cannot be read, nothing is known.
func (j *Judge) withPatterns(r repository, dir, file string, at moment) repository {
	if r.top == "" {
		return r
	}
	text, err := j.files.read(file, at)
	if err != nil && !errors.Is(err, errAbsent) {
		return repository{}
	}
	r.patterns = slices.Clip(r.patterns)
	for line := range strings.Lines(string(text)) {
		line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "[!", "[^") // the library knows only the latter
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			r.patterns = append(r.patterns, gitignore.ParsePattern(line, names(dir)))
		}
	}
	return r
}

// An index is what git tracked. The zero value stands for one that is not known.
type index struct {
	known   bool
	tracked gitindex.Tracked
}

// mayTrack is true unless the index of that moment is known, and has nothing at name.
func (j *Judge) mayTrack(r repository, name string, at moment) bool {
	x := j.indexOf(r, at)
	return !x.known || x.has(name[len(r.top):])
}

// has takes a path below the top of the repository.
func (x index) has(name string) bool { return x.tracked.Touches(strings.TrimPrefix(name, "/")) }

func (j *Judge) indexOf(r repository, at moment) index {
	return remember(j.indexAt, question{r.gitDir, at}, func() index { return j.readIndex(r.gitDir, at) })
}

// A parsedIndex is the last that was read. Most work leaves the index alone, so the next is often the same.
type parsedIndex struct {
	gitDir string
	data   []byte
	index  index
}

func (j *Judge) readIndex(gitDir string, at moment) index {
	name := path.Join(gitDir, "index")
	version, err := j.files.edition(name, at)
	if err != nil {
		return index{known: errors.Is(err, errAbsent)} // there is none before the first "git add"
	}
	return remember(j.indexes, version, func() index {
		data, _ := j.files.read(name, at) // nothing does not parse
		if j.parsed.index.known && j.parsed.gitDir == gitDir && bytes.Equal(j.parsed.data, data) {
			return j.parsed.index
		}
		var x index
		x.tracked, x.known = gitindex.Paths(data, func(shared string) []byte {
			data, _ := j.files.read(path.Join(gitDir, shared), at)
			return data
		})
		*j.parsed = parsedIndex{gitDir, data, x}
		return x
	})
}
