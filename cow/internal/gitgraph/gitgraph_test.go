package gitgraph

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

// memory is a directory of objects.
type memory map[string][]byte

func (m memory) Has(name string) bool { return m[name] != nil }

func (m memory) List(dir string) (bases []string) {
	for _, name := range slices.Sorted(maps.Keys(m)) {
		if path.Dir(name) == dir {
			bases = append(bases, path.Base(name))
		}
	}
	return bases
}

func (m memory) Open(name string) (*io.SectionReader, error) {
	return io.NewSectionReader(bytes.NewReader(m[name]), 0, int64(len(m[name]))), nil
}

type repo struct {
	testing.TB
	dir string
}

// newRepo has a merge, a tag, and trees and commits that are alike enough to be packed as deltas.
func newRepo(t testing.TB, hash, then string) repo {
	r := repo{t, t.TempDir()}
	r.run(`git init -q -b main --object-format=` + hash + `
		mkdir dir; for i in $(seq 30); do echo $i >dir/f$i; done
		commit() { echo $1 >dir/$1; git add .; git commit -qm "$1 $(seq 200)"; }
		commit a; commit b; git switch -qc side; commit c; commit d; git switch -q main; commit e
		git merge -qm merge side~; git tag -am tag v1
		` + then)
	return r
}

func (r repo) run(script string) []string {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = r.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.com"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.Fields(string(output))
}

func (r repo) objects() memory {
	files, dir := memory{}, os.DirFS(r.dir+"/.git/objects")
	err := fs.WalkDir(dir, ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files[name], err = fs.ReadFile(dir, name)
		}
		return err
	})
	if err != nil {
		r.Fatal(err)
	}
	return files
}

func (r repo) expect(got []string, script string) {
	r.Helper()
	if got, want := slices.Compact(slices.Sorted(slices.Values(got))), r.run(script+" | sort"); !slices.Equal(got, want) {
		r.Errorf("%s gives %q, and we give %q", script, want, got)
	}
}

func TestAgainstGit(t *testing.T) {
	for _, c := range []struct{ hash, then string }{
		{"sha1", ""},
		{"sha1", "git -c repack.useDeltaBaseOffset=false repack -qad"},
		{"sha256", "git gc -q"},
		{"sha1", "git gc -q; rm .git/objects/pack/*.idx; git index-pack --index-version=2,64 .git/objects/pack/*.pack"}, // 64-bit offsets
	} {
		t.Run(c.hash+" "+c.then, func(t *testing.T) {
			r := newRepo(t, c.hash, c.then)
			ids := r.run("git rev-parse v1 side main~")
			tag, side, old := ids[0], ids[1], ids[2]
			store := NewStore(r.objects(), len(tag)/2)
			graph := New(store)
			r.expect(graph.Only([]string{tag}, []string{side}), "git rev-list side..v1")
			r.expect(graph.Only([]string{side, old}, []string{tag}), "git rev-list v1..side")

			var needed []string
			whole := graph.Needs(tag, nil, map[string]bool{}, func(id string) bool {
				needed = append(needed, id)
				return store.Has(id)
			})
			r.expect(needed, "git rev-list --objects --no-object-names v1")
			leaf, err := graph.Lookup(side, "dir/d")
			r.expect([]string{leaf.ID}, "git rev-parse side:dir/d")
			if none, _ := graph.Lookup(old, "dir/a/d"); !whole || err != nil || none != (Leaf{}) || store.Has(strings.Repeat("1", len(tag))) {
				t.Errorf("whole is %v, the error %v, and a path below a file has %v", whole, err, none)
			}
		})
	}
}

func TestAPackIsCoveredOnlyByAllItsObjects(t *testing.T) {
	r := newRepo(t, "sha1", "")
	loose := NewStore(r.objects(), 20)
	r.run("git gc -q")
	files := r.objects()
	packed, pack := NewStore(files, 20), "pack/"+files.List("pack")[0]
	r.run("git branch -D side; git reflog expire --expire=now --all; git gc -q --prune=now")
	got := fmt.Sprint(loose.Covers(packed, pack), NewStore(r.objects(), 20).Covers(packed, pack))
	if got != "true false" {
		t.Errorf("the loose objects and the pruned pack cover it: %s", got)
	}
}

func FuzzPack(f *testing.F) {
	r := newRepo(f, "sha1", "git gc -q")
	files, tip := r.objects(), r.run("git rev-parse v1")[0]
	holders := NewStore(files, 20).Holders(tip)
	f.Add(files[holders[0]], files[holders[1]])
	f.Fuzz(func(_ *testing.T, pack, index []byte) {
		store := NewStore(memory{"pack/a.pack": pack, "pack/a.idx": index}, 20)
		graph := New(store)
		graph.Needs(tip, nil, map[string]bool{}, store.Has)
		_, _ = graph.Lookup(tip, "dir/a")
	})
}
