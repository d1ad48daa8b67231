package gitindex

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func (r repo) index(data []byte) Index {
	x, ok := Read(data, r.read)
	if !ok {
		r.Fatal("the index does not parse")
	}
	return x
}

func TestGitReadsAnIndexThatIsWritten(t *testing.T) {
	for hash, size := range map[string]int{"sha1": 20, "sha256": 32} {
		t.Run(hash, func(t *testing.T) {
			r := newRepo(t, hash, "git update-index --skip-worktree b; git update-index --index-version 4 --split-index")
			old := r.index(r.run("git ls-files -st >.git/listed"))
			later := r.index(r.run("echo more >>a; : >new; git add a; git add -N new; git rm -q --cached dir/f7"))
			changed, changes := old.Changed(later), map[string]Staged{}
			if !slices.Equal(changed, []string{"a", "dir/f7", "new"}) {
				t.Fatalf("the changes are %q", changed)
			}
			for _, name := range changed {
				changes[name] = old.At(name)
			}
			// Neither of these can be staged beside what is there.
			changes["dir"], changes["b/c"] = Staged{{path: "dir", id: old.At("a")[0].id}}, Staged{{path: "b/c", id: old.At("a")[0].id}}
			if err := os.WriteFile(filepath.Join(r.dir, ".git/index"), later.With(changes).Bytes(size), 0o644); err != nil {
				t.Fatal(err)
			}
			// The files that were not restaged keep their stat data, so that git need not read them.
			r.run(`git ls-files -st | cmp - .git/listed; test "$(git diff-files --name-only a dir | xargs)" = "a dir/f7"`)
		})
	}
}
