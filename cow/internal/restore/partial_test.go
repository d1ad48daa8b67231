package restore_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"parallax/cow"
	"parallax/cow/internal/storetest"
	"parallax/cow/lines"
)

var agent = cow.Selection{Session: "agent"}

func undo(s *storetest.Store, request cow.Undo) cow.Outcome {
	done, err := s.Undo(request)
	if err != nil {
		s.Must(fmt.Errorf("%w, with the conflicts %+v", err, done.Conflicts))
	}
	return done
}

// fates spells what has become of each snapshot: "-" if it stands, or by which id it was undone, with "~" if partly.
func fates(s *storetest.Store) string {
	all, err := s.Index.Snapshots(cow.Now, 100)
	s.Must(errors.Join(err, s.Index.MarkUndone(all)))
	var words []string
	for _, snapshot := range slices.Backward(all) {
		switch {
		case snapshot.PartlyUndone:
			words = append(words, fmt.Sprint("~", snapshot.UndoneBy))
		case snapshot.UndoneBy != 0:
			words = append(words, fmt.Sprint(snapshot.UndoneBy))
		default:
			words = append(words, "-")
		}
	}
	return strings.Join(words, " ")
}

func TestAnUndoOfSomePathsTakesOnlyThoseAndThenTheRest(t *testing.T) {
	for _, c := range []struct{ name, tree, work, paths, want string }{
		{"an edit", "a=1 b=1", "write a 2; write b 2", "b", "a=2 b=1"},
		{"a glob", "a.go=1 b.c=1", "write a.go 2; write b.c 2", "*.go", "a.go=1 b.c=2"},
		{"saves through one temporary name", "a=1 b=1", "write t 2; mv t a; write t 2; mv t b", ":!b", "a=1 b=2"},
		{"a rename by its old name", "a=1", "mv a b; write b 2; write c 1", "a", "a=1 c=1"},
		{"a rename by its new name", "a=1 b=2", "mv a b; write c 1", "b", "a=1 b=2 c=1"},
		{"a folder that is needed", "d/a=1 d/b=1", "rm d/a; rm d/b; rm d", "d/a", "d/ d/a=1"},
		{"a folder that was moved and deleted", "d/a=1 d/b=1", "mv d e; rm e/a; rm e/b; rm e", "d/a", "d/ d/a=1"},
		{"folders that become empty", "", "mkdir d; mkdir d/e; write d/e/a 1; write b 1", "d/e/a", "b=1"},
		{"a folder that does not", "", "mkdir d; write d/a 1; write d/b 1", "d/a", "d/ d/b=1"},
		{"a folder that was filled elsewhere", "a=1", "mkdir t; write t/b 1; mv t vendor; write a 2", ":!vendor", "a=1 vendor/ vendor/b=1"},
		{"no git", ".git/HEAD=1 a=1", "write .git/HEAD 2; write a 2", "*", ".git/ .git/HEAD=2 a=1"},
		{"git by name", ".git/HEAD=1 a=1", "write .git/HEAD 2; write a 2", ".git", ".git/ .git/HEAD=1 a=2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := storetest.New(t, c.tree)
			start := s.Tree()
			s.Run("agent: " + c.work)
			worked, request := s.Tree(), cow.Undo{Work: agent, Paths: strings.Fields(c.paths)}
			part := undo(s, request)
			holds(t, s, c.want)
			undo(s, cow.Undo{Work: cow.Only(part.ID)})
			holds(t, s, worked)
			undo(s, request)
			undo(s, cow.Undo{})
			holds(t, s, start)
		})
	}
}

func TestADatabaseGoesBackWholeThoughOneOfItsFilesIsNamed(t *testing.T) {
	const header = "SQLite format 3\x00"
	s := storetest.New(t, "a=1 db-wal=1")
	s.Must(os.WriteFile(s.Path("db"), []byte(header), 0o644))
	s.Run("agent: write db 2; write db-wal 2; write a 2")
	undo(s, cow.Undo{Work: agent, Paths: []string{"db-wal"}})
	holds(t, s, "a=2 db="+header+" db-wal=1")
	s.Run("write db-wal 3")
	undo(s, cow.Undo{Work: agent})
	holds(t, s, "a=1 db="+header+" db-wal=3")
}

func TestWhatHappensToAnUndonePathIsNoConflictForTheRest(t *testing.T) {
	for _, c := range []struct{ work, later, want string }{
		{"write b 2", "write b 3", "a=1 b=3"},
		{"write b 2", "rm b", "a=1"},
		{"write t 2; mv t b", "write b 3", "a=1 b=3"},
		{"rm b", "write b 3", "a=1 b=3"},
		{"mv b c", "mv b d", "a=1 d=1"},
	} {
		t.Run(c.work+", "+c.later, func(t *testing.T) {
			s := storetest.New(t, "a=1 b=1")
			s.Run("agent: write a 2; " + c.work)
			undo(s, cow.Undo{Work: agent, Paths: []string{"b"}})
			s.Run(c.later)
			undo(s, cow.Undo{Work: agent})
			holds(t, s, c.want)
		})
	}
}

func TestChangesThatCancelStillDoSoAfterAnUndoOfAPart(t *testing.T) {
	s := storetest.New(t, "a=1 b=1")
	s.Run("agent: write a 2; write t 1", "agent: rm t; write b 2")
	undo(s, cow.Undo{Work: agent, Paths: []string{"a"}})
	undo(s, cow.Undo{Work: agent})
	holds(t, s, "a=1 b=1")
}

func TestAConflictOutsideThePathsDoesNotCountAndAnUnmatchedPathFails(t *testing.T) {
	s := storetest.New(t, "a=1 b=1 c=1")
	s.Run("agent: write a 2; write b 2; write t 1; rm t", "write a 3; write c 3")
	for _, unmatched := range []string{"c", "t", "*.go"} {
		if _, err := s.Undo(cow.Undo{Work: agent, Paths: []string{"b", unmatched}}); !errors.Is(err, cow.ErrUnmatched) || !strings.Contains(err.Error(), unmatched) {
			t.Errorf("%s gave %v", unmatched, err)
		}
	}
	undo(s, cow.Undo{Work: agent, Paths: []string{"b"}})
	holds(t, s, "a=3 b=1 c=3")
}

func TestABareUndoOfAPathTakesTheLastCommandThatChangedIt(t *testing.T) {
	s := storetest.New(t, "a=1 b=1")
	s.Run("write a 2", "write a 3", "write b 2")
	for _, want := range []string{"a=2 b=2", "a=1 b=2"} {
		undo(s, cow.Undo{Paths: []string{"a"}})
		holds(t, s, want)
	}
}

func TestTheLogKnowsWhatEachUndoReached(t *testing.T) {
	s := storetest.New(t, ".git/HEAD=1")
	s.Run("agent: write a 1", "agent: write b 1; write c 1", "agent: write .git/HEAD 2; write d 1")
	for i, c := range []struct {
		request cow.Undo
		want    string
	}{
		{cow.Undo{Work: agent, Paths: []string{"a", "b"}}, "4 ~4 - -"},
		{cow.Undo{Work: agent, FilesOnly: true}, "4 5 ~5 - -"},
		{cow.Undo{Work: agent}, "6 6 6 - - -"},
		{cow.Undo{Work: cow.Only(4)}, "~6 ~6 6 7 - - -"},
		{cow.Undo{Work: agent}, "8 8 8 7 - - - -"},
	} {
		undo(s, c.request)
		if got := fates(s); got != c.want {
			t.Fatalf("after undo %d, the fates are %q, and not %q", i, got, c.want)
		}
	}
	holds(t, s, ".git/ .git/HEAD=1")
}

func TestARangeTakesBackAllInItWithItsUndos(t *testing.T) {
	s := storetest.New(t, "")
	s.Run("write a 1", "write b 1", "other: write c 1")
	undo(s, cow.Undo{Work: cow.Only(1)})
	s.Run("write d 1", "write e 1")
	work := cow.Selection{First: 2, Last: 5}
	undo(s, cow.Undo{Work: work})
	holds(t, s, "a=1 e=1")
	if again := undo(s, cow.Undo{Work: work}); again.ID != 0 || fates(s) != "- 7 7 7 7 - -" {
		t.Errorf("a second undo made %d, and the fates are %q", again.ID, fates(s))
	}
	undo(s, cow.Undo{})
	undo(s, cow.Undo{})
	holds(t, s, "")
}

func TestATimeWithNothingInItIsNotABareUndo(t *testing.T) {
	s := storetest.New(t, "")
	s.Run("write a 1")
	since := cow.Selection{Since: time.Now()}
	undo(s, cow.Undo{Work: since})
	holds(t, s, "a=1")
	s.Run("agent: write b 1", "write c 1")
	undo(s, cow.Undo{Work: cow.Selection{Since: since.Since, Session: "agent"}})
	holds(t, s, "a=1 c=1")
	for range 2 {
		undo(s, cow.Undo{Work: since})
		holds(t, s, "a=1")
	}
}

func hunks(path, before, after string, edits ...int) []cow.Hunks {
	text := func(s string) []byte { return []byte(strings.ReplaceAll(s, ",", "\n")) }
	return []cow.Hunks{{Path: path, Digest: lines.Digest(text(before), text(after)), Edits: edits}}
}

func TestAnUndoOfAHunkKeepsTheOthersAndLaterWork(t *testing.T) {
	const before, after = "1,2,3,4,5,", "x,2,y,4,5,"
	s := storetest.New(t, "a="+before)
	s.Run("agent: mv a b; write b "+after+"; write new 1,", "write b x,2,y,4,z,")
	for want, asked := range map[error][]cow.Hunks{
		cow.ErrStale:      hunks("b", before, "x,2,3,4,5,", 0),
		cow.ErrNoSuchEdit: hunks("b", before, after, 2),
	} {
		if _, err := s.Undo(cow.Undo{Work: agent, Hunks: asked}); !errors.Is(err, want) {
			t.Errorf("in the place of %q came %v", want, err)
		}
	}
	undo(s, cow.Undo{Work: agent, Hunks: append(hunks("b", before, after, 1), hunks("new", "", "1,", 0)...)})
	holds(t, s, "b=x,2,3,4,z,")
	s.Run("write b x,2,mine,4,z,")
	undo(s, cow.Undo{Work: agent})
	holds(t, s, "a=1,2,mine,4,z,")
}

func TestAMergeMarksTheLinesThatWereChangedAgain(t *testing.T) {
	s := storetest.New(t, "a=1,2,3,4,5, b=1")
	s.Run("agent: write a x,2,y,4,5,; write b 2", "write c 1", "agent: write a xx,2,y,4,5,", "write a mine,2,y,4,z,")
	before := s.Tree()
	done := undo(s, cow.Undo{Work: agent, Merge: true})
	holds(t, s, "a=<<<<<<< with later work,mine,=======,1,>>>>>>> without the undone work,2,3,4,z, b=1 c=1")
	if len(done.Marked) != 1 || done.Marked[0].Path != "a" || len(done.Conflicts) > 0 {
		t.Errorf("it marked %v, with the conflicts %v", done.Marked, done.Conflicts)
	}
	undo(s, cow.Undo{Work: cow.Only(done.ID)})
	holds(t, s, before)
}

func TestAMergeChangesNothingIfAConflictCannotBeMarked(t *testing.T) {
	for _, c := range [][2]string{{"write b 2", "write b \x00"}, {"write b 2", "rm b"}, {"mv b c", "mv c d"}, {"write c 1", "write c 2"}} {
		s := storetest.New(t, "a=1 b=1")
		s.Run("agent: write a 2; "+c[0], "write a 3; "+c[1])
		before := s.Tree()
		done, err := s.Undo(cow.Undo{Work: agent, Merge: true})
		if !errors.Is(err, cow.ErrConflict) || len(done.Conflicts) != 1 || done.Conflicts[0].Path == "a" {
			t.Errorf("%q gave %v (%v)", c, done.Conflicts, err)
		}
		holds(t, s, before)
		if _, err := s.Undo(cow.Undo{Work: agent, Merge: true, Options: cow.RestoreOptions{Force: true}}); !errors.Is(err, cow.ErrForceAndMerge) {
			t.Errorf("with force, it gave %v", err)
		}
	}
}

func TestOnlyThePlanOfThePreviewIsCarriedOut(t *testing.T) {
	type restorer func(*storetest.Store, cow.RestoreOptions) (cow.Outcome, error)
	var rollback restorer = func(s *storetest.Store, o cow.RestoreOptions) (cow.Outcome, error) {
		return s.Rollback(cow.Rollback{Target: 1, Options: o})
	}
	var rollbackOfA restorer = func(s *storetest.Store, o cow.RestoreOptions) (cow.Outcome, error) {
		return s.Rollback(cow.Rollback{Target: 1, Paths: []string{"a"}, Options: o})
	}
	var forced restorer = func(s *storetest.Store, o cow.RestoreOptions) (cow.Outcome, error) {
		o.Force = true
		return s.Undo(cow.Undo{Work: agent, Options: o})
	}
	for name, c := range map[string]struct {
		run       restorer
		meanwhile string
		refused   bool
	}{
		"a rollback, and a further file":        {rollback, "write b 1", true},
		"a rollback, and the same file":         {rollback, "write a 4", true},
		"a rollback, and a file in a folder":    {rollback, "write node_modules/b 1", true},
		"a rollback of a path, and another":     {rollbackOfA, "write b 1", false},
		"an undo, and another file":             {forced, "write b 1", false},
		"an undo, and a dev server":             {forced, "mkdir node_modules/.vite; write node_modules/.vite/b 1", false},
		"an undo, and more to override":         {forced, "write a 4", true},
		"an undo, and more work by the session": {forced, "agent: write b 1", true},
	} {
		t.Run(name, func(t *testing.T) {
			s := storetest.New(t, "a=1 package.json=1")
			s.Run("agent: write a 2; mkdir node_modules; write node_modules/a 1", "write a 3")
			preview, err := c.run(s, cow.RestoreOptions{DryRun: true})
			s.Must(err)
			s.Run(c.meanwhile)
			before := s.Tree()
			done, err := c.run(s, cow.RestoreOptions{Expect: preview.Plan})
			if errors.Is(err, cow.ErrUnexpected) != c.refused || (done.ID == 0) != c.refused {
				t.Fatalf("it made %d (%v)", done.ID, err)
			}
			if c.refused {
				holds(t, s, before)
				_, err = c.run(s, cow.RestoreOptions{Expect: done.Plan})
			}
			s.Must(err)
			if tree := s.Tree(); !strings.HasPrefix(tree, "a=1 ") {
				t.Errorf("the tree is %q", tree)
			}
		})
	}
}

func TestLaterChangesInGeneratedFoldersAreNoConflict(t *testing.T) {
	const installed = "node_modules/ node_modules/a=1 package.json=1"
	for _, c := range []struct{ name, tree, work, later, paths, want, note string }{
		{"a new install goes with its caches", "package.json=1", "write package.json 2; mkdir node_modules; write node_modules/a 1",
			"mkdir node_modules/.vite; write node_modules/.vite/b 1; write node_modules/a 2", "", "package.json=1", `it goes; run "npm install" again`},
		{"an old one keeps its caches", installed, "write package.json 2; write node_modules/b 1", "write node_modules/.vite 1", "",
			"node_modules/ node_modules/.vite=1 node_modules/a=1 package.json=1", ""},
		{"and stays whole where the two meet", installed + " yarn.lock=1", "write yarn.lock 2; write node_modules/a 2; write node_modules/b 1", "write node_modules/a 3", "",
			"node_modules/ node_modules/a=3 node_modules/b=1 package.json=1 yarn.lock=1", `it may no longer match yarn.lock; run "yarn install" again`},
		{"a manifest alone", installed, "write package.json 2; write node_modules/a 2", "write b 1", "package.json",
			"b=1 node_modules/ node_modules/a=2 package.json=1", `it may no longer match package.json; run "npm install" again`},
		{"an install alone", installed, "write package.json 2; write node_modules/a 2", "write b 1", "node_modules",
			"b=1 node_modules/ node_modules/a=1 package.json=2", `it changes, and package.json does not; run "npm install" again`},
		{"bytecode keeps no folder", "", "mkdir d; write d/a.py 1", "mkdir d/__pycache__; write d/__pycache__/a.pyc 1", "", "", ""},
		{"a secret comes back to a folder that stays", installed + " node_modules/.env=1", "rm node_modules/a; rm node_modules/.env; rm node_modules",
			"mkdir node_modules; write node_modules/a 3", "", "node_modules/ node_modules/.env=1 node_modules/a=3 package.json=1", "it stays as it is, as its tools have written to it since"},
		{"what was moved in stays", "b=1 package.json=1", "mkdir node_modules; write node_modules/a 1", "mv b node_modules/b", "",
			"node_modules/ node_modules/b=1 package.json=1", `it changes, and package.json does not; run "npm install" again`},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := storetest.New(t, c.tree)
			s.Run("agent: "+c.work, "server: "+c.later)
			before := s.Tree()
			done := undo(s, cow.Undo{Work: agent, Paths: strings.Fields(c.paths)})
			holds(t, s, c.want)
			if !slices.Contains(done.Notes, cow.Problem{Path: "node_modules", Reason: c.note}) && len(done.Notes)+len(c.note) > 0 {
				t.Errorf("the notes are %q", done.Notes)
			}
			undo(s, cow.Undo{Work: cow.Only(done.ID)})
			holds(t, s, before)
		})
	}
}

func TestUndoingARangeAgainChangesNothing(t *testing.T) {
	s := storetest.New(t, "a=1")
	s.Run("agent: write a 2")
	all := cow.Undo{Work: cow.Selection{First: 1, Last: cow.Now}}
	undo(s, all)
	if again := undo(s, all); again.ID != 0 {
		t.Errorf("the second undo changed %v", again.Changes)
	}
	holds(t, s, "a=1")
}

func TestAProjectInAVirtualEnvironmentOutlastsIt(t *testing.T) {
	s := storetest.New(t, "")
	s.Run("agent: mkdir v; write v/pyvenv.cfg 1", "owner: write v/app.py 1")
	undo(s, cow.Undo{Work: agent})
	holds(t, s, "v/ v/app.py=1")
}

func TestAnEditThatTheWorkTookBackIsNotTakenFromOthers(t *testing.T) {
	s := storetest.New(t, "a=1 b=1")
	s.Run("agent: write a 2; rm a; write a 1; write b 2", "owner: rm a; write a 2")
	undo(s, cow.Undo{Work: agent})
	holds(t, s, "a=2 b=1")
}
