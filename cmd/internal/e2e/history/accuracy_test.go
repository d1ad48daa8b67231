package history

import (
	"strings"
	"testing"
	"time"

	"parallax/cmd/internal/e2e/harness"
)

func TestOldBytesAreTrueOrRefused(t *testing.T) {
	const (
		setup = `mkdir dir spare swapped tree; for f in rewritten renamed-over deleted backdated twice backdated-moved backdated-deleted lookalike \
			idle captured dir/idle swapped/file tree/leaf; do seq 9000 > $f; done; seq 2 9000 > spare/file; ln -s idle link`
		outside = pokeKeepingTime + `echo new > rewritten; echo new > tmp; mv tmp renamed-over; rm -r deleted tree; echo new > twice
			for f in backdated*; do pokeKeepingTime $f 0; done; ln -sf captured link; echo theirs > captured; mv swapped aside; mv spare swapped
			cp -p lookalike ../tmp/copy; pokeKeepingTime ../tmp/copy 20000; mv ../tmp/copy lookalike`
		lost = "rewritten renamed-over deleted backdated twice backdated-moved backdated-deleted lookalike tree/leaf"
	)
	t.Run("with copies", func(t *testing.T) {
		bypassing(t, filledBy(setup), func(t *testing.T, w *harness.Workspace, bypass func(string)) {
			before, old, mark := w.Manifest(), w.Read("idle"), w.Mark()
			w.Sh(poke + `echo ours > captured; poke lookalike 0`)
			w.Mark()
			bypass(outside)
			w.Sh(`echo newer > twice; mv backdated-moved moved; rm backdated-deleted`)
			for _, name := range []string{"backdated", "twice", "lookalike", "swapped/file"} {
				if w.Run("cat", mark.String(), name) != old {
					t.Errorf("%s is not as it was", name)
				}
			}
			w.Rollback(mark)
			w.Expect("after the rollback", before)
		})
	})
	uncaptured(t, setup, func(t *testing.T, w *harness.Workspace, unseen func(string)) {
		old, mark := w.Read("idle"), w.Mark().String()
		w.Sh(poke + `echo ours > captured; poke lookalike 0`)
		unseen(outside)
		later := w.Mark().String()
		w.Sh(`echo newer > twice; mv backdated-moved moved; rm backdated-deleted`)

		check := func() {
			for name := range strings.FieldsSeq(lost) {
				o := w.Try("cat", mark, name)
				harness.FailsNaming(t, o, name)
				if o.Stdout != "" || strings.Contains(o.Stderr, "did not exist") {
					t.Error(o)
				}
			}
			harness.FailsNaming(t, w.Try(append([]string{"diff", mark, "--"}, strings.Fields(lost)...)...), lost)
			for _, name := range []string{"idle", "dir/idle", "captured", "swapped/file"} {
				if w.Run("cat", mark, name) != old {
					t.Errorf("%s is not as it was", name)
				}
			}
			all := w.Try("diff", mark)
			harness.FailsNaming(t, all, lost)
			if strings.Contains(all.Stderr, "idle") || !strings.Contains(all.Stdout, "+theirs") {
				t.Error(all)
			}
			harness.FailsNaming(t, w.Try("diff", mark, later), lost)
			w.Run("diff", mark, "--", "idle", "dir", "captured")
			if w.Run("cat", later, "twice") != "new\n" || !strings.Contains(w.Run("diff", later), "-new\n+newer\n") {
				t.Error("history does not have what came after")
			}
			harness.FailsNaming(t, w.Try("rollback", mark, "--dry-run"), lost)
		}
		check()
		w.Unmount()
		check()
		harness.FailsNaming(t, w.Try("rollback", mark), lost)
	})
}

func TestACommandIsNotCreditedWithLaterUnseenWork(t *testing.T) {
	uncaptured(t, `echo old | tee removed appended moved mode`, func(t *testing.T, w *harness.Workspace, unseen func(string)) {
		id := w.Did(`echo ours | tee made made-too; rm removed; echo ours >> appended; mv moved there; chmod 600 mode`).String()
		unseen(`echo theirs | tee made removed there mode; rm made-too appended`)

		o := w.Try("diff", id)
		harness.FailsNaming(t, o, "made made-too appended")
		if strings.Contains(o.Stdout, "theirs") || !strings.Contains(o.Stdout, "deleted file") || !strings.Contains(o.Stdout, "rename to there") {
			t.Error(o)
		}
		shown := w.Run("show", id)
		for _, line := range []string{"modified  appended", "created   made\n", "created   made-too", "modified  mode (mode)", "deleted   removed", "moved -> there\n"} {
			if !strings.Contains(shown, line) {
				t.Errorf("%q is not in\n%s", line, shown)
			}
		}
	})
}

func TestADryRunNamesTheUnseenWorkThatGoes(t *testing.T) {
	uncaptured(t, `echo old | tee file other`, func(t *testing.T, w *harness.Workspace, unseen func(string)) {
		before, mark := w.Manifest(), w.Mark()
		w.Sh(`echo ours | tee file other; mkdir dir; echo ours > dir/ours`)
		unseen(`echo theirs | tee file dir/theirs`)

		dry := w.Run("rollback", mark.String(), "--dry-run")
		if !strings.Contains(dry, "note      file:") || strings.Count(dry, "note ") != 1 || !strings.Contains(dry, "no session") {
			t.Error(dry)
		}
		w.RollbackNaming(mark, "", "file")
		w.Expect("after the rollback", before)
	})
}

func TestARollbackThatBringsNothingBackFails(t *testing.T) {
	for name, script := range map[string]string{"written": `echo new > file`, "deleted": `rm file`, "hidden": pokeKeepingTime + `pokeKeepingTime file 0`} {
		t.Run(name, func(t *testing.T) {
			uncaptured(t, `seq 99 > file`, func(t *testing.T, w *harness.Workspace, unseen func(string)) {
				mark := w.Mark().String()
				unseen(script)
				for _, args := range [][]string{{"--dry-run"}, {}, {"file", "--dry-run"}, {"file"}} {
					harness.FailsNaming(t, w.Try(append([]string{"rollback", mark}, args...)...), "PROBLEM file:")
				}
			})
		})
	}
}

func TestAHiddenWriteToAFileThatWasBroughtBackIsFound(t *testing.T) {
	uncaptured(t, `seq 99 | tee file > idle`, func(t *testing.T, w *harness.Workspace, unseen func(string)) {
		id := w.Did(`rm file idle`)
		w.Rollback(id)
		unseen(pokeKeepingTime + `pokeKeepingTime file 0`)
		harness.FailsNaming(t, w.Try("cat", id.String(), "file"), "file")
		w.RollbackNaming(id, "file", "")
	})
}

func TestErasedContentsFailEveryAnswer(t *testing.T) {
	for _, erase := range [][]string{{"forget"}, {"gc", "--drop"}} {
		t.Run(erase[0], func(t *testing.T) {
			w := harness.MountedWith(t, `echo old | tee edited deleted`)
			id := w.Did(`echo new > edited; rm deleted`).String()
			for _, name := range []string{"edited", "deleted"} {
				w.Run(append(erase, name)...)
				harness.FailsNaming(t, w.Try("cat", id, name), name)
			}
			for _, args := range [][]string{{"diff", id}, {"diff", id, "now"}, {"undo", id, "--dry-run"}, {"undo", id}, {"rollback", id, "--dry-run"}, {"rollback", id}} {
				harness.FailsNaming(t, w.Try(args...), "edited deleted")
			}
			logAgreesWithShow(t, w)
		})
	}
}

func TestATimeWhileUnmountedDoesNotPassForTheUnmount(t *testing.T) {
	w := harness.MountedWith(t, `echo old | tee early late`)
	w.Mark()
	mounted := time.Now().Format(time.RFC3339Nano)
	w.Unmount()
	w.Sh(`echo new > early`)
	unmounted := time.Now().Format(time.RFC3339Nano)
	w.Sh(`echo new > late`)
	for range 2 { // with no mount, and with one
		for _, args := range [][]string{{"cat", unmounted, "early"}, {"diff", unmounted}, {"rollback", unmounted}} {
			harness.FailsSaying(t, w.Try(args...), "not mounted then", "snapshot 2 begins at", "hint:")
		}
		if got := w.Run("cat", mounted, "early"); got != "old\n" {
			t.Errorf("early held %q", got)
		}
		if !w.Mounted() {
			w.Mount()
		}
	}
}

func TestAWriteThroughALinkFromOutsideIsFound(t *testing.T) {
	w := harness.MountedWith(t, `echo old > file; ln file ../hardlink`)
	mark := w.Mark().String()
	w.ShIn(w.Scratch, `sleep 0.03; echo new > hardlink`)
	for _, args := range [][]string{{"cat", mark, "file"}, {"diff", mark}, {"rollback", mark}} {
		harness.FailsNaming(t, w.Try(args...), "file")
	}
}

func TestAnUntouchedOrCopiedProjectIsVouchedFor(t *testing.T) {
	w := harness.MountedWith(t, `mkdir -p dir/sub; seq 9000 | tee idle moved deleted dir/sub/idle > edited; ln -s idle link; ln idle hardlink`)
	old, mark := w.Read("idle"), w.Mark().String()
	w.Sh(poke + `poke edited 0; mv moved there; rm deleted hardlink; mv dir folder; mv link link2; echo new > made; touch -d tomorrow made`)
	w.Unmount()
	clone := harness.New(t)
	w.Sh(`sleep 0.03; cp -a . ` + clone.Dir)
	clone.Mount("--adopt")
	w.Mount()
	w.Kill()
	w.Mount()
	for _, w := range []*harness.Workspace{w, clone} {
		for _, name := range []string{"idle", "hardlink", "moved", "deleted", "edited", "dir/sub/idle"} {
			if w.Run("cat", mark, name) != old {
				t.Errorf("%s is not as it was", name)
			}
		}
		w.Run("diff", mark)
		w.Run("rollback", mark)
		if patch := w.Run("diff", mark); patch != "" {
			t.Error(patch)
		}
	}
}

// whileUnmounted runs a script between an unmount and a mount.
func whileUnmounted(w *harness.Workspace, script string) {
	w.Unmount()
	w.Sh("sleep 0.03\n" + script + "\nsleep 0.03")
	w.Mount()
}

func TestWhatWasOnlyAddedWhileUnmountedIsKnownToBeNew(t *testing.T) {
	w := harness.MountedWith(t, `mkdir src; echo old | tee file src/idle`)
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`echo ours > file`)
	whileUnmounted(w, `mkdir -p build/sub; echo built | tee build/sub/out src/idle.o`)
	whileUnmounted(w, `echo later > notes`)
	built := w.Manifest()

	for _, name := range []string{"build/sub/out", "src/idle.o", "notes"} {
		if o := w.Try("cat", mark.String(), name); o.Code != 1 || !strings.Contains(o.Stderr, "did not exist") {
			t.Error(o)
		}
	}
	if patch := w.Run("diff", mark.String()); strings.Count(patch, "new file") != 3 {
		t.Error(patch)
	}
	undo := w.RollbackNaming(mark, "", "").ID
	w.Same("after the rollback", before.WithoutTimes(), w.Manifest().WithoutTimes())
	w.RollbackNaming(undo, "", "")
	w.Expect("after taking the rollback back", built)
}

func TestAFileThatWasMovedUnseenGoesBackThoughItHasNoCopy(t *testing.T) {
	uncaptured(t, `seq 9000 | tee idle > poked`, func(_ *testing.T, w *harness.Workspace, unseen func(string)) {
		before, mark := w.Manifest(), w.Mark()
		w.Sh(poke + `poke poked 0`)
		unseen(`mv idle idle2; mv poked poked2`)
		w.Rollback(mark)
		w.Expect("after the rollback", before)
	})
}

func TestGitThatOnlyReadsWhileUnmountedRaisesNoAlarm(t *testing.T) {
	const git = `git -c user.name=a -c user.email=a@b -c maintenance.auto=false `
	w := harness.MountedWith(t, `git init -q; echo old | tee file other; git add .; `+git+`commit -qm first`)
	index, mark := w.Read(".git/index"), w.Mark()
	w.Sh(`echo ours > file; touch -d yesterday other`)
	whileUnmounted(w, `cp .git/index ../index; git status; git clone -q . ../clone; if cmp -s .git/index ../index; then exit 1; fi`)
	w.Undo()
	w.Holds("file", "old\n")
	w.RollbackNaming(mark, "", "")
	w.Holds(".git/index", index)
}

func TestAPackageThatAnotherProjectLinksRaisesNoAlarm(t *testing.T) {
	w := harness.MountedWith(t, `mkdir -p ../pool node_modules/a node_modules/b
		for f in a/idle a/written b/replaced; do echo old > node_modules/$f; ln node_modules/$f ../pool; done; echo new > ../pool/newer`)
	mark := w.Mark()
	w.ShIn(w.Scratch, `sleep 0.03; cp -al pool other-project`)
	w.Run("diff", mark.String())
	w.RollbackNaming(mark, "", "")

	whileUnmounted(w, `echo new > ../pool/written; ln -f ../pool/newer node_modules/b/replaced`)
	w.RollbackNaming(mark, "", "")
	w.Sh(`test "$(cat node_modules/*/* ../pool/written | xargs)" = "old old old new"`)
}

func TestWhatMatchesNothingIsAnError(t *testing.T) {
	w := harness.MountedWith(t, `mkdir dir; echo old | tee idle gone dir/idle`)
	id := w.Did(`rm gone; mv dir folder`).String()
	for _, args := range [][]string{
		{"log", "typo"}, {"log", "folder/typo"}, {"log", "idle/typo"}, {"diff", id, "--", "typo"}, {"diff", id, "now", "--", "gone", "typo"},
		{"cat", id, "typo"}, {"rollback", id, "gone", "typo"}, {"rollback", id, "typo", "--dry-run"}, {"forget", "typo"},
		{"log", "--session", "typo"}, {"undo", "--session", "typo"}, {"audit", "--session", "typo"},
	} {
		harness.FailsNaming(t, w.Try(args...), "typo")
	}
	for _, name := range []string{"idle", "gone", "dir/idle", "folder/idle", "."} {
		w.Run("log", name)
		w.Run("diff", id, "--", name)
	}
}
