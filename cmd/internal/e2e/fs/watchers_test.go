package fs

import (
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// goingBackBothWays runs a test for each command that takes back the snapshot after a mark.
func goingBackBothWays(t *testing.T, test func(t *testing.T, w *harness.Workspace, back func(mark harness.ID))) {
	for _, command := range []string{"rollback", "undo"} {
		t.Run(command, func(t *testing.T) {
			w := harness.New(t)
			test(t, w, func(mark harness.ID) { w.Run(command, (mark + 1).String()) })
		})
	}
}

func TestWatchersOfAFolderHearWhatIsTakenBack(t *testing.T) {
	goingBackBothWays(t, func(t *testing.T, w *harness.Workspace, back func(harness.ID)) {
		w.Sh(`mkdir -p src/removed; for f in edited saved deleted moved idle removed/file; do echo old > src/$f; done; ln -s idle src/link`)
		w.Mount()
		before, mark := w.Manifest(), w.Mark()
		w.Sh(`cd src; echo new >> edited; echo new > tmp; mv tmp saved; rm -r deleted removed link
			mv moved ../there; echo new > added; mkdir made; echo new > made/file`)
		watcher := w.Watch(".", "src", "src/made")

		back(mark)
		harness.ExpectEvents(t, watcher,
			"modify src/edited", "close src/edited", "create src/saved", "modify src/saved",
			"create src/deleted", "create src/link", "create src/removed/", "create src/moved", "delete there",
			"delete src/added", "delete src/made/", "gone src/made")
		for event := range watcher.Heard() {
			if strings.Contains(event, "idle") || strings.Contains(event, ".parallax") {
				t.Errorf("heard %q", event)
			}
		}

		w.Same("after the events", before.WithoutTimes(), w.Manifest().WithoutTimes())
		w.Unmount()
		w.Same("beneath the mount", before.WithoutTimes(), w.Manifest().WithoutTimes())
		if log := w.Log(mark + 1); len(log) != 1 {
			t.Errorf("the events have made history: %+v", log)
		}
	})
}

func TestWatchersOfAFileItselfHearWhatIsTakenBack(t *testing.T) {
	goingBackBothWays(t, func(t *testing.T, w *harness.Workspace, back func(harness.ID)) {
		w.Sh(`echo old > edited; echo old > saved`)
		w.Mount()
		mark := w.Mark()
		w.Sh(`echo new > edited; echo new > tmp; mv tmp saved; echo new > added`)
		watcher := w.Watch("edited", "saved", "added")

		back(mark)
		harness.ExpectEvents(t, watcher, "modify edited", "gone saved", "gone added")
		w.Holds("edited", "old\n")
		w.Holds("saved", "old\n")
	})
}

func TestEventsLeaveRestoredTimesAndReadOnlyFilesAsTheyAre(t *testing.T) {
	w := harness.New(t)
	w.Sh(`mkdir dir; echo old > dir/file; echo old > locked; chmod 444 locked; touch -d 2001-01-01 dir/file dir locked`)
	w.Mount()
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`echo new > dir/file; rm -f locked`)
	watcher := w.Watch(".", "dir")

	w.Rollback(mark)
	harness.ExpectEvents(t, watcher, "modify dir/file", "create locked")
	w.Expect("after the events", before)
	w.Unmount()
	w.Expect("beneath the mount", before)
}

func TestWatchersHearChangesBeneathTheMount(t *testing.T) {
	w := harness.New(t)
	w.Sh(`echo old > edited; echo old > deleted`)
	beneath := w.MountOver()
	w.Manifest()
	watcher := w.Watch(".")

	beneath.Sh(`echo new > edited; rm deleted; echo new > added`)
	harness.ExpectEvents(t, watcher, "modify edited", "delete deleted", "create added")
}
