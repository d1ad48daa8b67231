package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parallax/cmd/internal/e2e/harness"
)

func TestCheckFindsAndMendsDamageInTheBaseline(t *testing.T) {
	cut := func(w *harness.Workspace) { w.Check(os.Truncate(storeFile(w, "baseline"), 20)) }
	for name, c := range map[string]struct {
		damage func(*harness.Workspace)
		fault  string
	}{
		"table":           {flipIn("baseline", func([]byte) int { return 20 }), "table of the baseline is damaged"},
		"table cut short": {cut, "table of the baseline is damaged"},
		"copy":            {flipIn("blobs/*", func(data []byte) int { return len(data) / 2 }), `copy of "file" was damaged`},
		"link":            {func(w *harness.Workspace) { w.Check(os.Remove(storeFile(w, "links/*"))) }, `copy of "large" was damaged`},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Configure("baseline.max_file_size", "1MiB")
			w.Sh(harness.Noise + `noise file 20; noise large 1100`)
			w.Mount()
			before := w.Manifest()
			w.Unmount()
			c.damage(w)

			if f := w.Findings(); !strings.Contains(strings.Join(f.Faults, "\n"), c.fault) {
				t.Errorf("want a fault with %q, got %+v", c.fault, f)
			}
			w.ExpectConsistent()
			mark := w.Mark()
			w.Sh(`rm file large`)
			w.Rollback(mark)
			w.Mount()
			w.Expect("after the rollback", before)
		})
	}
}

func TestADamagedCopyInTheBaselineNeverPassesForTheFile(t *testing.T) {
	w := harness.MountedWith(t, harness.Noise+`noise file 20`)
	mark := w.Mark()
	w.Unmount()
	flip(w, storeFile(w, "blobs/*"), func(data []byte) int { return len(data) / 2 })
	w.Sh(`echo new > file`)

	harness.FailsNaming(t, w.Try("cat", mark.String(), "file"), "file")
	w.RollbackNaming(mark, "file", "")
	w.Holds("file", "new\n")
}

func TestKillsWhileTheBaselineIsFirstBuiltLoseNothing(t *testing.T) {
	for stage, pattern := range map[string]string{"listing": "links", "linking": "links/*", "copying": "blobs/*"} {
		t.Run(stage, func(t *testing.T) {
			w := harness.New(t)
			w.Sh(harness.Noise + `mkdir many; seq 9000 | split -l 100 - many/; git init -q; git add .; git commit -qm first
				for i in 1 2 3; do noise $i 2048; done`)
			before, shell := w.Manifest(), harness.Beneath{Worker: w.Worker()}

			daemon := w.Spawn("mount", "--foreground")
			awaitBytes(w, fmt.Sprintf("/proc/%d/cwd/%s%s", shell.PID, chronicle, pattern))
			daemon.Kill()
			t.Log(daemon.Wait())

			w.Tolerate("WARN")
			w.Mount()
			w.Expect("after the kill", before)
			if log := w.Log(0); len(log) > 0 {
				t.Errorf("nothing was changed, and the log has %+v", log)
			}
			shell.Sh(`rm -rf * .git`)
			w.Rollback(1)
			w.Expect("after the rollback", before)
			w.ExpectConsistent()
		})
	}
}

// awaitBytes returns as soon as a pattern matches something that is not empty. Soon is too slow for that.
func awaitBytes(w *harness.Workspace, pattern string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Microsecond) {
		matches, _ := filepath.Glob(pattern)
		if len(matches) == 0 {
			continue
		}
		if info, err := os.Stat(matches[0]); err == nil && info.Size() > 0 {
			return
		}
	}
	w.Check(fmt.Errorf("nothing matches %s", pattern))
}
