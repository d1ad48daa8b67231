package faults

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

// withSomeHistory mounts a project over a process, and gives it every kind of pre-image.
func withSomeHistory(w *harness.Workspace) (harness.Beneath, harness.ID) {
	w.Sh(`echo old | tee file edited >deleted`)
	beneath := w.MountOver()
	mark := w.Mark()
	w.Sh(`rm deleted; printf new 1<>edited`)
	w.Mark()
	w.Verify()
	return beneath, mark
}

func TestAStoreThatWasRemovedBeneathTheMountIsNotCalledHealthy(t *testing.T) {
	for name, removal := range map[string]string{
		"all":           `rm -r .openparallax`,
		"moved away":    `mv .openparallax "$TMPDIR"`,
		"replaced":      `rm -r .openparallax; mkdir .openparallax`,
		"contents":      `rm -r .openparallax/*`,
		"chronicle":     `rm -r .openparallax/chronicle`,
		"format":        `rm .openparallax/chronicle/format`,
		"journal":       `rm -r .openparallax/chronicle/journal`,
		"journal files": `rm .openparallax/chronicle/journal/*`,
		"blobs":         `rm -r .openparallax/chronicle/blobs`,
		"blob files":    `rm .openparallax/chronicle/blobs/*`,
		"held":          `rm -r .openparallax/chronicle/held`,
		"a held file":   `rm .openparallax/chronicle/held/*/1`,
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Tolerate("ERROR")
			w.Tolerate("WARN")
			beneath, mark := withSomeHistory(w)
			p := w.Worker()
			beneath.Sh(removal)

			p.Refused(unix.EIO, worker.Op{Kind: worker.Write, Path: "file", Data: []byte("lost")})
			p.Refused(unix.EIO, worker.Op{Kind: worker.Unlink, Path: "file"})
			expectBroken(t, w, mark)
			w.Holds("file", "old\n")

			w.Unmount()
			w.Mount("--adopt")
			harness.StillCaptures(w)
			before, later := w.Manifest(), w.Mark()
			w.Sh(`rm file; echo again >edited`)
			w.RoundTrip(later, before)
		})
	}
}

func expectBroken(t *testing.T, w *harness.Workspace, mark harness.ID) {
	t.Helper()
	if state := w.Status().State; state != "broken" {
		t.Errorf("the state is %q", state)
	}
	harness.Mentions(t, w.Run("status"), "history is gone", "parallax unmount "+w.Dir)
	id := mark.String()
	for _, command := range [][]string{
		{"doctor"}, {"log"}, {"snapshot"}, {"show", id}, {"diff", id}, {"cat", id, "deleted"}, {"rollback", id}, {"undo"},
		{"gc"}, {"check"}, {"config", "show"}, {"run", "--", "true"},
	} {
		harness.FailsSaying(t, w.Try(command...), "history is gone", "parallax unmount "+w.Dir)
	}
}

func TestAStoreWithoutItsJournalGoesOnWithNewIDs(t *testing.T) {
	for _, part := range []string{"chronicle", "chronicle/journal"} {
		t.Run(part, func(t *testing.T) {
			w := harness.New(t)
			w.Tolerate("ERROR")
			w.Tolerate("WARN")
			beneath, mark := withSomeHistory(w)
			last := w.Newest()
			beneath.Sh(`rm -r .openparallax/` + part)
			w.Unmount()
			for _, command := range []string{"status", "doctor", "log"} {
				harness.FailsSaying(t, w.Try(command), "history is gone", "parallax mount "+w.Dir)
			}

			w.Mount()
			if next := w.Mark(); next <= last {
				t.Errorf("snapshot %d follows %d", next, last)
			}
			harness.FailsSaying(t, w.Try("rollback", mark.String()), "parallax log")
			harness.Mentions(t, strings.Join(w.Audited("store.lost"), "\n"), part)
			harness.StillCaptures(w)
			w.Collect()
			w.ExpectConsistent()
		})
	}
}

func TestHistoryIsWholeOnceWhatWasMissingIsBack(t *testing.T) {
	w := harness.New(t)
	w.Tolerate("ERROR")
	w.Tolerate("WARN")
	beneath, mark := withSomeHistory(w)
	beneath.Sh(`mv .openparallax "$TMPDIR"`)
	harness.FailsSaying(t, w.Try("log"), "history is gone")
	beneath.Sh(`mv "$TMPDIR/.openparallax" .`)
	harness.StillCaptures(w)

	beneath.Sh(`rm .openparallax/chronicle/format`)
	w.Unmount()
	w.Mount()
	w.Rollback(mark)
	w.Holds("deleted", "old\n")
	w.ExpectConsistent()
}

func TestRemovalsThatLeaveHistoryWholeRaiseNoAlarm(t *testing.T) {
	w := harness.New(t)
	beneath, mark := withSomeHistory(w)
	const clean = `cd .openparallax; rm .gitignore audit.jsonl config.yaml policy.yaml` // all that git clean -fdx takes
	for _, removal := range []string{clean, clean, `rm -rf .openparallax/chronicle/index`} {
		beneath.Sh(removal)
		w.Sh(`echo more >>file`)
		if status := w.Run("status"); w.Status().State != "mounted" || strings.Contains(status, "gone") || strings.Contains(status, "removed") {
			t.Fatalf("after %s:\n%s", removal, status)
		}
		w.Verify()
	}
	w.Run("doctor")
	w.Rollback(mark, "deleted", "edited")
	w.Holds("deleted", "old\n")

	// Nor does what the daemon removes itself.
	w.Sh(`rm deleted`)
	w.Collect("--force", "--max-snapshots", "1")
	harness.StillCaptures(w)
}

func TestStatusSaysThatTheAuditLogWasRemoved(t *testing.T) {
	w := harness.New(t)
	beneath, _ := withSomeHistory(w)
	beneath.Sh(`rm .openparallax/audit.jsonl .openparallax/chronicle/spare/audit.jsonl`)
	harness.Mentions(t, w.Run("status"), "the audit log was removed")
	harness.FailsSaying(t, w.Try("doctor"), "is broken")
	w.SkipVerify()
}

func TestUnmountWorksWithNeitherStoreNorState(t *testing.T) {
	w := harness.New(t)
	w.Tolerate("ERROR")
	w.Tolerate("WARN")
	beneath, _ := withSomeHistory(w)
	beneath.Sh(`rm -r .openparallax`)
	w.Check(os.RemoveAll(w.Outside("state")))
	w.Unmount()
	harness.FailsSaying(t, w.Try("status"), "has been removed")
	w.Mount("--adopt")
	harness.StillCaptures(w)
}
