package history

import (
	"os"
	"testing"
	"time"

	"parallax/cmd/internal/e2e/harness"
)

func TestPartialRollbackChangesOnlyTheNamedPaths(t *testing.T) {
	harness.MountedAndNot(t, func(_ *testing.T, w *harness.Workspace, maybeUnmount func()) {
		// "srcs" starts like "src", and is no part of it.
		w.Sh(`for d in src srcs; do mkdir -p $d/sub; echo old > $d/changed; echo old > $d/sub/deleted; done; echo old > one; echo old > two`)
		w.Mount()
		before, mark := w.Manifest(), w.Mark()
		w.Sh(`for d in src srcs; do echo new > $d/changed; rm -r $d/sub; echo new > $d/added; done; echo new > one; echo new > two; echo new > three`)
		after := w.Manifest()
		maybeUnmount()

		undo := w.Rollback(mark, "src", "one", "three").ID
		got := w.Manifest()
		w.Same("in the named paths", before.Without("srcs", "two").WithoutTimes(), got.Without("srcs", "two").WithoutTimes())
		w.Same("in the other paths", after.Without("src", "one", "three"), got.Without("src", "one", "three"))

		w.Rollback(undo)
		w.Expect("after taking it back", after)
	})
}

func TestPartialRollbackTakesPathsFromTheCurrentDirectory(t *testing.T) {
	w := harness.New(t)
	w.Sh(`mkdir sub; echo old > file; echo old > other; echo old > sub/file`)
	w.Mount()
	mark := w.Mark()
	w.Sh(`echo new > file; echo new > other; echo new > sub/file`)

	w.Sh(`cd sub; parallax rollback ` + mark.String() + ` file ../other`)
	w.Holds("sub/file", "old\n")
	w.Holds("other", "old\n")
	w.Holds("file", "new\n")

	w.Rollback(mark, w.Path("file"))
	w.Holds("file", "old\n")
}

func TestPartialRollbackBringsBackAMovedFileAndLeavesItsSuccessor(t *testing.T) {
	harness.MountedAndNot(t, func(t *testing.T, w *harness.Workspace, maybeUnmount func()) {
		w.Sh(`mkdir dir; echo old > edited; echo old > untouched; echo old > dir/file`)
		w.Mount()
		before, mark := w.Manifest(), w.Mark()
		w.Sh(`mkdir away; mv edited untouched dir away; echo new >> away/edited`)
		after := w.Manifest()
		maybeUnmount()

		undo := w.Rollback(mark, "edited", "untouched", "dir").ID
		got := w.Manifest()
		w.Same("in the named paths", before, got.Without("away"))
		for _, want := range after {
			if e, _ := got.Find(want.Path); e != want {
				t.Errorf("got %v, want %v", e, want)
			}
		}

		w.Rollback(undo)
		w.Expect("after taking it back", after)
	})
}

func TestPartialRollbackMakesMissingParents(t *testing.T) {
	harness.MountedAndNot(t, func(_ *testing.T, w *harness.Workspace, maybeUnmount func()) {
		w.Sh(`mkdir -p a/b; echo old > a/b/wanted; echo old > a/b/unwanted; echo old > a/unwanted; chmod 750 a/b`)
		w.Mount()
		before, mark := w.Manifest(), w.Mark()
		w.Sh(`rm -r a`)
		after := w.Manifest()
		maybeUnmount()

		undo := w.Rollback(mark, "a/b/wanted").ID
		w.Same("after the rollback", before.Without("unwanted").WithoutTimes(), w.Manifest().WithoutTimes())
		w.Rollback(undo)
		w.Expect("after taking it back", after)
	})
}

// Whatever the command makes of the path, the symlink must not be followed.
func TestPartialRollbackStaysInsideWhenAParentHasBecomeASymlink(t *testing.T) {
	w := harness.New(t)
	w.Sh(`mkdir dir; echo old > dir/file; echo outside > ../plain/file`)
	outside := w.ManifestOf(w.Plain)
	w.Mount()
	mark := w.Mark()
	w.Sh(`rm -r dir; ln -s ../plain dir`)
	after := w.Manifest()

	if w.Try("rollback", mark.String(), "dir/file").Code == 0 {
		w.Holds("dir/file", "old\n")
	} else {
		w.Expect("after a refused rollback", after)
	}
	w.Same("outside", outside, w.ManifestOf(w.Plain))
}

// make must see that a file's contents have changed, but a file that merely
// returns is as old as it was.
func TestPartialRollbackFreshensTheMtimeOfChangedFilesOnly(t *testing.T) {
	harness.MountedAndNot(t, func(t *testing.T, w *harness.Workspace, maybeUnmount func()) {
		longAgo := time.Unix(1e9, 123456789)
		names := []string{"changed", "replaced", "deleted", "untouched"}
		for _, name := range names {
			w.Write(name, "old")
			w.Check(os.Chtimes(w.Path(name), longAgo, longAgo))
		}
		w.Mount()
		mark := w.Mark()
		w.Sh(`echo new > changed; echo new > next; mv next replaced; rm deleted; touch built`)
		built := w.Stat("built").Mtim
		maybeUnmount()

		w.Rollback(mark, names...)
		for _, name := range names {
			w.Holds(name, "old")
			mtime := w.Stat(name).Mtim
			if fresh := name == "changed" || name == "replaced"; fresh && mtime.Nano() < built.Nano() {
				t.Errorf("%s is older than what was built from it", name)
			} else if !fresh && mtime.Nano() != longAgo.UnixNano() {
				t.Errorf("%s has mtime %v, want its own", name, time.Unix(mtime.Unix()))
			}
		}
	})
}
