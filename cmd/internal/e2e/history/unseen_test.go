package history

import (
	"os"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
)

const (
	// poke FILE OFFSET overwrites a few bytes in place.
	poke = `poke() { printf POKED | dd of="$1" bs=1 seek="$2" conv=notrunc status=none; }
`
	// pokeKeepingTime does so too, and puts the mtime back.
	pokeKeepingTime = poke + `pokeKeepingTime() { touch -r "$1" "$TMPDIR/time"; poke "$@"; touch -r "$TMPDIR/time" "$1"; }
`
)

// uncaptured runs a test for each way in which a script can change the project without
// being captured. The test starts on a mount of what setup has made, of which the baseline has no contents.
func uncaptured(t *testing.T, setup string, test func(t *testing.T, w *harness.Workspace, unseen func(script string))) {
	t.Run("beneath", func(t *testing.T) {
		w := harness.New(t)
		w.CopyNothing()
		w.Sh(setup)
		beneath := w.MountOver()
		w.Manifest()
		const describe = `find . -name ` + manifest.Store + ` -prune -o -type f -printf '%p %T@ ' -exec cksum {} \; | sort`
		test(t, w, func(script string) {
			beneath.Sh("sleep 0.03\n" + script) // the times of files are coarse
			if want := beneath.Sh(describe); !harness.Soon(func() bool { return w.Start(w.Dir, "sh", "-c", describe).Wait().Stdout == want }) {
				t.Fatal("the change does not show through the mount")
			}
		})
	})
	t.Run("unmounted", func(t *testing.T) {
		w := harness.New(t)
		w.CopyNothing()
		w.Sh(setup)
		w.Mount()
		test(t, w, func(script string) {
			w.Unmount()
			w.Sh("sleep 0.03\n" + script + "\nsleep 0.03")
			w.Mount()
		})
	})
}

func TestOldBlocksAreNeverPatchedOntoOtherContents(t *testing.T) {
	const files = "appended backdated poked replaced truncated"
	uncaptured(t, `for f in `+files+` fine; do seq 9000 > $f; done`, func(t *testing.T, w *harness.Workspace, unseen func(string)) {
		old, mark := w.Read("fine"), w.Mark()
		w.Sh(poke + `for f in *; do poke $f 0; done`)
		unseen(pokeKeepingTime + `echo more >> appended; poke poked 20000; pokeKeepingTime backdated 20000; truncate -s 9000 truncated; seq 2 9000 > ../tmp/new; mv ../tmp/new replaced`)
		want := w.Manifest().Without("fine")

		w.RollbackNaming(mark, files, "")
		w.Same("after the rollback", want, w.Manifest().Without("fine"))
		w.Holds("fine", old)
		if o := w.Try("cat", mark.String(), "backdated"); o.Code != 1 || o.Stdout != "" {
			t.Error(o)
		}
	})
}

func TestAHiddenWriteIsFoundWhateverElseBecomesOfTheFile(t *testing.T) {
	const setup = `for f in captured chmodded deleted linked moved-after moved-before; do seq 9000 > $f; done`
	uncaptured(t, setup, func(_ *testing.T, w *harness.Workspace, unseen func(string)) {
		mark := w.Mark()
		w.Sh(poke + `for f in *; do poke $f 0; done`)
		w.Sh(`mv moved-before elsewhere`)
		unseen(pokeKeepingTime + `for f in *; do pokeKeepingTime $f 20000; done`)
		want := w.Read("captured")
		w.Sh(poke + `poke captured 0; chmod 600 chmodded; rm deleted; ln linked hardlink; mv moved-after later`)

		undo := w.RollbackNaming(mark, "captured chmodded deleted linked moved-after moved-before", "").ID
		for _, name := range []string{"captured", "chmodded", "linked", "moved-after", "moved-before"} {
			w.Holds(name, want)
		}
		w.Rollback(undo)
		w.Holds("later", want)
		w.Holds("elsewhere", want)
	})
}

func TestAFileThatHistoryHasWholeIsRestoredOverAnUnseenChange(t *testing.T) {
	const setup = `for f in rewritten small deleted saved; do seq 9000 > $f; done; echo old > small`
	uncaptured(t, setup, func(_ *testing.T, w *harness.Workspace, unseen func(string)) {
		before, mark := w.Manifest(), w.Mark()
		w.Sh(poke + `seq 2 9999 > rewritten; poke small 0; rm deleted; echo new > tmp; mv tmp saved`)
		unseen(pokeKeepingTime + `pokeKeepingTime rewritten 20000; echo theirs >> small; echo theirs > deleted; echo theirs > saved`)
		theirs := w.Manifest()

		undo := w.RollbackNaming(mark, "", "rewritten saved small").ID
		w.Expect("after the rollback", before)
		w.RollbackNaming(undo, "", "")
		w.Expect("after taking the rollback back", theirs)
		w.ExpectConsistent()
	})
}

func TestUnseenChangesThatHistoryHasNothingForAreNamedAndLeft(t *testing.T) {
	uncaptured(t, `mkdir dir; echo old | tee ours idle dir/theirs`, func(_ *testing.T, w *harness.Workspace, unseen func(string)) {
		mark := w.Mark()
		w.Sh(`echo new | tee ours made`)
		unseen(`echo theirs | tee dir/theirs added made`)
		later := w.Mark()
		w.Sh(`echo newer > ours; echo newer >> dir/theirs`)

		w.RollbackNaming(later, "", "")
		w.RollbackNaming(mark, "dir/theirs", "made")
		w.Holds("ours", "old\n")
		w.Sh(`test ! -e added`)
		w.Holds("dir/theirs", "theirs\n")
	})
}

func TestAFileRemovedUnseenComesBackOnlyIfHistoryHasAllOfIt(t *testing.T) {
	uncaptured(t, `seq 9000 | tee whole > part`, func(_ *testing.T, w *harness.Workspace, unseen func(string)) {
		before, mark := w.Manifest(), w.Mark()
		w.Sh(poke + `echo new > whole; poke part 0`)
		unseen(`rm whole part`)

		w.RollbackNaming(mark, "part", "")
		w.Expect("after the rollback", before.Without("part"))
	})
}

func TestAnUndisturbedWorkspaceRaisesNoAlarm(t *testing.T) {
	w := harness.New(t)
	w.Sh(`mkdir dir; for f in a b c d e dir/f; do seq 9000 > $f; done; ln e hardlink`)
	w.Mount()
	remount := func() { w.Unmount(); w.Mount() }
	crash := func() { w.Kill(); w.Mount() }
	var marks []harness.ID
	var states []manifest.Manifest
	for _, step := range []struct {
		script string
		then   func()
	}{
		{`poke a 0; mv a a2; poke b 0; ln b b2; poke c 0; chmod 600 c; poke hardlink 0; poke dir/f 0; poke d 0`, remount},
		{`mv a2 a; rm b; mv dir folder; rm e; touch -d 2001-01-01 c; ln d d2; rm d2`, crash},
		{`poke a 9000; poke b2 9000; poke hardlink 9000; poke folder/f 9000; mv c c2; poke c2 9000; seq 9 > new`, crash},
		{`exec 3<> a; rm a; echo late >&3; mv b2 hardlink; chmod 644 c2; ln c2 folder/c3`, func() { w.Collect() }},
		{`poke folder/c3 20000; rm -r folder; poke new 0`, remount},
	} {
		marks, states = append(marks, w.Mark()), append(states, w.Manifest())
		w.Sh(poke + step.script)
		step.then()
	}
	marks, states = append(marks, w.Mark()), append(states, w.Manifest())
	rollBackToAll := func(w *harness.Workspace) {
		for _, i := range []int{0, 3, 1, 5, 4, 2, 5} {
			w.RollbackNaming(marks[i], "", "")
			w.Expect("at mark "+marks[i].String(), states[i])
		}
		w.ExpectConsistent()
	}
	w.Unmount()
	clone := harness.New(t)
	w.Sh(`cp -a . ` + clone.Dir)

	rollBackToAll(w)
	w.Mount()
	rollBackToAll(w)
	clone.Mount("--adopt")
	rollBackToAll(clone)
	if log := w.Run("log", "--json") + clone.Run("log", "--json"); strings.Contains(log, `"outside"`) {
		t.Errorf("an outside change is in the log:\n%s", log)
	}
}

func TestADeletedFileThatWasWrittenToIsNotCalledDamaged(t *testing.T) {
	w := harness.New(t)
	w.Write("log", "old")
	earlier, err := os.OpenFile(w.Path("log"), os.O_WRONLY|os.O_APPEND, 0)
	w.Check(err)
	defer earlier.Close()
	w.Mount()
	mark := w.Mark()
	w.Sh("rm log")
	w.Unmount() // which takes its digest
	_, err = earlier.WriteString(", and new")
	w.Check(err)

	reason := w.RollbackNaming(mark, "log", "").Problems[0].Reason
	said, held, _ := strings.Cut(reason, " as held/")
	if !strings.Contains(said, "written to after it was deleted") {
		t.Error(reason)
	}
	w.Holds(manifest.Store+"/chronicle/held/"+held, "old, and new")
}
