package history_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"parallax/cow"
	"parallax/cow/internal/history"
	"parallax/cow/internal/storetest"
)

// differences spells each as its effect, its paths and its aspects.
func differences(s *storetest.Store, c history.Comparison) (string, error) {
	var all []string
	err := s.History.Compare(c, func(d cow.Difference) error {
		words := append([]string{d.Effect(), d.From, d.Path}, d.Aspects()...)
		if d.Carried {
			words = append(words, "carried")
		}
		all = append(all, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
		return d.Unknown
	})
	return strings.Join(all, "; "), err
}

func TestWhatASnapshotChanged(t *testing.T) {
	for _, c := range []struct{ name, script, want string }{
		{"a write", "write a new", "modified a contents"},
		{"a write of the same bytes", "write a 1", ""},
		{"a write that is taken back", "write a new; write a 1", ""},
		{"a temporary file", "write t 1; rm t", ""},
		{"a save by a rename", "write t new; mv t a", "modified a contents"},
		{"a file made again with its old bytes", "rm a; write a 1", ""},
		{"a mode", "chmod a 600", "modified a mode"},
		{"a rename with an edit", "mv a z; write z new", "renamed a z contents"},
		{"a rename of a directory", "mv d e", "renamed d e; renamed d/b e/b carried"},
		{"a deleted tree", "rm d/b; rm d", "deleted d; deleted d/b"},
		{"a directory in the place of a file", "rm a; mkdir a", "deleted a; created a"},
		{"a new link", "ln a d/c", "created d/c"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := storetest.New(t, "a=1 d/b=2")
			id := s.Run(c.script)
			s.Run("write later 3")
			if got, err := differences(s, history.Comparison{From: id}); got != c.want || err != nil {
				t.Errorf("it shows %q (%v), and should show %q", got, err, c.want)
			}
		})
	}
}

func TestDifferencesBetweenTwoMoments(t *testing.T) {
	s := storetest.New(t, "a=1 d/b=2 dd=3")
	s.Run("ln a d/link", "write a new; rm dd", "write d/b new")
	for _, c := range []struct {
		history.Comparison
		want string
		err  error
	}{
		{history.Comparison{From: 2, To: 3}, "modified a contents; modified d/link contents; deleted dd", nil},
		{history.Comparison{From: 3, To: 2}, "modified a contents; modified d/link contents; created dd", nil},
		{history.Comparison{From: 1, To: cow.Now, Paths: []string{"d"}}, "modified d/b contents; created d/link", nil},
		{history.Comparison{From: 2, To: 2}, "", nil},
		{history.Comparison{From: 1, To: 2, Paths: []string{"never"}}, "", cow.ErrNoSuchPath},
		{history.Comparison{From: 1, To: 4}, "", cow.ErrUnknownSnapshot},
	} {
		if got, err := differences(s, c.Comparison); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%+v gave %q (%v), and should give %q (%v)", c.Comparison, got, err, c.want, c.err)
		}
	}
}

func TestCat(t *testing.T) {
	s := storetest.New(t, "d/a=first outside=1")
	s.Run("write d/a second; write outside 2", "mv d e", "rm e/a", "write e/a third")
	s.Must(os.WriteFile(s.Path("outside"), []byte("not captured"), 0o644))
	for _, c := range []struct {
		id         uint64
		path, want string
		err        error
	}{
		{1, "d/a", "first", nil},
		{2, "d/a", "second", nil},
		{3, "e/a", "second", nil},
		{cow.Now, "e/a", "third", nil},
		{3, "d/a", "", history.ErrAbsent},
		{4, "e/a", "", history.ErrAbsent},
		{1, "d/a/below", "", history.ErrAbsent},
		{1, "d", "", history.ErrNotAFile},
		{2, "outside", "", history.ErrUnvouched},
		{1, "../a", "", history.ErrBadPath},
		{1, "/0/1", "", history.ErrBadPath},
		{1, cow.FolderName + "/chronicle/format", "", history.ErrBadPath},
	} {
		var got strings.Builder
		if err := s.History.Cat(&got, c.id, c.path); got.String() != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s at %d gave %q (%v), and should give %q (%v)", c.path, c.id, got.String(), err, c.want, c.err)
		}
	}
}

// The changes come from the reader's own goroutine, so a lock that they share with it would never be free.
func TestAReaderKeepsItsMomentWhileChangesGoOn(t *testing.T) {
	s := storetest.New(t, "a=1 d/b=2 d/c=3")
	s.Run("write a 4; write d/b 5; write d/c 6")
	var got strings.Builder
	s.Must(s.History.Compare(history.Comparison{From: 1, To: cow.Now}, func(d cow.Difference) error {
		if d.Path == "a" {
			s.Run("write a later; write d/b later; rm d/c; mv d e")
		}
		return errors.Join(d.Before.Send(&got), d.After.Send(&got))
	}))
	if got.String() != "142536" {
		t.Errorf("it read %q", got.String())
	}
}

func TestTheSnapshotsThatTouchedAPath(t *testing.T) {
	s := storetest.New(t, "d/a=1 d/ab=2 idle=3")
	s.Run("write d/a 4", "write d/ab 5", "mv d e", "mv e/a e/z", "write t 6; mv t e/z", "write t 7", "chmod e/z 600")
	for path, want := range map[string]string{
		"e/z": "[1 3 4 5 7]", "e/ab": "[2 3]", "d/a": "[1 3]", "e": "[1 2 3 4 5 7]", "t": "[5 6]", "idle": "[]",
	} {
		ids, err := s.History.Touching(path)
		if got := fmt.Sprint(slices.Sorted(maps.Keys(ids))); got != want || err != nil {
			t.Errorf("%s has %s (%v), and should have %s", path, got, err, want)
		}
	}
	if _, err := s.History.Touching("e/never"); !errors.Is(err, history.ErrNeverSeen) {
		t.Errorf("a path that has never been gave %v", err)
	}
}

func TestTheFilesThatASessionMade(t *testing.T) {
	s := storetest.New(t, "old=1")
	s.Run("agent: write made 2; write gone 3; write t 4; mv t old", "user: write theirs 5; mv made moved; rm gone")
	late := s.Run("agent: write late 6")
	made, err := s.History.MadeBy("agent", time.Time{}, late)
	maps.DeleteFunc(made, func(_ string, is bool) bool { return !is })
	if !maps.Equal(made, map[string]bool{"moved": true}) {
		t.Errorf("it made %v (%v)", made, err)
	}
}

func TestAnUndoThatSetsOnlyTheModeOfAFolderTouchesIt(t *testing.T) {
	s := storetest.New(t, "d/a=1")
	outcome, err := s.Undo(cow.Undo{Work: cow.Only(s.Run("chmod d 700"))})
	s.Must(err)
	if ids, err := s.History.Touching("d"); err != nil || !ids[outcome.ID] {
		t.Errorf("the folder was changed by %v (%v), and not by the undo, %d", ids, err, outcome.ID)
	}
}
