package history

import (
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// withLargeFiles gives a project two files that are too large for the baseline to copy.
func withLargeFiles(w *harness.Workspace) {
	w.Configure("baseline.max_file_size", "1MiB")
	w.Sh(harness.Noise + `noise deleted 1100; noise overwritten 1100; echo old > small`)
}

func TestALargeFileIsKeptAgainstDeletionAndNotAgainstOverwriting(t *testing.T) {
	bypassing(t, withLargeFiles, func(t *testing.T, w *harness.Workspace, bypass func(string)) {
		before, mark := w.Manifest(), w.Mark()
		old := w.Read("overwritten")
		poked := old[:5000] + "POKED" + old[5005:]
		bypass(poke + `rm deleted; poke overwritten 5000; echo new > small`)

		if o := w.Try("cat", mark.String(), "overwritten"); o.Code != 1 || o.Stdout != "" {
			t.Errorf("cat exits with %d, and gives %d bytes", o.Code, len(o.Stdout))
		}
		w.RollbackNaming(mark, "overwritten", "")
		w.Same("after the rollback", before.Without("overwritten"), w.Manifest().Without("overwritten"))
		w.Holds("overwritten", poked)
	})
}

func TestTheMountHidesTheLinksOfTheBaseline(t *testing.T) {
	w := harness.New(t)
	withLargeFiles(w)
	before, ino := w.Manifest(), w.Stat("deleted").Ino
	beneath := w.MountOver()
	if links := beneath.Sh(`stat -c %h deleted overwritten`); links != "2\n2\n" {
		t.Fatalf("beneath the mount, the link counts are %q", links)
	}
	w.Expect("through the mount", before)

	mark := w.Mark()
	if links := w.Sh(`ln deleted twin; stat -c %h twin; rm twin; stat -c %h deleted`); links != "2\n1\n" {
		t.Errorf("the link counts are %q", links)
	}
	w.Sh(poke + `rm deleted; poke overwritten 5000`)
	w.RoundTrip(mark, before)
	if w.Stat("deleted").Ino != ino {
		t.Error("the deleted file was copied")
	}
	w.ExpectConsistent()
}

func TestChangesAroundTheMountInARegenerableFolderGetANote(t *testing.T) {
	setup := filledBy(harness.NodeProject + `mkdir -p node_modules/a; echo old | tee file node_modules/a/index.js`)
	bypassing(t, setup, func(_ *testing.T, w *harness.Workspace, bypass func(string)) {
		mark := w.Mark()
		bypass(`echo new | tee file node_modules/a/index.js`)
		w.RollbackNaming(mark, "", "node_modules")
		w.Holds("file", "old\n")
		w.Holds("node_modules/a/index.js", "new\n")
	})
}

func TestStatusSaysWhatTheBaselineCoversAndCosts(t *testing.T) {
	w := harness.New(t)
	w.Configure("baseline.max_size", "200KiB")
	w.Sh(harness.NodeProject + harness.Noise + `mkdir node_modules; noise node_modules/a 50; noise copied 100; noise crowded 500; noise large 1100`)
	covered := int64(strings.Count(w.Sh(`find . -type f`), "\n")) - 3
	w.MountOver()

	for _, mounted := range []bool{true, false} {
		b := w.AwaitBaseline()
		if b.Named() != "crowded:no_room large:linked node_modules/:regenerable" || b.Files != covered || b.Size < 100*harness.KiB || b.Size > 200*harness.KiB {
			t.Errorf("want %d files, got %+v", covered, b)
		}
		harness.Mentions(t, w.Run("status"), "baseline    covers", "has no room: crowded", "can be taken back: large", "regenerable folders: node_modules/")
		if mounted {
			w.Unmount()
		}
	}

	w.Mount()
	w.Run("config", "set", "baseline.max_size", "1MiB")
	if b := w.AwaitBaseline(); strings.Contains(b.Named(), "crowded") {
		t.Errorf("with more room, it is %+v", b)
	}
}

func TestTheBaselineOfACleanCheckoutCostsLittle(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Noise + `git init -q; for i in 1 2 3 4; do noise $i 500; done; git add .; git commit -qm first`)
	w.MountOver()
	if b := w.AwaitBaseline(); b.Named() != "" || b.Bytes < 4000*harness.KiB || b.Size > 100*harness.KiB {
		t.Errorf("it is %+v", b)
	}
}

func TestFilesStayCoveredWhenGitDropsTheirObjects(t *testing.T) {
	w := harness.New(t)
	w.Sh(largeRepository)
	beneath := w.MountOver()
	w.Sh(`git gc -q --prune=now`)
	w.Sh(`rm -rf .git`)
	before, mark := w.Manifest(), w.Mark()
	w.Collect("--force", "--max-snapshots", "1")

	beneath.Sh(`rm -r src`)
	w.Rollback(mark)
	w.Expect("after the rollback", before)
	w.ExpectConsistent()
}
