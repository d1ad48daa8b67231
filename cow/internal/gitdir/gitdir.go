// Package gitdir owns what the files of a git directory mean: its refs, logs, stash, index and
// config at one moment of history. The layout is that of gitrepository-layout(5).
//
// Files are named by their paths in the git directory, and so are refs, whether loose or packed.
// A checkout is named by the prefix of its own files: "" for the main one, or "worktrees/NAME/".
package gitdir

import (
	"crypto/sha1" //nolint:gosec // for its size
	"crypto/sha256"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/gitgraph"
	"parallax/cow/internal/gitindex"
	"parallax/cow/internal/past"
)

// ErrFormat reports a file, or a way to keep refs, that this package cannot read.
var ErrFormat = errors.New("its format is not known")

// A Repo is a git directory at one moment. Its methods return nothing for what they cannot
// read, and Err then says why.
type Repo struct {
	past.Folder
	Err error

	refs Refs
}

// Open reads nothing yet.
func Open(dir past.Folder) *Repo { return &Repo{Folder: dir} }

func (r *Repo) fail(err error) {
	if r.Err == nil {
		r.Err = err
	}
}

// Text returns the contents of a file, or nil if there is none.
func (r *Repo) Text(name string) []byte {
	text, err := r.Read(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.fail(err)
	}
	return text
}

// Exists reports whether git would take the directory for a repository.
func (r *Repo) Exists() bool { return r.Has("HEAD") && r.IsDir("objects") && r.IsDir("refs") }

// IDSize is the length of the repository's ids in bytes.
func (r *Repo) IDSize() int {
	format := r.Config("config").Values("extensions.objectformat")
	if slices.ContainsFunc(format, func(value string) bool { return strings.Contains(value, "sha256") }) {
		return sha256.Size
	}
	return sha1.Size
}

// Checkouts lists the main one, which a bare repository has too, and the linked worktrees.
func (r *Repo) Checkouts() []string {
	checkouts := []string{""}
	for _, name := range r.List("worktrees") {
		if checkout := "worktrees/" + name + "/"; r.Has(checkout + "HEAD") {
			checkouts = append(checkouts, checkout)
		}
	}
	return checkouts
}

// Index returns what is staged in a checkout.
func (r *Repo) Index(checkout string) gitindex.Index {
	data := r.Text(checkout + "index")
	if data == nil {
		return gitindex.Index{}
	}
	index, ok := gitindex.Read(data, func(shared string) []byte { return r.Text(checkout + shared) })
	if !ok {
		r.fail(ErrFormat)
	}
	return index
}

// Config returns the settings in one file.
func (r *Repo) Config(name string) Config {
	config, ok := ParseConfig(r.Text(name))
	if !ok {
		r.fail(ErrFormat)
	}
	return config
}

// Obeyed lists the folder of hooks and the included settings that the config names in the working tree, from its top.
func (r *Repo) Obeyed() (names []string) {
	config := r.Config("config")
	add := func(dir, value string) {
		if name := path.Join(dir, value); value != "" && !path.IsAbs(value) && name != "." {
			names = append(names, name)
		}
	}
	add(".", config.Value("core.hookspath"))
	for _, value := range config.Values("include.path") {
		add(".git", unquote(value))
	}
	return names
}

// Objects returns those in the directory itself, and none that it borrows.
func (r *Repo) Objects() *gitgraph.Store { return gitgraph.NewStore(r.Sub("objects"), r.IDSize()) }

// Companions lists a file of objects, and for a pack the files that go with it. It is
// not ok unless history has them all.
func (r *Repo) Companions(name string) (names []string, ok bool) {
	names = []string{name}
	if stem, isPack := strings.CutSuffix(name, ".pack"); isPack {
		names = append(names, stem+".idx", stem+".rev", stem+".promisor", stem+".mtimes")
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !r.Has(name) })
	return names, !slices.ContainsFunc(names, func(name string) bool {
		_, err := r.Open(name)
		return err != nil
	})
}

// Borrows reports whether objects may lie in another repository, so that it does without them.
func (r *Repo) Borrows() bool {
	promised := func(base string) bool { return strings.HasSuffix(base, ".promisor") }
	return r.Has("objects/info/alternates") || slices.ContainsFunc(r.List("objects/pack"), promised)
}

// Graph reads commits and trees from some stores, as far back as the repository goes.
func (r *Repo) Graph(stores ...*gitgraph.Store) *gitgraph.Graph {
	graph := gitgraph.New(stores...)
	graph.Shallow = map[string]bool{}
	for id := range strings.FieldsSeq(string(r.Text("shallow"))) {
		graph.Shallow[id] = true
	}
	return graph
}
