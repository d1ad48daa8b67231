package forecast

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"parallax/agent/internal/repository"
)

// maxSize is that of a guarded file which git may write.
const maxSize = 1 << 20

// A version is an entry of a tree or of the index. The zero value is none.
type version struct{ mode, id string }

func (v version) regular() bool { return strings.HasPrefix(v.mode, "100") }

// A state has the guarded files of a tree, or of the index.
type state map[string]version

// pathsOf lists those that any of the states has.
func pathsOf(states ...state) []string {
	all := state{}
	for _, s := range states {
		maps.Copy(all, s)
	}
	return slices.Sorted(maps.Keys(all))
}

// tree is empty for a revision that does not exist, such as the parent of the first commit.
func (f *forecast) tree(revision string) state {
	if revision == "" {
		return state{}
	}
	return f.entries(revision, 2, "ls-tree", "-r", "-z", revision)
}

func (f *forecast) index() state { return f.entries(":", 1, "ls-files", "-z", "--stage") }

// entries reads lines of a mode, other words and a path, of which one is the id.
func (f *forecast) entries(key string, idAt int, args ...string) state {
	if f.states[key] == nil {
		f.states[key] = state{}
		for _, entry := range f.listGuarded(args...) {
			head, path, _ := strings.Cut(entry, "\t")
			if words := strings.Fields(head); len(words) == 3 {
				if _, unmerged := f.states[key][path]; unmerged {
					words[idAt] = "unmerged"
				}
				f.states[key][path] = version{words[0], words[idAt]}
			}
		}
	}
	return f.states[key]
}

func (f *forecast) listGuarded(args ...string) []string {
	return f.list(f.repo.Top, slices.Concat([]string{"--literal-pathspecs"}, args, []string{"--"}, f.guarded)...)
}

// A file is what a checkout has at a path.
type file struct {
	exists, regular bool
	contents        []byte // or the target of a symlink
}

func readFile(top, path string) file {
	path = filepath.Join(top, path)
	if target, err := os.Readlink(path); err == nil {
		return file{exists: true, contents: []byte(target)}
	}
	opened, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return file{}
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return file{exists: true}
	}
	contents, err := io.ReadAll(io.LimitReader(opened, 64*maxSize))
	return file{true, err == nil && len(contents) <= maxSize, contents}
}

func (f file) is(v version) bool {
	return !f.exists && v == version{} || f.exists && slices.Contains(repository.IDs(f.contents), v.id)
}

// NoteCheckout remembers the present contents of the guarded files, so that git may bring them back.
func NoteCheckout(repo *repository.Repository, guarded []string) error {
	for _, name := range guarded {
		err := filepath.WalkDir(filepath.Join(repo.Top, name), func(path string, entry fs.DirEntry, _ error) error {
			if entry == nil || !entry.Type().IsRegular() { // most are not there
				return nil
			}
			path = strings.TrimPrefix(path, repo.Top+"/")
			if present := readFile(repo.Top, path); present.regular {
				return repo.Saw(path, present.contents)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
