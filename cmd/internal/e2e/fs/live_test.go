package fs

import (
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

func TestRollbackOfAFileInUseNamesTheProcessAndNeedsForce(t *testing.T) {
	for name, use := range map[string][]worker.Op{
		"flock":  {harness.Hold("busy", unix.O_RDWR), {Kind: worker.Flock, Slot: 1, Flags: unix.LOCK_EX}},
		"fcntl":  {harness.Hold("busy", unix.O_RDWR), {Kind: worker.Lock, Slot: 1, Flags: unix.F_WRLCK, Len: 1}},
		"mapped": {{Kind: worker.Map, Path: "busy"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Sh(`echo old > busy; echo old > idle; echo old > other`)
			w.Mount()
			before, mark := w.Manifest(), w.Mark()
			w.Sh(`echo new > busy; echo new > idle; echo new > other`)
			after, p := w.Manifest(), w.Worker()
			p.Must(use...)

			o := w.Try("rollback", mark.String())
			if o.Code != 3 || !strings.Contains(o.Stderr, strconv.Itoa(p.PID)) {
				t.Errorf("want exit 3 and process %d named, got %v", p.PID, o)
			}
			w.Expect("after the refusal", after)

			w.Rollback(mark, "idle")
			w.Holds("idle", "old\n")

			undo := w.Rollback(mark, "--force").ID
			w.Expect("after --force", before)

			p.Stop()
			w.Rollback(undo)
			w.Holds("busy", "new\n")
		})
	}
}

func TestRollbackUndoesStoresThroughAMappingThatOutlivedItsDescriptor(t *testing.T) {
	w := harness.New(t)
	old := strings.Repeat("old ", harness.Block)
	w.Write("file", old)
	w.Mount()
	before, mark, p := w.Manifest(), w.Mark(), w.Worker()

	p.Must(worker.Op{Kind: worker.Map, Path: "file"}, worker.Op{Kind: worker.Poke, Off: harness.Block - 2, Data: []byte("NEW!")})
	p.Stop()
	w.Holds("file", old[:harness.Block-2]+"NEW!"+old[harness.Block+2:])

	w.RoundTrip(mark, before)
	w.Unmount()
	w.Expect("beneath the mount", before)
}

func TestPagesDirtyAtAMarkBelongBeforeIt(t *testing.T) {
	w := harness.New(t)
	w.Write("file", "000")
	w.Mount()
	p := w.Worker()
	p.Must(worker.Op{Kind: worker.Map, Path: "file"})

	var marks []harness.ID
	for _, text := range []string{"111", "222", "333"} {
		marks = append(marks, w.Mark())
		p.Must(worker.Op{Kind: worker.Poke, Data: []byte(text)})
	}
	p.Stop()

	for i, want := range []string{"000", "111", "222"} {
		w.Rollback(marks[i])
		w.Holds("file", want)
	}
}

func TestPagesDirtyAtAForcedRollbackAreKeptInHistoryAndNotWrittenLater(t *testing.T) {
	w := harness.New(t)
	w.Write("file", "old")
	w.Mount()
	mark, p := w.Mark(), w.Worker()
	p.Must(worker.Op{Kind: worker.Map, Path: "file"}, worker.Op{Kind: worker.Poke, Data: []byte("new")})

	undo := w.Rollback(mark, "--force").ID
	w.Holds("file", "old")
	w.Unmount()
	w.Holds("file", "old")

	w.Rollback(undo)
	w.Holds("file", "new")
}

// The kernel picks the offset of an append from the size that it has cached.
func TestAnAppenderHeldAcrossARollbackAppendsAtTheNewEnd(t *testing.T) {
	w := harness.New(t)
	w.Write("log", "one\n")
	w.Mount()
	mark, p := w.Mark(), w.Worker()
	p.Must(harness.Hold("log", unix.O_WRONLY|unix.O_APPEND))
	add := func(line string) { p.Must(worker.Op{Kind: worker.Append, Slot: 1, Data: []byte(line)}) }

	add("a longer line\n")
	undo := w.Rollback(mark).ID
	add("two\n")
	w.Holds("log", "one\ntwo\n")

	w.Rollback(undo)
	add("three\n")
	w.Holds("log", "one\na longer line\nthree\n")
	w.Unmount()
	w.Holds("log", "one\na longer line\nthree\n")
}

func TestAProcessInsideAFolderSeesItRestored(t *testing.T) {
	w := harness.New(t)
	w.Sh(`mkdir dir; echo old > dir/changed; echo old > dir/deleted`)
	w.Mount()
	mark, p := w.Mark(), w.WorkerIn(w.Path("dir"))
	w.Sh(`echo longer > dir/changed; rm dir/deleted; touch dir/added; mv dir moved`)
	list, read := worker.Op{Kind: worker.List, Path: "."}, worker.Op{Kind: worker.Read, Slot: 1}
	p.Must(harness.Hold("changed", unix.O_RDONLY), read, list)
	p.Refused(unix.ENOENT, worker.Op{Kind: worker.Stat, Path: "deleted"})

	w.Rollback(mark)
	p.Refused(unix.ENOENT, worker.Op{Kind: worker.Stat, Path: "added"})
	p.Must(worker.Op{Kind: worker.Stat, Path: "deleted"})
	if names, text := p.Must(list), p.Must(read); names != "changed/deleted" || text != "old\n" {
		t.Errorf("the process lists %q and reads %q", names, text)
	}
}
