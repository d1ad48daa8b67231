package restore_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"parallax/cow"
	"parallax/cow/internal/restore"
	"parallax/cow/internal/storetest"
)

func holds(t *testing.T, s *storetest.Store, want string) {
	t.Helper()
	if got := s.Tree(); got != want {
		t.Errorf("the workspace is %q, and should be %q", got, want)
	}
}

func stat(s *storetest.Store, name string) *syscall.Stat_t {
	info, err := os.Lstat(s.Path(name))
	s.Must(err)
	return info.Sys().(*syscall.Stat_t)
}

func TestAnUndoKeepsLaterWork(t *testing.T) {
	for _, c := range []struct{ name, tree, undone, later, want string }{
		{"in another file", "a=1 b=2", "write a 3", "write b 4", "a=1 b=4"},
		{"in other lines", "a=1,2,3,4,5,", "write a x,2,3,4,5,", "write a x,2,3,4,y,", "a=1,2,3,4,y,"},
		{"saved by a rename", "a=1,2,3,4,5,", "write a x,2,3,4,5,", "write t x,2,3,4,y,; mv t a", "a=1,2,3,4,y,"},
		{"in a file that was saved by a rename", "a=1,2,3,4,5,", "write t 1; write t x,2,3,4,5,; mv t a", "write a x,2,3,4,y,", "a=1,2,3,4,y,"},
		{"that renamed the file", "a=1", "write a 2", "mv a b", "b=1"},
		{"that renamed the directory", "d/a=1 d/b=2", "rm d/a", "mv d e", "e/ e/a=1 e/b=2"},
		{"in a file that was renamed", "a=1", "mv a b", "write b 2", "a=2"},
		{"in a new directory", "", "mkdir d; write d/a 1", "write d/b 2", "d/ d/b=2"},
		{"that removed the directory", "d/a=1", "rm d/a", "rm d", "d/ d/a=1"},
		{"that did the same", "a=1", "write a 2", "write a 1", "a=1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := storetest.New(t, c.tree)
			s.Run(c.undone, c.later)
			_, err := s.Undo(restore.Undo{Work: cow.Only(1)})
			s.Must(err)
			holds(t, s, c.want)
		})
	}
}

func TestAConflictChangesNothingUnlessItIsForced(t *testing.T) {
	for _, c := range []struct{ undone, later, conflict, forced string }{
		{"write a 2", "write a 3", "a was changed again", "a=1"},
		{"write a 2", "rm a", "a was deleted", "a=1"},
		{"rm a", "write a 2", "a is taken by something else", "a=1"},
		{"write b 2", "write b 3", "b was changed", "a=1"},
		{"mv a b", "mv b c", "b was moved again", "a=1"},
		{"chmod a 600", "chmod a 700", "a had its mode, owner or attributes changed again", "a=1"},
	} {
		t.Run(c.conflict, func(t *testing.T) {
			s := storetest.New(t, "a=1")
			s.Run(c.undone, c.later)
			before := s.Tree()
			refused, err := s.Undo(restore.Undo{Work: cow.Only(1)})
			if !errors.Is(err, restore.ErrConflict) || refused.ID != 0 || len(refused.Conflicts) != 1 {
				t.Fatalf("it gave %+v (%v)", refused.Conflicts, err)
			}
			if got := refused.Conflicts[0]; got.Path+" "+got.Reason != c.conflict || got.Snapshot != 2 {
				t.Errorf("the conflict is %+v", got)
			}
			holds(t, s, before)

			forced, err := s.Undo(restore.Undo{Work: cow.Only(1), Options: restore.Options{Force: true}})
			s.Must(err)
			holds(t, s, c.forced)
			_, err = s.Undo(restore.Undo{Work: cow.Only(forced.ID)})
			s.Must(err)
			holds(t, s, before)
		})
	}
}

func TestABareUndoGoesBackOneCommandAtATime(t *testing.T) {
	s := storetest.New(t, "a=1")
	s.Run("write a 2", "write b 3", "write t 4; rm t")
	for _, want := range []string{"a=2", "a=1"} {
		_, err := s.Undo(restore.Undo{})
		s.Must(err)
		holds(t, s, want)
	}
	if _, err := s.Undo(restore.Undo{}); !errors.Is(err, restore.ErrNothingToUndo) {
		t.Errorf("one more gave %v", err)
	}
}

func TestAnUndoOfASessionTakesBackAllOfItsWorkOnce(t *testing.T) {
	s := storetest.New(t, "a=1")
	s.Run("agent: write a 2", "user: write b 3", "agent: mv a c; write d 4")
	for _, takesBack := range []int{2, 0} {
		done, err := s.Undo(restore.Undo{Work: cow.Selection{Session: "agent"}})
		if err != nil || len(done.TakesBack) != takesBack {
			t.Errorf("it took back %d snapshots (%v), and not %d", len(done.TakesBack), err, takesBack)
		}
		holds(t, s, "a=1 b=3")
	}
}

func TestAnUndoSeesWorkThatCameAfterItsPlan(t *testing.T) {
	for _, c := range []struct {
		meanwhile, want string
		plans           int
		err             error
	}{
		{"write other 1", "d/ d/a=1,2,3,4,5, other=1", 1, nil},
		{"write d/a x,2,3,4,y,", "d/ d/a=1,2,3,4,y,", 2, nil},
		{"mv d e", "e/ e/a=1,2,3,4,5,", 2, nil},
		{"write d/a z,2,3,4,5,", "d/ d/a=z,2,3,4,5,", 1, restore.ErrConflict},
	} {
		s, plans := storetest.New(t, "d/a=1,2,3,4,5,"), 0
		_, err := s.Undo(restore.Undo{Work: cow.Only(s.Run("write d/a x,2,3,4,5,")), Vet: func([]cow.Change) error {
			plans++
			if plans == 1 {
				s.Run(c.meanwhile)
			}
			return nil
		}})
		if !errors.Is(err, c.err) || plans != c.plans {
			t.Errorf("with %q meanwhile, it made %d plans and gave %v", c.meanwhile, plans, err)
		}
		holds(t, s, c.want)
	}
}

func TestWhatIsRefusedChangesNothing(t *testing.T) {
	s := storetest.New(t, "a=1 d/b=2")
	s.Run("write a 3; rm d/b; rm d; write d 4")
	mark, err := s.Mark(cow.Cause{}, "")
	s.Must(err)
	veto := errors.New("a guard says no")
	undo := func(request restore.Undo) error {
		_, err := s.Undo(request)
		return err
	}
	rollback := func(id uint64, paths ...string) error {
		_, err := s.Rollback(restore.Rollback{Target: id, Paths: paths})
		return err
	}
	for want, got := range map[error]error{
		restore.ErrMark:        undo(restore.Undo{Work: cow.Only(mark)}),
		cow.ErrUnknownSession:  undo(restore.Undo{Work: cow.Selection{Session: "nobody"}}),
		veto:                   undo(restore.Undo{Work: cow.Only(1), Vet: func([]cow.Change) error { return veto }}),
		cow.ErrUnknownSnapshot: rollback(mark + 1),
		cow.ErrBadPath:         rollback(1, "a", "../a"),
		cow.ErrNoSuchPath:      rollback(1, "a", "never"),
		cow.ErrInTheWay:        rollback(1, "a", "d/b"),
	} {
		if !errors.Is(got, want) {
			t.Errorf("in the place of %q came %v", want, got)
		}
	}
	holds(t, s, "a=3 d=4")
	if last := s.Index.LastID(); last != mark {
		t.Errorf("there is a snapshot %d", last)
	}
}

func TestARollbackReportsATreeInOneLineAndMovesItsFilesBack(t *testing.T) {
	s := storetest.New(t, "a=1 d/b=2 d/e/c=3")
	before, deleted := s.Tree(), stat(s, "d/b")
	s.Run("write a 4; write new 5", "rm d/b; rm d/e/c; rm d/e; rm d")
	done, err := s.Rollback(restore.Rollback{Target: 1})
	s.Must(err)
	holds(t, s, before)
	want := []cow.Change{{Path: "a", Effect: cow.Modified}, {Path: "d", Effect: cow.Restored, IsDir: true, Entries: 3}, {Path: "new", Effect: cow.Removed}}
	if fmt.Sprint(done.Changes) != fmt.Sprint(want) || done.Restored != 4 || done.Removed != 1 || done.Modified != 1 || len(done.TakesBack) != 2 {
		t.Errorf("it reports %+v", done)
	}
	if back := stat(s, "d/b"); back.Ino != deleted.Ino || back.Mtim != deleted.Mtim {
		t.Errorf("the deleted file came back as %+v, and was %+v", back, deleted)
	}
	if again, err := s.Rollback(restore.Rollback{Target: 1}); again.ID != 0 || err != nil {
		t.Errorf("a second rollback changed %+v (%v)", again.Changes, err)
	}
}

func TestARollbackOfSomePathsLetsBuildToolsNotice(t *testing.T) {
	s, old := storetest.New(t, "edited=1 deleted=2 other=3"), time.Unix(1e9, 0)
	s.Must(errors.Join(os.Chtimes(s.Path("edited"), old, old), os.Chtimes(s.Path("deleted"), old, old)))
	s.Run("write edited 4; rm deleted; write other 5")
	_, err := s.Rollback(restore.Rollback{Target: 1, Paths: []string{"edited", "deleted"}})
	s.Must(err)
	holds(t, s, "deleted=2 edited=1 other=5")
	if edited, deleted := stat(s, "edited").Mtim.Sec, stat(s, "deleted").Mtim.Sec; edited == old.Unix() || deleted != old.Unix() {
		t.Errorf("the edited file has the mtime %d, and the deleted one %d", edited, deleted)
	}
}

func TestARollbackNeverWritesThroughALinkOutOfTheWorkspace(t *testing.T) {
	s, outside := storetest.New(t, "a=1"), t.TempDir()+"/link"
	s.Must(os.Link(s.Path("a"), outside))
	_, err := s.Rollback(restore.Rollback{Target: s.Run("write a 2")})
	s.Must(err)
	holds(t, s, "a=1")
	if data, err := os.ReadFile(outside); string(data) != "2" {
		t.Errorf("the link outside holds %q (%v)", data, err)
	}
}

func TestARollbackSparesFilesThatAreInUse(t *testing.T) {
	s := storetest.New(t, "locked=1 program=2")
	s.Run("write locked 3; write program 4")
	program := stat(s, "program").Ino
	request := restore.Rollback{Target: 1}
	request.InUse = func() (map[uint64]string, map[uint64]bool) {
		return map[uint64]string{stat(s, "locked").Ino: "locked by an editor"}, map[uint64]bool{program: true}
	}
	var busy *restore.BusyError
	if _, err := s.Rollback(request); !errors.As(err, &busy) || !strings.Contains(err.Error(), `"locked" is locked by an editor`) {
		t.Errorf("it gave %v", err)
	}
	holds(t, s, "locked=3 program=4")
	request.Force = true
	_, err := s.Rollback(request)
	s.Must(err)
	holds(t, s, "locked=1 program=2")
	if stat(s, "program").Ino == program {
		t.Error("a running program was patched in place")
	}
}

func TestAnUndoNeverBringsBackADirectoryUnderTheNameThatARollbackGaveIt(t *testing.T) {
	s := storetest.New(t, "d=1")
	first := s.Run("rm d; mkdir d; write d/a 2")
	removal := s.Run("rm d/a")
	_, err := s.Rollback(cow.Rollback{Target: first})
	s.Must(err)
	s.Run("rm d")
	_, err = s.Undo(cow.Undo{Work: cow.Only(removal)})
	s.Must(err)
	holds(t, s, "d/ d/a=2")
}

func TestAWriteIsCapturedThoughAnotherNameOfItsFileWentUnseenWithItsDirectory(t *testing.T) {
	s := storetest.New(t, "d/a=1")
	s.Run("ln d/a b; ln d/a c")
	s.Must(os.Remove(s.Path("d/a")))
	s.Run("rm d")
	_, err := s.Undo(cow.Undo{Work: cow.Only(s.Run("write b 2"))})
	s.Must(err)
	holds(t, s, "b=1 c=1")
}

func TestAFileIsWrittenThoughAnotherOfItsNamesHasBecomeADirectoryUnseen(t *testing.T) {
	s := storetest.New(t, "a=1")
	s.Run("ln a b; ln a c")
	s.Must(errors.Join(os.Remove(s.Path("a")), os.Mkdir(s.Path("a"), 0o755)))
	s.Run("write b 2")
	holds(t, s, "a/ b=2 c=2")
}
