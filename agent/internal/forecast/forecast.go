// Package forecast owns the question of what a git command is about to do to guarded files.
//
// Git replaces one file after another, and goes on when it cannot. So a command is whole only
// if each version that it will write is known beforehand, and allowed. A wrong forecast costs
// no safety, as the mount checks every byte.
package forecast

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"parallax/agent/internal/repository"
)

// A Refusal says why a command must not start.
type Refusal struct{ Path, Reason string }

func (r *Refusal) Error() string { return r.Path + " " + r.Reason }

// The reasons.
const (
	unknown  = "would get contents that it has had neither in the checkout nor in a commit from outside a session"
	removed  = "would be removed"
	moved    = "would be moved"
	mixed    = "has changed on both sides, and would have to be merged"
	special  = "is or would become a symlink, or is too large to check"
	filtered = "is rewritten by a filter, so its contents cannot be checked"
)

// A Change is one that a command may make only with the user's consent.
type Change struct {
	Path     string
	Contents []byte
	Removes  bool
}

// Refusal is for as long as the user has not consented.
func (c Change) Refusal() *Refusal {
	if c.Removes {
		return &Refusal{c.Path, removed}
	}
	return &Refusal{c.Path, unknown}
}

// An Outcome is what a command may do to guarded files.
type Outcome struct {
	// Versions has, by path, the contents that it may give them. It may also remove them.
	Versions map[string][][]byte
	// Foreign is the part of that which goes beyond the user's own versions.
	Foreign []Change
}

// A forecast collects what one command may write.
type forecast struct {
	ctx     context.Context
	repo    *repository.Repository
	guarded []string
	Command

	states  map[string]state
	writes  map[string][]version
	foreign []Change
	refusal *Refusal
}

// Of takes guarded paths that start at the top of the repository. The error may be a *Refusal.
func Of(ctx context.Context, repo *repository.Repository, guarded []string, c Command) (Outcome, error) {
	predict := commands[c.Name]
	if predict == nil || len(guarded) == 0 || c.Has("-h", "--help") || c.picksHunks() {
		return Outcome{}, nil
	}
	if err := NoteCheckout(repo, guarded); err != nil {
		return Outcome{}, err
	}
	f := &forecast{ctx: ctx, repo: repo, guarded: guarded, Command: c, states: map[string]state{}, writes: map[string][]version{}}
	predict(f)
	if f.refusal != nil {
		return Outcome{}, f.refusal
	}
	all := map[string][][]byte{}
	for _, path := range slices.Sorted(maps.Keys(f.writes)) {
		var err error
		if all[path], err = f.contents(path); err != nil {
			return Outcome{}, err
		}
	}
	return Outcome{all, f.foreign}, nil
}

// picksHunks reports whether the command asks which parts of a file to write, which nothing can foresee.
func (c Command) picksHunks() bool {
	return c.Has("-p", "--patch") && c.Name != "apply" && c.Name != "am"
}

func (f *forecast) put(path string, v version) {
	if !slices.Contains(f.writes[path], v) {
		f.writes[path] = append(f.writes[path], v)
	}
}

// contents has the present ones among them, since git also rewrites a file whose times have changed.
func (f *forecast) contents(path string) (all [][]byte, _ error) {
	present := readFile(f.repo.Top, path)
	if present.regular {
		all = append(all, present.contents)
	}
	for _, v := range f.writes[path] {
		switch {
		case present.is(v):
			if present.regular {
				all = append(all, lineEndings(bytes.ReplaceAll(present.contents, []byte("\r\n"), []byte("\n")))...)
			}
		case present.exists && !present.regular || v != version{} && !v.regular():
			return nil, &Refusal{path, special}
		case v == version{}:
		case f.isFiltered(path) && v == f.index()[path]:
			return nil, nil // as a rule, git leaves it alone
		case f.isFiltered(path):
			return nil, &Refusal{path, filtered}
		default:
			blob, err := f.blob(path, v.id)
			if err != nil {
				return nil, err
			}
			all = append(all, lineEndings(blob)...)
		}
	}
	return all, nil
}

// lineEndings returns a blob as it is, and as git writes it where lines end in CRLF.
func lineEndings(blob []byte) [][]byte {
	return [][]byte{blob, bytes.ReplaceAll(bytes.ReplaceAll(blob, []byte("\r\n"), []byte("\n")), []byte("\n"), []byte("\r\n"))}
}

func (f *forecast) isFiltered(path string) bool {
	answers := f.list(f.repo.Top, "check-attr", "-z", "filter", "working-tree-encoding", "--", path)
	for answer := range slices.Chunk(answers, 3) { // the path, the attribute and its value
		if value := answer[len(answer)-1]; value != "unspecified" && value != "unset" {
			return true
		}
	}
	return false
}

// blob checks the hash, since a session can write any bytes under an object's name.
func (f *forecast) blob(path, id string) ([]byte, error) {
	if remembered, contents := f.repo.Remembered(path, id); remembered == id {
		return contents, nil
	}
	known, err := f.repo.Known(f.ctx, path, id)
	if err != nil {
		return nil, &Refusal{path, fmt.Sprintf("has a history that cannot be read (%v)", err)}
	}
	var size int
	if _, err := fmt.Sscan(f.line("cat-file", "-s", id), &size); err != nil {
		return nil, &Refusal{path, "would get contents that have not been fetched yet"}
	} else if size > maxSize {
		return nil, &Refusal{path, special}
	}
	blob, err := f.repo.Git(f.ctx, "", "", "cat-file", "blob", id)
	if err != nil || !slices.Contains(repository.IDs([]byte(blob)), id) {
		return nil, &Refusal{path, unknown}
	} else if !known {
		f.foreign = append(f.foreign, Change{Path: path, Contents: []byte(blob)})
	}
	return []byte(blob), nil
}

// line returns the first that git prints, or "". What git cannot answer here, the command will not find either.
func (f *forecast) line(args ...string) string {
	output, _ := f.repo.Git(f.ctx, f.repo.Top, "", args...)
	first, _, _ := strings.Cut(output, "\n")
	return first
}

func (f *forecast) list(dir string, args ...string) []string {
	output, _ := f.repo.Git(f.ctx, dir, "", args...)
	return repository.Fields(output)
}
