package cow

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(poem) }

// beneath makes a change that does not pass the store, once the clock of files shows that it is later.
func (b *bench) beneath(change func(dir string) error) {
	b.t.Helper()
	probe := filepath.Join(b.t.TempDir(), "probe")
	for after := time.Now().UnixNano(); ; time.Sleep(time.Millisecond) {
		if must(b.t, os.WriteFile(probe, []byte("x"), 0o644)); ctimeOf(b.t, probe) > after {
			break
		}
	}
	must(b.t, change(b.dir))
}

func TestAFileThatABranchSetAsideArrivesAsItWas(t *testing.T) {
	main, branch, listed := forked(t, map[string]string{"edited": poem, "src/same": poem, "left": "left", "right": "right"})
	main.save("edited", edited("1", "main"))
	branch.move("edited", "edited.bak")
	branch.save("edited", edited("9", "branch"))
	branch.move("src", "old")
	branch.save("src/same", poem)
	branch.move("left", "spare")
	branch.move("right", "left")
	branch.move("spare", "right")
	left := branch.at("left")
	branch.change(func(tx *Tx) error { return tx.Chmod(left, 0o755) })
	want := branch.all()
	want["edited"] = file{want["edited"].mode, edited("1", "main", "9", "branch")}

	main.merge(Merge{Branch: listed})
	main.is("after the merge", want)
	if main.at("src/same") == main.at("old/same") {
		t.Error("two files have become one")
	}
}

func TestMovesIntoAndOutOfBuildOutputAreMerged(t *testing.T) {
	main, branch, listed := forked(t, map[string]string{
		".git/HEAD": "ref: refs/heads/main\n", ".gitignore": "target\n", "Cargo.toml": "", "notes": "mine",
		"target/CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n", "target/app": "old",
	})
	main.SetPolicy(Policy{Regenerable: []string{"target"}})
	main.save("target/app", "rebuilt")
	branch.move("target/app", "app")
	branch.move("notes", "target/notes")
	want := branch.texts()
	want["target/app"] = "rebuilt"
	main.merge(Merge{Branch: listed})
	main.hasTexts(want)
}

func TestAMergeDeletesNothingThatTheBranchNeverHad(t *testing.T) {
	main, _, _ := forked(t, map[string]string{"dir/file": "x", "empty": "", "deleted/file": "x"})
	elsewhere := filepath.Join(main.dir, ".openparallax", "project")
	must(t, errors.Join(os.Mkdir(elsewhere, 0o755), os.WriteFile(elsewhere+"/thesis", []byte("only copy"), 0o644)))
	main.beneath(func(string) error { return nil })
	branch, listed := main.branch("later")
	branch.save("dir/file", "branch")
	branch.remove("deleted/file")
	branch.remove("deleted")
	main.beneath(func(dir string) error {
		return errors.Join(os.Rename(elsewhere, dir+"/dir/project"), os.Mkdir(dir+"/new", 0o755), os.WriteFile(dir+"/empty", []byte("main"), 0o644))
	})
	main.merge(Merge{Branch: listed})
	main.hasTexts(map[string]string{"dir/file": "branch", "dir/project/thesis": "only copy", "empty": "main"})
	if all := main.all(); !all["new"].isDir() || all["deleted"].isDir() {
		t.Errorf("the workspace has %v", all)
	}
}

func TestASecondMergeBringsOnlyWhatIsNew(t *testing.T) {
	main, branch, listed := forked(t, map[string]string{"again": poem, "both": poem, "back": poem, "deleted": "x", "old": poem, "dir/file": "x"})
	main.save("both", edited("1", "main"))
	main.save("old", edited("1", "main"))
	main.move("dir", "folder")
	for _, name := range []string{"again", "both", "back"} {
		branch.save(name, edited("7", "first"))
	}
	for _, name := range []string{"new/again", "new/scratch", "new/main's", "dir/new", "unwanted"} {
		branch.save(name, "first")
	}
	branch.remove("deleted")
	branch.move("old", "moved")
	main.merge(Merge{Branch: listed})

	main.save("new/main's", "main")
	main.save("new/more", "main")
	main.remove("unwanted")
	branch.save("again", edited("7", "second"))
	branch.save("both", edited("7", "second"))
	branch.save("moved", edited("7", "second"))
	branch.save("back", poem)
	branch.save("deleted", "x")
	branch.save("new/again", "second")
	branch.save("dir/new", "second")
	branch.remove("new/scratch")
	want := map[string]string{
		"again": edited("7", "second"), "both": edited("1", "main", "7", "second"), "moved": edited("1", "main", "7", "second"), "back": poem,
		"deleted": "x", "new/again": "second", "new/main's": "main", "new/more": "main", "folder/file": "x", "folder/new": "second",
	}
	second := main.merge(Merge{Branch: listed})
	main.hasTexts(want)
	if o := main.merge(Merge{Branch: listed, Paths: []string{"again"}}); o.ID != 0 {
		t.Errorf("a third merge does %+v", o.Changes)
	}
	_, err := main.Undo(Undo{Work: Only(second.ID)})
	must(t, err)
	third := main.merge(Merge{Branch: listed})
	main.hasTexts(want)
	_, err = main.Rollback(Rollback{Target: third.ID, Paths: []string{"again"}})
	must(t, err)
	main.merge(Merge{Branch: listed})
	main.hasTexts(want)
}

func TestASecondMergeIntoAFolderThatBothHaveMade(t *testing.T) {
	main, branch, listed := forked(t, nil)
	main.make("tests", file{mode: unix.S_IFDIR | 0o700})
	main.save("tests/unit/main", "main")
	branch.save("tests/unit/again", "first")
	branch.save("tests/unit/scratch", "first")
	main.merge(Merge{Branch: listed})
	branch.save("tests/unit/again", "second")
	branch.remove("tests/unit/scratch")
	main.merge(Merge{Branch: listed})
	main.hasTexts(map[string]string{"tests/unit/main": "main", "tests/unit/again": "second"})
	if mode := main.all()["tests"].mode; mode != unix.S_IFDIR|0o700 {
		t.Errorf("the folder has mode %o", mode)
	}
	for _, name := range []string{"tests/unit/again", "tests/unit", "tests"} {
		branch.remove(name)
	}
	main.merge(Merge{Branch: listed})
	main.hasTexts(map[string]string{"tests/unit/main": "main"})
}

func TestMarkersDoNotPassForWorkOfTheBranch(t *testing.T) {
	main, branch, listed := forked(t, map[string]string{"lines": poem})
	main.save("lines", edited("5", "main"))
	branch.save("lines", edited("5", "branch"))
	main.merge(Merge{Branch: listed, Markers: true})
	main.save("lines", edited("5", "branch"))
	branch.save("lines", edited("5", "branch", "9", "more"))
	main.merge(Merge{Branch: listed})
	main.hasTexts(branch.texts())
}

func TestAMergeOfAnotherBranchOfTheSameNameIsOtherWork(t *testing.T) {
	main, first, listed := forked(t, map[string]string{"file": "x"})
	first.save("first", "x")
	must(t, main.Branches.Remove(listed.ID))
	second, namesake := main.branch(listed.Name)
	second.save("second", "x")
	main.merge(Merge{Branch: namesake})
	main.merge(Merge{Branch: listed})
	main.hasTexts(map[string]string{"file": "x", "first": "x", "second": "x"})
}

func TestAHollowDirectoryIsNotEmpty(t *testing.T) {
	texts := map[string]string{"a/file": "a", "b/file": "b", "c/file": "c"}
	_, branch, _ := forked(t, texts)
	a, b, c := branch.nameOf("a"), branch.nameOf("b"), branch.nameOf("c")
	for _, change := range []func(*Tx) error{
		func(tx *Tx) error { return tx.Remove(a, true) },
		func(tx *Tx) error { return tx.Rename(b, c, 0) },
	} {
		if err := branch.Change(&Cause{Key: "test"}, change); !errors.Is(err, unix.ENOTEMPTY) {
			t.Errorf("it gives %v", err)
		}
	}
	branch.hasTexts(texts)
}

func TestForgetSeesABranchUnderAnOlderName(t *testing.T) {
	texts := map[string]string{"dir/secret": poem}
	main, branch, _ := forked(t, texts)
	main.move("dir", "folder")
	main.save("folder/secret", "later")
	if _, err := main.GC.Forget("folder/secret"); !errors.As(err, new(*BranchError)) {
		t.Errorf("forget says %v", err)
	}
	branch.hasTexts(texts)
}

func TestABranchOutlastsWorkBeneathTheMount(t *testing.T) {
	texts := map[string]string{"first": "x", "a/cut": poem, "b/grown": poem, "c/saved": poem, "d/deleted": poem}
	main := newBench(t, nil)
	main.SetPolicy(Policy{BaselineFileSize: 1 << 20, BaselineSize: 1 << 20})
	for name, text := range texts {
		main.save(name, text)
	}
	main.Watch(Watch{
		Occupied: func() bool { return true }, Identify: func(int) Author { return Author{} },
		Invalidate: func(Stale) {}, Changed: func([]Event, uint64) {},
	})
	branch, listed := main.branch("fix")
	for dir, script := range map[string]string{"a": "echo 1 >cut", "b": "echo more >>grown", "c": "echo >new; mv new saved", "d": "rm deleted"} {
		_, err := branch.readFile("first") // which leaves a view open
		must(t, err)
		main.beneath(func(top string) error { // a watch passes over its own process
			shell := exec.Command("sh", "-ec", script)
			shell.Dir = filepath.Join(top, dir)
			return shell.Run()
		})
		branch.list(dir)
	}
	branch.hasTexts(texts)

	want := main.texts()
	branch.save("a/new", "branch")
	want["a/new"] = "branch"
	if o := main.merge(Merge{Branch: listed}); len(o.Notes) > 0 {
		t.Errorf("the notes are %v", o.Notes)
	}
	main.hasTexts(want)
}
