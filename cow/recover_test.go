package cow

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/folder"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
)

// The process dies between each kind of record and its change.
func TestAChangeThatWasOnlyAnnouncedIsVoided(t *testing.T) {
	files := map[string]string{"a": "first", "b": "second"}
	for name, r := range map[string]journal.Record{
		"create":   {Kind: journal.Create, Path: "new", Mode: unix.S_IFREG},
		"link":     {Kind: journal.Link, Path: "new", Other: "a", Mode: unix.S_IFREG},
		"remove":   {Kind: journal.Remove, Path: "a", Heir: "/0/1", Mode: unix.S_IFREG},
		"rename":   {Kind: journal.Rename, Path: "a", Other: "b", Heir: "/0/1", Mode: unix.S_IFREG, Victim: unix.S_IFREG},
		"exchange": {Kind: journal.Exchange, Path: "a", Other: "b"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, files)
			id := b.mark()
			b.write("a", "FIRST")
			var st unix.Stat_t
			must(t, unix.Stat(filepath.Join(b.dir, "a"), &st))
			r.Snapshot, r.Ino = b.Index.LastID(), st.Ino
			must(t, b.recorder.Append(&r))
			b.crash()

			if !b.open("first boot").Crashed {
				t.Error("the crash went unnoticed")
			}
			if crashed, err := b.Index.Snapshot(r.Snapshot); err != nil || crashed.End == 0 || crashed.Modified != 1 || crashed.Created+crashed.Deleted+crashed.Renamed != 0 {
				t.Errorf("the snapshot is %+v (%v)", crashed, err)
			}
			if problems := b.rollback(id).Problems; len(problems) > 0 {
				t.Error(problems)
			}
			b.holds(files)
		})
	}
}

// A power cut keeps a change to a file, and loses its record.
func TestWhatChangedJustBeforeAPowerCutIsNamed(t *testing.T) {
	b := newBench(t, map[string]string{"early": "old", "late": "old"})
	id := b.mark()
	b.write("early", "new")
	time.Sleep(3 * past.ClockTick)
	must(t, b.recorder.EndAll(nil))
	must(t, b.checkpoints.Flush())
	must(t, b.checkpoints.Tick())
	durable := b.chronicle.Journal.End()
	b.write("late", "new")
	b.crash()
	must(t, os.Truncate(filepath.Join(b.dir, FolderName, folder.JournalDir, "0000000000000000"), durable+3))

	if got := b.open("second boot").Doubtful; !slices.Equal(got, []string{"late"}) {
		t.Errorf("the doubtful paths are %q", got)
	}
	if problems := b.rollback(id).Problems; len(problems) != 1 || problems[0].Path != "late" {
		t.Errorf("the problems are %v", problems)
	}
	b.holds(map[string]string{"early": "old", "late": "new"})
}

// A power cut keeps all records, and loses what Linux had not yet written of a file.
func TestContentsThatAPowerCutMayHaveLostAreNotVouchedFor(t *testing.T) {
	b := newBench(t, map[string]string{"file": "old"})
	first := b.mark()
	b.write("file", "newer")
	second := b.mark()
	b.crash()
	must(t, os.Truncate(filepath.Join(b.dir, "file"), 3))
	b.forgeSync()

	if got := b.open("second boot").Doubtful; !slices.Equal(got, []string{"file"}) {
		t.Errorf("the doubtful paths are %q", got)
	}
	if err := b.History.Cat(io.Discard, second, "file"); !errors.Is(err, past.ErrDoubtful) {
		t.Errorf("cat gives %v", err)
	}
	if problems := b.rollback(second).Problems; len(problems) != 1 || problems[0].Path != "file" {
		t.Errorf("the problems are %v", problems)
	}
	if problems := b.rollback(first).Problems; len(problems) > 0 {
		t.Errorf("before it was written, the problems are %v", problems)
	}
	b.holds(map[string]string{"file": "old"})
}

// forgeSync says, in a store that has crashed, that its journal was synced well after all changes.
func (b *bench) forgeSync() {
	dir, err := os.OpenRoot(filepath.Join(b.dir, FolderName, folder.JournalDir))
	must(b.t, err)
	j, err := journal.Open(dir)
	must(b.t, err)
	must(b.t, errors.Join(j.Append(b.recorder.Log.Anchor(journal.Synced, time.Now().Add(time.Hour))), j.Close()))
}

// The process dies between making the journal's next file and writing to it.
func TestAnEmptyLastFileOfTheJournalIsHarmless(t *testing.T) {
	b := newBench(t, map[string]string{"a": "old"})
	id := b.mark()
	b.write("a", "new")
	b.crash()
	must(t, os.WriteFile(filepath.Join(b.dir, FolderName, folder.JournalDir, fmt.Sprintf("%016x", b.chronicle.Journal.End())), nil, 0o600))
	b.open("first boot")
	b.rollback(id)
	b.holds(map[string]string{"a": "old"})
}
