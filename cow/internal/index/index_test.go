package index_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
)

// A fixture is an index, and the journal that it follows.
type fixture struct {
	*index.Index
	t        *testing.T
	dir      *os.Root
	journal  *journal.Journal
	reported int64
	clock    int64 // in seconds
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t}
	var err error
	f.dir, err = os.OpenRoot(t.TempDir())
	f.must(err)
	records, err := os.OpenRoot(t.TempDir())
	f.must(err)
	f.journal, err = journal.Open(records)
	f.must(err)
	t.Cleanup(func() { f.must(errors.Join(f.journal.Close(), f.Close(), f.dir.Close())) })
	f.open()
	f.add(journal.Record{Kind: journal.Opened, Time: 1})
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// open does as a start does.
func (f *fixture) open() (start index.Start) {
	if f.Index != nil {
		f.must(f.Close())
	}
	dir, err := f.dir.OpenRoot(".")
	f.must(err)
	f.Index, start = index.Open(dir, f.journal, f.reported, journal.Floor{First: 1})
	f.must(f.journal.Scan(start.Pos, f.journal.End(), func(r *journal.Record) error {
		f.Add(r)
		return nil
	}))
	return start
}

func (f *fixture) add(r journal.Record) {
	f.must(f.journal.Append(&r))
	f.Add(&r)
}

func (f *fixture) begin(cause journal.Cause) uint64 {
	f.clock += 10
	f.add(journal.Record{Kind: journal.Begin, Snapshot: f.LastID() + 1, Time: f.clock * 1e9, Cause: cause})
	return f.LastID()
}

func (f *fixture) end(id uint64) {
	f.add(journal.Record{Kind: journal.End, Snapshot: id, Time: (f.clock + 1) * 1e9})
}

func (f *fixture) snapshots(causes ...journal.Cause) {
	for _, cause := range causes {
		f.end(f.begin(cause))
	}
}

// report returns the ids that were reported.
func (f *fixture) report(durable int64) (ids []uint64) {
	f.must(f.Report(durable, func(closed []index.Snapshot) error {
		ids, f.reported = idsOf(closed), closed[len(closed)-1].End
		return nil
	}))
	return ids
}

func (f *fixture) flush() {
	f.add(journal.Record{Kind: journal.Synced, Time: 1 + f.clock*1e9})
	f.report(f.journal.End())
	_, err := f.Flush(index.Closing)
	f.must(err)
}

func (f *fixture) all() []index.Snapshot {
	all, err := f.Snapshots(index.Now, 1000)
	f.must(err)
	return all
}

func idsOf(snapshots []index.Snapshot) (ids []uint64) {
	for _, s := range snapshots {
		ids = append(ids, s.ID)
	}
	return ids
}

func TestTheListIsTheSameWhateverBecomesOfTheIndex(t *testing.T) {
	f := newFixture(t)
	f.snapshots(journal.Cause{Session: "s", Command: "c", Via: "v", Message: "intent", PID: 7})
	stillOpen := f.begin(journal.Cause{Command: "editor"})
	f.snapshots(journal.Cause{Kind: uint8(index.KindMark), Message: "m"}, journal.Cause{Kind: uint8(index.KindRollback), Target: 1, Partial: true})
	f.add(journal.Record{Kind: journal.Create, Snapshot: stillOpen, Path: "a"})
	want := f.all()
	if first := want[3]; len(want) != 4 || first.Intent != "intent" || first.Message != "" || want[2].End != 0 || want[2].Created != 1 {
		t.Fatalf("the list is %+v", want)
	}
	check := func(when string) {
		t.Helper()
		if got := f.all(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s, the list is\n%+v, and should be\n%+v", when, got, want)
		}
	}
	f.flush()
	check("once it is written")
	if start := f.open(); start.Unreadable || start.Cut {
		t.Errorf("a sound index gave %+v", start)
	}
	check("after a start")

	files, err := filepath.Glob(filepath.Join(f.dir.Name(), "index", "*"))
	f.must(err)
	for _, file := range files {
		f.must(os.WriteFile(file, []byte("damage"), 0o600))
	}
	check("with the index damaged in use")
	if start := f.open(); !start.Unreadable || start.Pos != 0 {
		t.Errorf("a damaged index gave %+v", start)
	}
	check("after a start with the index damaged")
}

func TestAStartReadsOnlyWhatTheIndexLacks(t *testing.T) {
	f := newFixture(t)
	f.snapshots(make([]journal.Cause, 40)...)
	indexed := f.journal.End()
	f.flush()
	f.snapshots(make([]journal.Cause, 3)...)
	if start := f.open(); start.Pos != indexed || f.LastID() != 43 {
		t.Errorf("it starts at %d and not at %d, and knows snapshots up to %d", start.Pos, indexed, f.LastID())
	}
	if page, err := f.Snapshots(42, 4); !slices.Equal(idsOf(page), []uint64{42, 41, 40, 39}) {
		t.Errorf("a page from both has %v (%v)", idsOf(page), err)
	}
	next := uint64(1)
	for s, err := range f.OldestFirst() {
		if err != nil || s.ID != next {
			t.Fatalf("in the place of %d comes %d (%v)", next, s.ID, err)
		}
		next++
	}
	if next != 44 {
		t.Errorf("the snapshots end before %d", next)
	}
}

func TestASnapshotIsReportedOnceAndOnlyWhenItIsOnTheDisk(t *testing.T) {
	f := newFixture(t)
	first, second := f.begin(journal.Cause{}), f.begin(journal.Cause{})
	f.end(second)
	durable := f.journal.End()
	f.end(first)
	refusal := errors.New("the audit log is full")
	if err := f.Report(durable, func([]index.Snapshot) error { return refusal }); !errors.Is(err, refusal) {
		t.Errorf("a report that failed gave %v", err)
	}
	if ids := f.report(durable); !slices.Equal(ids, []uint64{second}) {
		t.Errorf("at first, %v are reported", ids)
	}
	f.open()
	if ids := f.report(f.journal.End()); !slices.Equal(ids, []uint64{first}) {
		t.Errorf("after a start, %v are reported", ids)
	}
	if ids := f.report(f.journal.End()); len(ids) > 0 {
		t.Errorf("%v are reported again", ids)
	}
}

func TestFindingASnapshot(t *testing.T) {
	f := newFixture(t)
	mark := journal.Cause{Kind: uint8(index.KindMark), Message: "good"}
	f.snapshots(journal.Cause{Session: "old"}, mark, mark, journal.Cause{Session: "new", Message: "good"})
	if id, err := f.Marked("good"); id != 3 {
		t.Errorf("the mark is %d (%v)", id, err)
	}
	for seconds, want := range map[int64]uint64{0: 1, 20: 2, 21: 3, 41: index.Now} {
		if id, err := f.Since(time.Unix(seconds, 0)); id != want || err != nil {
			t.Errorf("the first since second %d is %d (%v)", seconds, id, err)
		}
	}

	f.Prune(journal.Floor{First: 2, Pos: f.all()[2].Start, Time: 11e9})
	for id, want := range map[uint64]error{0: index.ErrUnknownSnapshot, 1: index.ErrPruned, 2: nil, 5: index.ErrUnknownSnapshot} {
		if _, err := f.Snapshot(id); !errors.Is(err, want) {
			t.Errorf("snapshot %d gave %v", id, err)
		}
	}
	if _, err := f.Since(time.Unix(10, 0)); !errors.Is(err, index.ErrPruned) {
		t.Errorf("a time that is pruned gave %v", err)
	}
	for session, want := range map[string]bool{"old": false, "new": true, "ne": false} {
		if known, err := f.HasSession(session); known != want || err != nil {
			t.Errorf("the session %q is known: %t (%v)", session, known, err)
		}
	}
}

func TestWhichSnapshotsStand(t *testing.T) {
	type causes = []journal.Cause
	a, b := journal.Cause{Session: "a"}, journal.Cause{Session: "b"}
	undo := func(id uint64) journal.Cause { return journal.Cause{Kind: uint8(index.KindUndo), Target: id} }
	part := func(e index.Extent) journal.Cause {
		return journal.Cause{Kind: uint8(index.KindUndo), Partial: len(e.Part) > 0, Message: e.Message()}
	}
	rollback := func(id uint64, partial bool) journal.Cause {
		return journal.Cause{Kind: uint8(index.KindRollback), Target: id, Partial: partial}
	}
	for _, c := range []struct {
		name    string
		history causes
		want    []uint64
	}{
		{"an undo", causes{a, b, undo(1)}, []uint64{3, 2}},
		{"an undo of an undo", causes{a, undo(1), undo(2)}, []uint64{3, 1}},
		{"a rollback", causes{a, b, a, rollback(2, false)}, []uint64{4, 1}},
		{"a rollback of a rollback", causes{a, rollback(1, false), rollback(2, false)}, []uint64{3, 1}},
		{"a rollback of some paths", causes{a, rollback(1, true)}, []uint64{2, 1}},
		{"an undo that is partly taken back", causes{a, undo(1), rollback(2, true)}, []uint64{3, 2, 1}},
		{"an undo of a part", causes{a, a, part(index.Extent{Whole: []uint64{1}, Part: []uint64{2}})}, []uint64{3, 2}},
		{"an undo of a part of an undo", causes{a, undo(1), part(index.Extent{Part: []uint64{2}})}, []uint64{3, 2, 1}},
		{"an undo of a range with an undo in it", causes{a, b, undo(1), part(index.Extent{Whole: []uint64{2, 3}})}, []uint64{4, 1}},
		{"a redo of what a session's undo found undone", causes{a, a, undo(1), {Kind: uint8(index.KindUndo), Undoes: "a"}, undo(3)}, []uint64{5, 4, 1}},
		{"an undo of a session", causes{a, b, a, {Kind: uint8(index.KindUndo), Undoes: "a"}, a}, []uint64{5, 4, 2}},
	} {
		f := newFixture(t)
		f.snapshots(c.history...)
		var got []uint64
		for s, err := range f.Standing(index.Now) {
			f.must(err)
			got = append(got, s.ID)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("after %s, %v stand, and not %v", c.name, got, c.want)
		}
	}
}
