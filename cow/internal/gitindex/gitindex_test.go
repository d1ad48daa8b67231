package gitindex

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

type repo struct {
	testing.TB
	dir string
}

// newRepo commits enough files for a bitmap to have runs, and a path too long for its length field.
// Loose objects are what takes time, so the files go into one pack, and the path has few folders.
func newRepo(t testing.TB, hash, setup string) repo {
	r := repo{t, t.TempDir()}
	r.run(`git init -q --template= --object-format=` + hash + `
		git config core.fsync none
		git config splitIndex.maxPercentChange 100
		mkdir dir; for i in $(seq 140); do echo $i >dir/f$i; done; echo a >a; echo b >b
		touch -d 2001-01-01 a b dir/*; git -c core.bigFileThreshold=1 add .
		git update-index --add --cacheinfo 100644,$(git rev-parse :a),long/$(printf '%0224d/' $(seq 20))x
		git commit -qm first
		` + setup)
	return r
}

// run returns the index that script leaves.
func (r repo) run(script string) []byte {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = r.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.com"}
	if output, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("%s: %v\n%s", script, err, output)
	}
	return r.read("index")
}

func (r repo) read(name string) []byte {
	data, err := os.ReadFile(filepath.Join(r.dir, ".git", name))
	if err != nil {
		r.Fatal(err)
	}
	return data
}

const refresh = "; git update-index -q --ignore-missing --refresh"

var steps = []struct {
	script string
	same   bool
}{
	{"touch -d 2002-01-01 a" + refresh, true},
	{"touch -d 2003-01-01 dir/*" + refresh, true},
	{"git update-index --force-untracked-cache", true},
	{"echo more >>a; touch -d 2004-01-01 a; git add a", false},
	{"git write-tree", true},
	{"git update-index --chmod=+x a", false},
	{"git update-index --assume-unchanged b", false},
	{"git update-index --no-assume-unchanged b", false},
	{"git update-index --skip-worktree b", false},
	{": >new; git add -N new", false},
	{"git add new", false},
	{"git mv new newer", false},
	{"git rm -q --cached dir/f77", false},
	{"touch -d 2005-01-01 newer dir/f99" + refresh, true},
	{`printf '100644 %s 1\tc\n' $(git rev-parse :a) | git update-index --index-info`, false},
	{`printf '0 %s 0\tc\n100644 %s 2\tc\n' $(git rev-parse :a :a) | git update-index --index-info`, false},
	{"echo c >c; git add c", false},
	{"git update-index --clear-resolve-undo --force-write-index", false},
}

func TestRefreshOrChange(t *testing.T) {
	for _, hash := range []string{"sha1", "sha256"} {
		// Version 2 becomes 3 once an entry has extended flags.
		for _, version := range []int{2, 4} {
			for _, layout := range []string{"no-split-index", "split-index"} {
				t.Run(fmt.Sprint(hash, "/", version, "/", layout), func(t *testing.T) {
					r := newRepo(t, hash, fmt.Sprintf("git update-index --index-version %d; git update-index --%s", version, layout))
					before := r.read("index")
					for _, step := range steps {
						after := r.run(step.script)
						if bytes.Equal(before, after) {
							t.Fatalf("%s: the index is untouched", step.script)
						}
						if got := SameEntries(before, after, r.read); got != step.same {
							t.Errorf("%s: with shared files, got %v", step.script, got)
						}
						if got := sameAlone(before, after); got != step.same && (got || layout != "split-index") {
							t.Errorf("%s: got %v", step.script, got)
						}
						before = after
					}
				})
			}
		}
	}
}

func TestAnotherLayoutIsNoChange(t *testing.T) {
	r := newRepo(t, "sha1", "")
	first := r.read("index")
	for _, script := range []string{
		"git update-index --index-version 4",
		"git -c index.threads=2 -c index.recordOffsetTable=true -c index.recordEndOfIndexEntries=true update-index --force-write-index",
		"git update-index --split-index",
	} {
		if !SameEntries(first, r.run(script), r.read) {
			t.Errorf("%s counts as a change", script)
		}
	}
}

func TestSplitIndexWithoutItsSharedFile(t *testing.T) {
	r := newRepo(t, "sha1", "git update-index --split-index")
	first, second := r.run("touch -d 2002-01-01 a"+refresh), r.run("touch -d 2003-01-01 a"+refresh)
	if !sameAlone(first, second) {
		t.Error("a second refresh of one entry counts as a change")
	}
	whole := r.run("git update-index --no-split-index")
	for _, wrong := range [][]byte{nil, whole, second} {
		if SameEntries(second, whole, func(string) []byte { return wrong }) {
			t.Error("the same, on the word of a wrong shared file")
		}
	}
}

func TestSparseIndex(t *testing.T) {
	r := newRepo(t, "sha1", "git rm -rq --cached long; git commit -qm second; git sparse-checkout set --cone --sparse-index other")
	before := r.read("index")
	if !bytes.Contains(before, []byte("sdir")) || !sameAlone(before, r.run("touch -d 2002-01-01 a"+refresh)) {
		t.Error("the index is not sparse, or its refresh counts as a change")
	}
}

// unsummed ends body as index.skipHash does, so that the checksum does not hide the parser.
func unsummed(body []byte) []byte { return slices.Concat(body, make([]byte, sha1.Size)) }

func TestWhatDoesNotParse(t *testing.T) {
	good := newRepo(t, "sha1", "").read("index")
	body := good[:len(good)-sha1.Size]
	if !sameAlone(good, unsummed(body)) {
		t.Error("an index without a checksum is refused")
	}
	with := func(at int, b byte) []byte { return slices.Concat(body[:at], []byte{b}, body[at+1:]) }
	for name, bad := range map[string][]byte{
		"empty":              nil,
		"cut short":          good[:len(good)-1],
		"wrong checksum":     slices.Concat(with(12, ^body[12]), good[len(body):]),
		"signature":          unsummed(with(0, 'X')),
		"version":            unsummed(with(7, 5)),
		"count":              unsummed(with(8, 0xff)),
		"half a header":      unsummed(body[:8]),
		"half an extension":  unsummed(body[:len(body)-1]),
		"required extension": unsummed(slices.Concat(body, []byte("next\x00\x00\x00\x00"))),
	} {
		if sameAlone(bad, bad) || sameAlone(good, bad) {
			t.Errorf("%s: accepted", name)
		}
	}
}

func FuzzSameEntries(f *testing.F) {
	r := newRepo(f, "sha1", "git rm -rq --cached dir long")
	plain := r.read("index")
	for _, script := range []string{":", "git update-index --index-version 4", "git update-index --split-index", "git rm -q --cached b"} {
		data := r.run(script)
		f.Add(data[:len(data)-sha1.Size])
	}
	read := func(name string) []byte {
		data, _ := os.ReadFile(filepath.Join(r.dir, ".git", name))
		return data
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		data := unsummed(body)
		if sameAlone(data, data) != (parse(data) != nil) {
			t.Error("an index is the same as itself if and only if it parses")
		}
		if SameEntries(data, plain, read) != SameEntries(plain, data, read) {
			t.Error("the order of the files matters")
		}
	})
}

// sameAlone is SameEntries where no shared file can be read.
func sameAlone(a, b []byte) bool { return SameEntries(a, b, func(string) []byte { return nil }) }
