package history

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

func TestRollbackNeverFollowsASymlinkOutOfTheWorkspace(t *testing.T) {
	harness.MountedAndNot(t, func(_ *testing.T, w *harness.Workspace, maybeUnmount func()) {
		w.ShIn(w.Plain, `mkdir sub; echo outside > a; echo outside > sub/b`)
		w.Check(os.Symlink(w.Plain, w.Path("data")))
		outside := w.ManifestOf(w.Plain)
		w.Mount()
		linked, id := w.Manifest(), w.Mark()

		w.Sh(`rm data; mkdir -p data/sub; echo inside > data/a; echo inside > data/sub/b; echo inside > data/c`)
		folder := w.Manifest()
		maybeUnmount()

		for range 2 {
			id = w.Rollback(id).ID
			w.Expect("with the symlink back", linked)
			w.Same("outside, with the symlink back", outside, w.ManifestOf(w.Plain))
			id = w.Rollback(id).ID
			w.Expect("with the folder back", folder)
			w.Same("outside, with the folder back", outside, w.ManifestOf(w.Plain))
		}
	})
}

// Modes bind the daemon only when it is not root.
func TestRollbackIsWholeWhereModesHaveSinceShutItOut(t *testing.T) {
	for name, shut := range map[string]string{
		"read-only folders": `chmod 555 dir/sub dir`,
		"read-only top":     `chmod 555 .`,
		"closed folders":    `chmod 0 dir/sub dir`,
		"closed files":      `chmod 200 dir/changed; chmod 0 dir/sub/cut dir/added`,
	} {
		t.Run(name, func(t *testing.T) {
			harness.MountedAndNot(t, func(_ *testing.T, w *harness.Workspace, maybeUnmount func()) {
				w.Sh(`
					mkdir -p dir/sub dir/sealed
					for f in top dir/deleted dir/changed dir/sub/cut dir/sealed/file; do echo "old $f" > $f; done
					chmod 555 dir/sealed`)
				w.Mount()
				before, mark := w.Manifest(), w.Mark()

				w.Sh(`
					rm top dir/deleted; echo new > dir/changed; truncate -s 2 dir/sub/cut; echo new > dir/added
					chmod 755 dir/sealed; mv dir/sealed dir/sub; chmod 555 dir/sub/sealed`)
				w.Sh(shut)
				maybeUnmount()
				w.RoundTrip(mark, before)
			})
		})
	}
}

func TestRollbackRestoresAFileChangedThroughAnotherName(t *testing.T) {
	harness.MountedAndNot(t, func(t *testing.T, w *harness.Workspace, maybeUnmount func()) {
		w.Write("a", "old")
		w.Mount()
		before, mark, inode := w.Manifest(), w.Mark(), w.Stat("a").Ino

		w.Sh(`ln a b`)
		w.Sh(`echo new > b`)
		w.Sh(`rm a`)
		if links := w.Stat("b").Nlink; links != 1 {
			t.Errorf("b has %d links once a is gone", links)
		}
		maybeUnmount()
		w.RoundTrip(mark, before)

		w.Holds("a", "old")
		if st := w.Stat("a"); st.Nlink != 1 || st.Ino != inode {
			t.Errorf("a is inode %d with %d links, want %d with 1", st.Ino, st.Nlink, inode)
		}
	})
}

func TestRollbackRestoresAFileWrittenAfterItsDeletion(t *testing.T) {
	w := harness.New(t)
	w.Write("file", "old bytes")
	w.Mount()
	before, mark, p := w.Manifest(), w.Mark(), w.Worker()

	p.Must(worker.Op{Kind: worker.Open, Path: "file", Flags: unix.O_RDWR, Slot: 1})
	w.Sh(`rm file`)
	p.Must(
		worker.Op{Kind: worker.Write, Slot: 1, Data: []byte("new")},
		worker.Op{Kind: worker.Truncate, Slot: 1, Len: 5},
		worker.Op{Kind: worker.Chmod, Slot: 1, Mode: 0o400},
	)
	w.RoundTrip(mark, before)
}

func TestRollbackToThePresentHasNothingToTakeBack(t *testing.T) {
	harness.MountedAndNot(t, func(t *testing.T, w *harness.Workspace, maybeUnmount func()) {
		w.Mount()
		w.Sh(`echo new > file`)
		now, mark := w.Manifest(), w.Mark()
		maybeUnmount()

		if report := w.Rollback(mark); report != (harness.Report{Target: mark}) {
			t.Errorf("rollback reported %+v", report)
		}
		w.Expect("after a rollback with nothing to do", now)
	})
}

func TestDryRunReportsWhatARollbackWouldAndChangesNothing(t *testing.T) {
	harness.MountedAndNot(t, func(t *testing.T, w *harness.Workspace, maybeUnmount func()) {
		w.Sh(`echo old > deleted; echo old > changed`)
		w.Mount()
		mark := w.Mark()
		w.Sh(`rm deleted; echo new > changed; echo new > added`)
		now, last := w.Manifest(), w.Mark()
		maybeUnmount()

		want := harness.Report{Target: mark, Restored: 1, Removed: 1, Modified: 1}
		if got := w.Rollback(mark, "--dry-run"); got != want {
			t.Errorf("the dry run reported %+v, want %+v", got, want)
		}
		w.Rollback(mark, "deleted", "--dry-run")
		w.Expect("after dry runs", now)
		if log := w.Log(last); len(log) != 0 {
			t.Errorf("dry runs added %+v to history", log)
		}

		got := w.Rollback(mark)
		want.ID = got.ID
		if got != want {
			t.Errorf("the rollback reported %+v, want %+v", got, want)
		}
		if log := w.Log(last); len(log) != 1 || log[0].ID != got.ID || log[0].Kind != "rollback" {
			t.Errorf("rollback %d added %+v to history", got.ID, log)
		}
	})
}
