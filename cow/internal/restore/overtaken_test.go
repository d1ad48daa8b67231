package restore_test

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"parallax/cow"
	"parallax/cow/internal/storetest"
)

// undoOvertaken runs a script between the making of each plan and its use, as long as there
// are scripts. That would hang if planning held the write lock.
func undoOvertaken(s *storetest.Store, request cow.Undo, meanwhile ...string) (plans int, err error) {
	request.Vet = func([]cow.Change) error {
		if plans < len(meanwhile) {
			s.Run(meanwhile[plans])
		}
		plans++
		return nil
	}
	_, err = s.Undo(request)
	return plans, err
}

func TestAnUndoLosesNothingThatIsWrittenWhileItPlans(t *testing.T) {
	for name, c := range map[string]struct {
		tree, work, meanwhile string
		plans                 int
		conflict              bool
		want                  string
	}{
		"another file":               {"a=1 b=1", "write a 2", "write b 2", 1, false, "a=1 b=2"},
		"a new neighbour":            {"d/a=1", "rm d/a", "write d/b 1", 1, false, "d/ d/a=1 d/b=1"},
		"the same lines":             {"a=1", "write a 2", "write a 3", 1, true, "a=3"},
		"other lines":                {"a=1,2,3,4,5,", "write a x,2,3,4,5,", "write a x,2,3,4,y,", 2, false, "a=1,2,3,4,y,"},
		"a file that is to go":       {"", "write a 1", "write a 2", 1, true, "a=2"},
		"a name that is to be back":  {"a=1", "rm a", "write a 2", 1, true, "a=2"},
		"a folder that is to go":     {"", "mkdir d; mkdir d/e; write d/e/a 1", "write d/e/b 1", 2, false, "d/ d/e/ d/e/b=1"},
		"a new name for the file":    {"a=1", "write a 2", "mv a b", 2, false, "b=1"},
		"a new name for its folder":  {"d/a=1", "write d/a 2", "mv d e", 2, false, "e/ e/a=1"},
		"a link to a file":           {"", "write a 1", "ln a b", 2, false, "b=1"},
		"the mode of a folder":       {"d/a=1", "rm d/a", "chmod d 700", 2, false, "d/ d/a=1"},
		"another part of a git dir":  {".git/HEAD=1 .git/refs/a=1", "write .git/HEAD 2", "write .git/refs/b 1", 1, true, ".git/ .git/HEAD=2 .git/refs/ .git/refs/a=1 .git/refs/b=1"},
		"another part of a database": {"db=1", "write db 2", "write db-wal 1", 2, false, "db=1 db-wal=1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := storetest.New(t, c.tree)
			plans, err := undoOvertaken(s, cow.Undo{Work: cow.Only(s.Run(c.work))}, c.meanwhile)
			if errors.Is(err, cow.ErrConflict) != c.conflict || err != nil && !c.conflict || plans != c.plans {
				t.Errorf("it ends with %v, after %d plans", err, plans)
			}
			if got := s.Tree(); got != c.want {
				t.Errorf("the tree is %q, and not %q", got, c.want)
			}
		})
	}
}

func TestAnUndoOfASessionTakesWhatTheSessionAddsMeanwhile(t *testing.T) {
	s := storetest.New(t, "a=1")
	s.Run("agent: write a 2")
	var meanwhile []string
	for i := range 2 { // a third would wait for the undo, which by then plans with the write lock
		meanwhile = append(meanwhile, fmt.Sprintf("agent: write new%d 1", i))
	}
	plans, err := undoOvertaken(s, cow.Undo{Work: cow.Selection{Session: "agent"}}, meanwhile...)
	if got := s.Tree(); err != nil || plans != 3 || got != "a=1" {
		t.Errorf("after %d plans, it ends with %v, and the tree is %q", plans, err, got)
	}
}

func TestAFolderThatChangesMeanwhileDoesNotGetItsOldMtime(t *testing.T) {
	s := storetest.New(t, "d/a=1")
	old := time.Now().Add(-time.Hour)
	s.Must(os.Chtimes(s.Path("d"), old, old))
	_, err := undoOvertaken(s, cow.Undo{Work: cow.Only(s.Run("rm d/a"))}, "write d/b 1")
	s.Must(err)
	info, err := os.Stat(s.Path("d"))
	s.Must(err)
	if info.ModTime().Equal(old) {
		t.Error("a tool would not see that the folder has a new file")
	}
}

func TestAFileThatIsLockedAndWrittenMeanwhileStopsTheUndo(t *testing.T) {
	s := storetest.New(t, "a=1,2,3,4,5,")
	request := cow.Undo{Work: cow.Only(s.Run("write a x,2,3,4,5,"))}
	request.InUse = func() (holders map[uint64]string, _ map[uint64]bool) {
		if s.Index.LastID() > request.Work.First {
			holders = map[uint64]string{stat(s, "a").Ino: "locked"}
		}
		return holders, nil
	}
	_, err := undoOvertaken(s, request, "write a x,2,3,4,y,")
	if _, busy := errors.AsType[*cow.BusyError](err); !busy {
		t.Errorf("it ends with %v, and the tree is %q", err, s.Tree())
	}
}
