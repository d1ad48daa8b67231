package cow

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/lines"
)

const poem = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

// forked returns a workspace with some files, and a branch of it.
func forked(t *testing.T, texts map[string]string) (main, branch *bench, listed Branch) {
	main = newBench(t, nil)
	for name, text := range texts {
		main.save(name, text)
	}
	branch, listed = main.branch("fix")
	return main, branch, listed
}

func (b *bench) hasTexts(want map[string]string) {
	b.t.Helper()
	if got := b.texts(); !maps.Equal(got, want) {
		b.t.Errorf("the files are %q, and not %q", got, want)
	}
}

func (b *bench) merge(request Merge) Outcome {
	b.t.Helper()
	outcome, err := b.Merge(request)
	must(b.t, err)
	return outcome
}

func TestABranchCopiesOnlyWhatItWrites(t *testing.T) {
	large := strings.Repeat("x", 1<<20)
	_, branch, _ := forked(t, map[string]string{"a/read": large, "a/deleted": large, "a/moved": large, "b/c/unseen": large})
	if f, err := branch.readFile("a/read"); err != nil || f.text != large {
		t.Fatal("it does not read as it was:", err)
	}
	branch.remove("a/deleted")
	branch.move("a/moved", "moved")
	branch.forget()
	_, err := branch.Collect(Policy{}, Request{})
	must(t, err)
	var room int64
	must(t, filepath.WalkDir(filepath.Dir(branch.dir), func(name string, e fs.DirEntry, err error) error {
		var st unix.Stat_t
		if must(t, errors.Join(err, unix.Lstat(name, &st))); e.Name() == "c" {
			t.Error("a folder that nobody has looked into was filled")
		} else if strings.Contains(name, "-files/") || strings.Contains(name, "/held/") {
			room += st.Blocks * 512
		}
		return nil
	}))
	if room > 100<<10 {
		t.Errorf("the branch takes %d bytes", room)
	}
}

func TestAMergeFollowsTheRulesOfUndo(t *testing.T) {
	main, branch, listed := forked(t, map[string]string{"both": poem, "dir/moved": poem, "renamed": poem, "gone": "x"})
	main.save("both", strings.Replace(poem, "1", "main", 1))
	main.move("dir", "folder")
	main.save("renamed", "main's edit")
	branch.save("both", strings.Replace(poem, "9", "branch", 1))
	branch.save("dir/moved", "branch's edit")
	branch.save("dir/new", "new")
	branch.move("renamed", "elsewhere")
	branch.remove("gone")
	before := main.texts()

	if o := main.merge(Merge{Branch: listed, Options: RestoreOptions{DryRun: true}}); o.ID != 0 || len(o.Changes) == 0 {
		t.Errorf("a dry run gives %+v", o)
	}
	main.hasTexts(before)
	o := main.merge(Merge{Branch: listed})
	main.hasTexts(map[string]string{"both": "main\n2\n3\n4\n5\n6\n7\n8\nbranch\n", "folder/moved": "branch's edit", "folder/new": "new", "elsewhere": "main's edit"})
	if again := main.merge(Merge{Branch: listed}); again.ID != 0 {
		t.Errorf("a second merge does %+v", again.Changes)
	}
	if undone, err := main.Undo(Undo{}); err != nil || undone.TakesBack[0].ID != o.ID {
		t.Fatal("a bare undo does not take the merge:", err)
	}
	main.hasTexts(before)
}

func TestAConflictStopsAllOfAMerge(t *testing.T) {
	main, branch, listed := forked(t, map[string]string{"lines": poem, "deleted here": "x", "deleted there": "x"})
	main.save("lines", strings.Replace(poem, "5", "main", 1))
	main.save("deleted there", "edited")
	main.save("new", "main")
	main.remove("deleted here")
	branch.save("lines", strings.Replace(poem, "5", "branch", 1))
	branch.save("deleted here", "edited")
	branch.save("new", "branch")
	branch.save("harmless", "x")
	branch.remove("deleted there")
	before := main.texts()

	o, err := main.Merge(Merge{Branch: listed})
	var paths []string
	for _, c := range o.Conflicts {
		paths = append(paths, c.Path)
	}
	if !errors.Is(err, ErrConflict) || !slices.Equal(paths, []string{"deleted here", "deleted there", "lines", "new"}) {
		t.Fatalf("%v: %+v", err, o.Conflicts)
	}
	main.hasTexts(before)
	main.merge(Merge{Branch: listed, Paths: []string{"lines"}, Markers: true})
	before["lines"] = strings.Replace(poem, "5", "<<<<<<< main tree\nmain\n=======\nbranch\n>>>>>>> branch fix", 1)
	main.hasTexts(before)
}

func TestAMergeTakesChosenPathsAndEdits(t *testing.T) {
	main, branch, listed := forked(t, map[string]string{"poem": poem, "old": "moves", "other": "x"})
	edited := strings.NewReplacer("1", "first", "9", "last").Replace(poem)
	branch.save("poem", edited)
	branch.save("other", "y")
	branch.save("deep/er/wanted", "yes")
	branch.save("deep/unwanted", "no")
	branch.move("old", "new")
	hunk := Hunks{Path: "poem", Digest: lines.Digest([]byte(poem), []byte(edited)), Edits: []int{1}}
	main.merge(Merge{Branch: listed, Paths: []string{"deep/er", "new"}, Hunks: []Hunks{hunk}})
	main.hasTexts(map[string]string{"poem": strings.Replace(poem, "9", "last", 1), "new": "moves", "other": "x", "deep/er/wanted": "yes"})
	if _, err := main.Merge(Merge{Branch: listed, Paths: []string{"missing"}}); !errors.Is(err, ErrUnmatched) {
		t.Error(err)
	}
	main.merge(Merge{Branch: listed})
	main.hasTexts(branch.texts())
}

func TestRegenerableFoldersAreNoConflict(t *testing.T) {
	const tag = "Signature: 8a477f597d28d172789f06886806bc55\n"
	main, branch, listed := forked(t, map[string]string{
		".git/HEAD": "ref: refs/heads/main\n", ".gitignore": "node_modules\ntarget\n", "package.json": "{}", "Cargo.toml": "",
		"target/CACHEDIR.TAG": tag, "target/out": "old", "node_modules/.package-lock.json": "old",
	})
	main.SetPolicy(Policy{Regenerable: []string{"node_modules", "target"}})
	branch.save("target/out", "branch")
	branch.save("node_modules/.package-lock.json", "branch")
	branch.save("node_modules/added/index.js", "branch")
	branch.save("source", "branch")
	want := main.texts()
	want["source"] = "branch"
	quiet := main.mark()

	main.save("node_modules/.package-lock.json", "main")
	want["node_modules/.package-lock.json"] = "main"
	if o := main.merge(Merge{Branch: listed}); len(o.Notes) != 2 {
		t.Errorf("the notes are %v", o.Notes)
	}
	main.hasTexts(want)

	main.rollback(quiet)
	main.merge(Merge{Branch: listed})
	want["node_modules/.package-lock.json"], want["node_modules/added/index.js"] = "branch", "branch"
	main.hasTexts(want)
}

func TestNothingErasesWhatABranchStandsOn(t *testing.T) {
	texts := map[string]string{"edited": poem, "dir/deleted": poem}
	main, branch, listed := forked(t, texts)
	main.save("edited", "later")
	main.remove("dir/deleted")
	main.save("younger", "one")
	main.mark()
	main.save("younger", "two")
	main.forget()

	_, dropping := main.GC.Drop(Drop{Paths: []string{"dir"}})
	_, forgetting := main.GC.Forget("edited")
	if !errors.As(dropping, new(*BranchError)) || !errors.As(forgetting, new(*BranchError)) {
		t.Errorf("drop says %v, and forget %v", dropping, forgetting)
	}
	_, err := main.GC.Drop(Drop{Paths: []string{"younger"}})
	must(t, err)
	harsh := func() {
		_, err := main.Collect(Policy{MaxSize: 1, MaxSnapshots: 1}, Request{Force: true})
		must(t, err)
	}
	harsh()
	branch.hasTexts(texts)

	listed.Dropped = listed.Created
	must(t, main.Branches.Put(listed))
	if harsh(); main.HasBase(listed) {
		t.Error("a dropped branch keeps history for ever")
	}
}

func TestABranchNeverShowsAChangeThatHistoryLacks(t *testing.T) {
	main, branch, listed := forked(t, map[string]string{"dir/file": "before", "dir/deleted": "before"})
	branch.list("dir")
	branch.remove("dir/deleted")
	for _, name := range []string{"dir/file", "dir/deleted"} {
		for after := time.Now().UnixNano(); ctimeOf(t, filepath.Join(main.dir, name)) <= after; {
			must(t, os.WriteFile(filepath.Join(main.dir, name), []byte("unseen"), 0o644))
		}
	}
	if f, err := branch.readFile("dir/file"); !errors.Is(err, unix.EIO) {
		t.Errorf("it reads as %q: %v", f.text, err)
	}
	main.merge(Merge{Branch: listed})
	main.hasTexts(map[string]string{"dir/file": "unseen", "dir/deleted": "unseen"})
}

func ctimeOf(t testing.TB, name string) int64 {
	var st unix.Stat_t
	must(t, unix.Stat(name, &st))
	return st.Ctim.Nano()
}

// A failingBase fails every read but of the start of a file, while it is broken.
type failingBase struct {
	Base
	broken bool
}

func (f *failingBase) ReadAt(file string, buf []byte, offset int64) error {
	if f.broken && offset > 0 {
		return unix.ENOSPC
	}
	return f.Base.ReadAt(file, buf, offset)
}

func TestAFileThatWasHalfFilledIsFilledAgain(t *testing.T) {
	large := strings.Repeat("0123456789", 150_000)
	main, branch, listed := forked(t, map[string]string{"large": large})
	base := &failingBase{branch.base, true}
	branch.crash()
	branch.base = base
	branch.open("first boot")
	n := branch.at("large")
	if branch.Change(&Cause{Key: "test"}, func(tx *Tx) error { return tx.Truncate(n, 5) }) == nil {
		t.Fatal("it was cut without its old contents")
	}
	branch.forget()
	branch.crash()
	if o := main.merge(Merge{Branch: listed}); o.ID != 0 {
		t.Errorf("a merge does %+v", o.Changes)
	}
	base.broken = false
	branch.open("first boot")
	if branch.write("large", "new"); branch.texts()["large"] != "new"+large[3:] {
		t.Error("it has other contents")
	}
}

func TestABranchOutlastsARollbackToBeforeIt(t *testing.T) {
	main := newBench(t, nil)
	main.save("edited", "oldest")
	main.save("deleted", "oldest")
	early := main.mark()
	main.save("edited", poem)
	main.save("dir/new", poem)
	main.remove("deleted")
	texts := main.texts()
	branch, listed := main.branch("fix")
	main.rollback(early)
	main.save("edited", "later")
	_, err := main.Collect(Policy{MaxSize: 1, MaxSnapshots: 1}, Request{Force: true})
	must(t, err)
	main.crash()
	main.open("first boot")

	branch.hasTexts(texts)
	branch.save("dir/own", "branch")
	main.merge(Merge{Branch: listed})
	main.hasTexts(map[string]string{"edited": "later", "deleted": "oldest", "dir/own": "branch"})
}

func TestAMergeDeletesNoDevice(t *testing.T) {
	main := newBench(t, nil)
	main.make("device", file{mode: unix.S_IFCHR | 0o600}) // number 0, which anyone may make
	branch, listed := main.branch("fix")
	branch.remove("device")
	if o := main.merge(Merge{Branch: listed}); len(o.Notes) != 1 || len(main.all()) != 1 {
		t.Errorf("the merge gives %+v", o)
	}
}

func TestAMergeThatGitHasTakenBackComesAgain(t *testing.T) {
	main, branch, listed := forked(t, map[string]string{"edited": poem})
	branch.save("edited", "branch")
	branch.save("tracked", "new")
	branch.save("untracked", "new")
	main.merge(Merge{Branch: listed})
	main.save("edited", poem)
	main.remove("tracked")
	main.merge(Merge{Branch: listed})
	main.hasTexts(branch.texts())
}
