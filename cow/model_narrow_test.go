package cow_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"parallax/cow"
	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"

	reading "parallax/cow/internal/history"
)

// TestTheIndexChangesNoAnswer holds what a reader gets through the index against what it gets from
// all of the journal, errors included, in histories that have losses and changes without a record.
func TestTheIndexChangesNoAnswer(t *testing.T) {
	eachSeed(t, 3, func(w *world) {
		unseen := pick(w.rng, 0, 3, 8) // of 100 turns
		var times []time.Time
		for range *turnCount {
			w.troubledTurn(unseen)
			times = append(times, time.Now())
		}
		if w.rng.IntN(3) == 0 { // all lists then come from the unindexed tail
			w.close()
			w.must(os.RemoveAll(filepath.Join(w.workspace, cow.FolderName, "chronicle", "index")))
			w.open()
		}
		for range pick(w.rng, 0, 10) {
			w.change()
		}
		narrow, full := w.store.NewReader(5000), w.store.NewReader(0)
		const rounds = 25
		for range rounds {
			w.askBoth(narrow, full, pick(w.rng, times...))
		}
		w.t.Logf("%d answers in %d rounds came from narrow views", narrow.Narrowed.Load(), rounds)
		if narrow.Narrowed.Load() == 0 || full.Narrowed.Load() > 0 {
			w.must(errors.New("the two readers did the same"))
		}
	})
}

func (w *world) troubledTurn(unseen int) {
	id, at := w.someID(w.rng, w.store.Index.FirstID()), w.somePath(w.rng)
	switch n := w.rng.IntN(100); {
	case n < unseen && len(w.now) > 1:
		w.changeUnseen()
	case n < 78:
		w.change()
		return
	case n < 84:
		w.mark()
	case n < 86:
		w.reopen()
	case n < 88:
		w.must(w.store.Checkpoint())
		w.must(errorOf(w.store.Index.Flush(index.Closing)))
	case n < 91:
		w.collect()
	case n < 94:
		paths := []string{at}[w.rng.IntN(2):]
		w.logf("roll back %q to %d: %v", paths, id, errorOf(w.store.Rollback(cow.Rollback{Target: id, Paths: paths})))
	case n < 97:
		w.logf("undo %d: %v", id, errorOf(w.store.Undo(cow.Undo{Work: cow.Only(id)})))
	case n < 98:
		w.logf("forget %s: %v", at, errorOf(w.store.GC.Forget(at)))
	case n < 99:
		w.logf("drop %s: %v", at, errorOf(w.store.GC.Drop(cow.Drop{Paths: []string{at}})))
	default:
		w.logf("doubt %s", at)
		doubt, unflushed := journal.Record{Kind: journal.Doubt, Paths: []string{at}}, journal.Record{Kind: journal.Unflushed, Path: at, Offset: -1}
		w.must(w.store.Record(pick(w.rng, doubt, unflushed)))
	}
	w.noteSnapshot(cow.KindRollback, &cow.Cause{})
	w.now = w.read(w.workspace)
	w.must(errors.Join(os.RemoveAll(w.plain), w.now.write(w.plain)))
}

// changeUnseen makes a change while the store is closed, or beneath it with or without a record.
func (w *world) changeUnseen() {
	closed, at, vacant := w.rng.IntN(2) == 0, pick(w.rng, w.now.paths()[1:]...), w.vacant(".")
	w.closeHandles(0)
	if closed {
		w.close()
	}
	time.Sleep(past.ClockTick) // the times of files are coarse
	from, to := filepath.Join(w.workspace, at), filepath.Join(w.workspace, vacant)
	var heard []journal.Record
	hear := func(path string, flags journal.Flags) {
		if flags != 0 && w.now[at].isDir() {
			flags |= journal.Folder
		}
		heard = append(heard, journal.Record{Kind: journal.Outside, Path: path, Flags: flags})
	}
	switch how := w.rng.IntN(5); {
	case how == 0 && w.now[at].isRegular():
		w.must(os.WriteFile(from, w.text(w.size()), 0o644))
		hear(at, 0)
	case how == 1 && !w.now[at].isSymlink():
		w.must(os.Chmod(from, 0o750))
		hear(at, 0)
	case how == 2 && vacant != "" && !isUnder(vacant, at):
		w.must(os.Rename(from, to))
		hear(at, journal.Vanished)
		hear(vacant, journal.Appeared)
	case how == 3 && vacant != "" && w.now[at].isRegular():
		w.must(os.Link(from, to))
		hear(vacant, journal.Appeared|journal.Fresh)
	default:
		w.must(os.RemoveAll(from))
		hear(at, journal.Vanished)
	}
	silent := closed || w.rng.IntN(3) == 0
	for _, r := range heard {
		w.logf("unseen (closed %t, silent %t): %s, flags %d", closed, silent, r.Path, r.Flags)
		if !silent {
			w.must(w.store.Record(r))
		}
	}
	if closed {
		w.open()
	}
}

func (w *world) askBoth(narrow, full *reading.Reader, since time.Time) {
	id := w.someID(w.rng, w.store.Index.FirstID())
	some, then := w.somePath(w.rng), pick(w.rng, w.began(id).paths()...)
	same := func(question string, ask func(*reading.Reader) string) {
		if got, want := ask(narrow), ask(full); got != want {
			w.must(fmt.Errorf("%s gave\n%s\nand from the whole journal\n%s", question, got, want))
		}
	}
	cat := func(id uint64, since time.Time, path string) {
		same(fmt.Sprintf("cat %d %s since %v", id, path, since), func(r *reading.Reader) string {
			var out strings.Builder
			err := r.CatSince(&out, id, since, path)
			return fmt.Sprint(abridge(out.String()), err)
		})
	}
	cat(id, time.Time{}, some)
	cat(id, time.Time{}, then)
	if first, err := w.store.Index.Since(since); err == nil {
		cat(first, since, some)
	}
	for _, path := range []string{some, pick(w.rng, w.now.paths()...) + pick(w.rng, "", "/a", "/never")} {
		same("log "+path, func(r *reading.Reader) string {
			ids, err := r.Touching(path)
			return fmt.Sprint(slices.Sorted(maps.Keys(ids)), err)
		})
	}
	work := cow.Comparison{Work: cow.Selection{First: id, Last: min(id+uint64(w.rng.IntN(4)), w.store.Index.LastID())}, Paths: []string{pick(w.rng, some, then)}}
	same(fmt.Sprintf("diff %+v", work), func(r *reading.Reader) string {
		var out strings.Builder
		err := r.Compare(work, func(d cow.Difference) error {
			before, beforeErr := lookOf(d.Before, nothing)
			after, afterErr := lookOf(d.After, nothing)
			fmt.Fprintln(&out, d.From, d.Path, d.Unknown, d.IsUndone(), before, beforeErr, after, afterErr)
			return nil
		})
		return fmt.Sprint(&out, err)
	})
	page, err := w.store.Index.Snapshots(id, pick(w.rng, 1, 1, 3))
	w.must(err)
	same(fmt.Sprint("the counts up to ", id), func(r *reading.Reader) string {
		counted := slices.Clone(page)
		reading.NewCounts(r).Net(counted)
		return fmt.Sprintf("%+v", counted)
	})
}
