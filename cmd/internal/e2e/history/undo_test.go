package history

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

// refused checks that an undo lists exactly these conflicts, and changes nothing.
func refused(t *testing.T, w *harness.Workspace, paths []string, args ...string) harness.Undone {
	t.Helper()
	before, newest := w.Manifest(), w.Newest()
	report := w.TryUndo(args...)
	var listed []string
	for _, conflict := range report.Conflicts {
		listed = append(listed, conflict.Path)
	}
	if report.Code != 3 || !slices.Equal(listed, paths) || w.Newest() != newest {
		t.Fatalf("undo %q gave %+v, and not conflicts at %q", args, report, paths)
	}
	w.Expect("after a refused undo", before)
	return report
}

func TestUndoADeleteAndThenTheMoveBeforeIt(t *testing.T) {
	for _, packed := range []bool{false, true} {
		w := harness.MountedWith(t, "mkdir parent; echo 1 > one; echo 2 > two; ln two parent/linked")
		first := w.Manifest()
		move := w.Did("mkdir parent/sub; mv one two parent/sub")
		second := w.Manifest()
		deletion := w.Did("rm -rf parent")
		if packed {
			w.Run("gc")
		}
		w.Undo(deletion.String())
		w.Expect("after undoing the delete", second)
		w.Undo(move.String())
		w.Expect("after undoing the move", first)
	}
}

func TestUndoOneSessionAmongOthers(t *testing.T) {
	w := harness.MountedWith(t, "seq 9 | tee a b c > shared")
	original := w.Read("a")
	edit := func(session, script string) (id harness.ID) {
		w.InSession(session, func() { id = w.Did(script) })
		return id
	}
	edit("one", "sed -i s/1/one/ a shared; mkdir made; echo x > made/x")
	edit("two", "sed -i s/9/two/ b shared; echo y > made/y")
	w.Sh("echo owner >> c")

	report := w.Undo("--session", "one")
	w.Holds("a", original)
	w.Holds("c", original+"owner\n")
	for _, name := range []string{"b", "shared"} {
		w.Holds(name, strings.Replace(original, "9", "two", 1))
	}
	if got := w.Sh("ls made"); got != "y\n" || len(report.Notes) != 1 || report.Notes[0].Path != "made" {
		t.Errorf("made holds %q, with the notes %+v", got, report.Notes)
	}

	later := edit("three", "sed -i s/two/three/ shared")
	if conflict := refused(t, w, []string{"shared"}, "--session", "two").Conflicts[0]; conflict.Snapshot != later {
		t.Errorf("the conflict is laid to %d, and not to %d", conflict.Snapshot, later)
	}
	before := w.Manifest()
	forced := w.Undo("--session", "two", "--force")
	w.Holds("shared", original)
	w.Undo(forced.ID.String())
	w.Same("after undoing the forced undo", before.WithoutTimes(), w.Manifest().WithoutTimes())
}

func TestAConflictNamesTheLastToChangeThoseLines(t *testing.T) {
	for name, save := range map[string]string{
		"replacing": "sed -i %s f",
		"in place":  "sed %s f > ../edited; cat ../edited > f",
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.MountedWith(t, "seq 30 > f")
			edit := func(script string) harness.ID { return w.Did(fmt.Sprintf(save, script)) }
			mine, first, second := edit("s/20/mine/"), edit("s/mine/first/"), edit("s/first/second/")
			edit("s/10/other/")
			edit("s/other/another/")
			for _, want := range []harness.ID{second, first} {
				if got := refused(t, w, []string{"f"}, mine.String()).Conflicts[0].Snapshot; got != want {
					t.Fatalf("the conflict is laid to %d, and not to %d", got, want)
				}
				w.Undo(want.String())
			}
			w.Undo(mine.String())
			w.Holds("f", w.Sh("seq 30 | sed s/10/another/"))
		})
	}
}

func TestUndoOfASessionNamesAStoreToAMappingThatItLeaves(t *testing.T) {
	w := harness.MountedWith(t, "echo old | tee mapped > written")
	w.InSession("agent", func() { w.Sh("echo new > written") })
	p := w.Worker()
	p.Must(worker.Op{Kind: worker.Map, Path: "mapped"}, worker.Op{Kind: worker.Poke, Data: []byte("new")})
	p.Stop()
	stored := w.Newest()

	if notes := w.Undo("--session", "agent").Notes; len(notes) != 1 || notes[0].Path != "mapped" || !strings.Contains(notes[0].Reason, stored.String()) {
		t.Errorf("the notes are %+v, and do not name %d", notes, stored)
	}
	w.Holds("written", "old\n")
	w.Holds("mapped", "new\n")
	w.Undo(stored.String())
	w.Holds("mapped", "old\n")
}

func TestUndoConflicts(t *testing.T) {
	for name, c := range map[string]struct{ did, since, conflict string }{
		"edited, then deleted":          {"echo x >> f", "rm f", "f"},
		"saved, then deleted":           {"sed -i 1d f", "rm f", "f"},
		"made, then edited":             {"echo x > new", "echo y >> new", "new"},
		"made, then moved":              {"echo x > new", "mv new newer", "new"},
		"deleted, then made again":      {"rm f", "echo other > f", "f"},
		"moved, then moved again":       {"mv f g", "mv g h", "g"},
		"moved, and its name taken":     {"mv f g", "echo other > f", "f"},
		"mode changed twice":            {"chmod 600 f", "chmod 640 f", "f"},
		"binary, in two places":         {"printf x | dd of=bin conv=notrunc status=none", "printf y | dd of=bin bs=1 seek=9000 conv=notrunc status=none", "bin"},
		"its folder is now a file":      {"rm d/inner", "rm -r d; echo x > d", "d"},
		"a folder would contain itself": {"mv d/sub sub", "mv d sub/d", "sub/d/sub"},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.MountedWith(t, "seq 9 > f; head -c 10000 /dev/zero > bin; mkdir -p d/sub; echo inner > d/inner")
			id := w.Did(c.did).String()
			w.Sh(c.since)
			before := w.Manifest()
			refused(t, w, []string{c.conflict}, id)
			if forced := w.Undo(id, "--force"); forced.ID != 0 {
				w.Rollback(forced.ID)
			}
			w.Expect("after taking back a forced undo", before)
		})
	}
}

func TestUndoKeepsLaterWork(t *testing.T) {
	for name, c := range map[string]struct{ did, since, check, want string }{
		"a rename":                    {"sed -i 1d f", "mv f d/g; mv d e", "cat e/g", "1\n2\n3\n4\n5\n"},
		"a mode":                      {"echo 6 >> f", "chmod 600 f", "stat -c %a f; wc -l < f", "600\n5\n"},
		"contents":                    {"chmod 600 f", "echo 6 > f", "stat -c %a f; cat f", "644\n6\n"},
		"edits after a move":          {"mv f g", "sed -i 1,4d g", "ls; cat f", "d\nf\n5\n"},
		"a folder made again":         {"rm -r d", "mkdir -m 700 d; echo new > d/new", "stat -c %a d; cat d/*", "700\ninner\nnew\n"},
		"a folder that came and went": {"rm -r d", "mkdir -m 700 d; parallax snapshot; rmdir d", "stat -c %a d; cat d/*", "755\ninner\n"},
		"a deleted folder":            {"rm d/inner", "rm -r d f", "find . | sort", ".\n./d\n./d/inner\n"},
		"the same undone":             {"echo 6 >> f", "seq 5 > f", "wc -l < f", "5\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.MountedWith(t, "seq 5 > f; mkdir d; echo inner > d/inner")
			id := w.Did(c.did)
			w.Sh(c.since)
			w.Undo(id.String())
			if got := w.Sh(c.check); got != c.want {
				t.Errorf("%s prints %q, and not %q", c.check, got, c.want)
			}
		})
	}
}

func TestUndoNeverFollowsASymlink(t *testing.T) {
	w := harness.MountedWith(t, "mkdir ../outside; echo theirs > ../outside/name; ln -s ../outside link")
	outside, before := w.ManifestOf(w.Outside("outside")), w.Manifest()
	id := w.Did("rm link; mkdir link; echo ours > link/name")
	after := w.Manifest()
	for i := range 3 {
		id = w.Undo(id.String()).ID
		if i == 1 {
			w.Expect("after undoing the undo", after)
		} else {
			w.Expect("after the undo", before)
		}
		w.Same("outside", outside, w.ManifestOf(w.Outside("outside")))
	}
}

func TestUndoGivesChangedFilesAFreshMtime(t *testing.T) {
	w := harness.MountedWith(t, "seq 5 | tee edited saved > deleted; touch -d 2001-01-01 *")
	old, start := w.Stat("deleted").Mtim, time.Now().Add(-time.Second)
	w.Undo(w.Did("echo 6 >> edited; sed -i 1d saved; rm deleted").String())
	for _, name := range []string{"edited", "saved"} {
		if w.Stat(name).Mtim.Sec < start.Unix() {
			t.Errorf("%s has its old mtime, so a build would not notice", name)
		}
	}
	if got := w.Stat("deleted").Mtim; got != old {
		t.Errorf("deleted came back with the mtime %v, and not %v", got, old)
	}
}

func TestBareUndoWalksBackThroughCommands(t *testing.T) {
	w := harness.MountedWith(t, "echo 0 > f")
	first := w.Did("echo 1 > f")
	second := w.Did("echo 2 > f")
	mark := w.Mark()
	w.Sh("echo 3 > f")
	w.Rollback(mark)
	w.Sh("echo passing > temporary; rm temporary")
	for _, want := range []harness.ID{second, first} {
		if got := w.Undo().Target; got != want {
			t.Fatalf("undo took back %d, and not %d", got, want)
		}
	}
	w.Holds("f", "0\n")
	if o := w.Try("undo"); o.Code != 1 || !strings.Contains(o.Stderr, "no command has left a change") {
		t.Error(o)
	}
}

func TestASessionIsUndoneOnlyOnce(t *testing.T) {
	w := harness.MountedWith(t, harness.OneCommit)
	const work = "rm b; sed -i s/2/two/ a; git commit -qam second"
	w.InSession("agent", func() { w.Sh(work) })
	w.Undo("--session", "agent")
	w.Sh(work)
	owners := w.Manifest().WithoutTimes()
	w.InSession("agent", func() { w.Sh("echo z > z") })
	w.Undo("--session", "agent")
	if again := w.Undo("--session", "agent"); again.ID != 0 {
		t.Errorf("a further undo made snapshot %d", again.ID)
	}
	w.Same("after undoing the session again", owners, w.Manifest().WithoutTimes())
}

func TestAnEditorsSaveCanBeUndoneAfterItHasQuit(t *testing.T) {
	w := harness.MountedWith(t, "seq 5 > f; echo g > g")
	before := w.Manifest().WithoutTimes()
	w.Sh("printf 'opened\\0' > .f.swp")
	save := w.Did("echo edited >> .f.swp; mv f f~; seq 6 > f; rm f~")
	if s := w.Log(save - 1)[0]; s.Created+s.Deleted+s.Renamed != 0 {
		t.Errorf("log takes the save for %+v", s)
	}
	w.Sh("rm .f.swp")
	w.Sh("touch g")
	if got := w.Undo().Target; got != save {
		t.Fatalf("undo took back %d, and not %d", got, save)
	}
	w.Same("after the undo", before, w.Manifest().WithoutTimes())
}

// The writer's snapshot is still open, and it has gone on writing after the deletion.
func TestAFileThatIsWrittenAfterItsDeletionRaisesNoAlarm(t *testing.T) {
	w := harness.MountedWith(t, "seq 3000 > old")
	before, mark := w.Manifest(), w.Mark()
	writer, remover := w.Worker(), w.Worker()
	remover.Must(worker.Op{Kind: worker.Mkdir, Path: "begun", Mode: 0o755})
	writer.Must(
		worker.Op{Kind: worker.Open, Path: "old", Flags: unix.O_RDWR, Slot: 1, Data: []byte("x")}, worker.Op{Kind: worker.Unlink, Path: "old"},
		worker.Op{Kind: worker.Open, Path: "new", Flags: unix.O_RDWR | unix.O_CREAT, Mode: 0o644, Slot: 2})
	remover.Must(worker.Op{Kind: worker.Unlink, Path: "new"})
	for slot := range 2 {
		writer.Must(worker.Op{Kind: worker.Write, Slot: slot + 1, Off: 20000, Data: []byte("later")})
	}
	w.Rollback(mark)
	w.Expect("after the rollback", before)
	w.Unmount()
	time.Sleep(50 * time.Millisecond) // check passes over a file that has only just been written
	w.Run("check")
}
