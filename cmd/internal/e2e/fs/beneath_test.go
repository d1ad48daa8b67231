package fs

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
)

func markedOutside(w *harness.Workspace, path string) bool {
	return strings.Contains(w.Try("log", "--json", path).Stdout, `"kind":"outside"`)
}

func TestChangesBeneathTheMountShowThroughItAndAreMarked(t *testing.T) {
	w := harness.New(t)
	const setup = `mkdir -p dir gone/sub; for f in same longer shorter saved deleted moved mode dir/file gone/sub/file; do echo old > $f; done`
	const change = `echo new > same; seq 5000 >> longer; : > shorter; echo new > tmp; mv tmp saved; rm -r deleted gone
		mv moved dir/here; chmod 600 mode; echo new > added; mv dir folder; echo new > folder/file; mkdir -p made/sub; ln -s same made/sub/link`
	w.Sh(setup)
	w.ShIn(w.Plain, setup+"\n"+change)
	want := w.ManifestOf(w.Plain).WithoutTimes()
	beneath := w.MountOver()
	if status := w.Run("status"); !strings.Contains(status, strconv.Itoa(beneath.PID)) {
		t.Errorf("status does not name process %d:\n%s", beneath.PID, status)
	}
	w.Manifest()
	if _, err := os.Lstat(w.Path("added")); !os.IsNotExist(err) { // the kernel remembers that too
		t.Fatal(err)
	}

	beneath.Sh(change)
	harness.Soon(func() bool {
		got, err := manifest.Take(w.Dir)
		return err == nil && manifest.Diff(want, got.WithoutTimes()) == ""
	})
	w.Same("through the mount", want, w.Manifest().WithoutTimes())
	for _, name := range []string{"deleted", "gone", "moved", "dir"} {
		if _, err := os.Lstat(w.Path(name)); !os.IsNotExist(err) {
			t.Errorf("%s is still there (%v)", name, err)
		}
	}
	if !markedOutside(w, "same") {
		t.Errorf("no outside change is in the log:\n%s", w.Run("log"))
	}
	if !harness.Soon(func() bool { return strings.Contains(strings.Join(w.Audited("outside"), ""), `"same"`) }) {
		t.Errorf("the audit log has %q", w.Audited("outside"))
	}
	if log := w.Log(0); slices.ContainsFunc(log, func(s harness.Snapshot) bool { return s.Kind != "outside" }) {
		t.Errorf("the log has %+v", log)
	}
	w.ExpectConsistent()
}

func TestChangesInFoldersThatNobodyLookedIntoAreMarked(t *testing.T) {
	w := harness.New(t)
	w.Sh(`mkdir -p old/deep/down`)
	beneath := w.MountOver()
	beneath.Sh(`mkdir -p ../new/deep/down; mv ../new .`)

	for _, path := range []string{"old/deep/down/file", "new/deep/down/file"} {
		beneath.Sh(`echo text > ` + path)
		if !markedOutside(w, path) {
			t.Errorf("no change of %s is in the log:\n%s", path, w.Run("log"))
		}
		w.Holds(path, "text\n")
	}
}
