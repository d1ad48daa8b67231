package index_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
)

// create makes some paths in one snapshot.
func (f *fixture) create(paths ...string) {
	id := f.begin(journal.Cause{})
	for _, path := range paths {
		f.add(journal.Record{Kind: journal.Create, Snapshot: id, Path: path})
	}
	f.end(id)
}

// find returns the snapshots in the lists of a path, and of those below it.
func (f *fixture) find(from int64, path string) (map[string][]int64, error) {
	s, err := f.Search(from, f.journal.End())
	if err != nil {
		return nil, err
	}
	defer s.Close()
	lists, err := s.Find([]string{path}, []string{path})
	found := map[string][]int64{}
	for name, list := range lists {
		for _, m := range list {
			found[name] = append(found[name], m.Ref)
		}
	}
	return found, err
}

func (f *fixture) expect(path, want string) {
	f.t.Helper()
	if got, err := f.find(0, path); fmt.Sprint(got) != want || err != nil {
		f.t.Errorf("%s has %v (%v), and should have %s", path, got, err, want)
	}
}

func (f *fixture) tables() []string {
	files, err := filepath.Glob(filepath.Join(f.dir.Name(), "index", "*.sst"))
	f.must(err)
	return files
}

func TestAListHasTheIndexedRecordsAndThoseSince(t *testing.T) {
	f := newFixture(t)
	f.create("d", "d/a", "d.x", "d0", "dd/a")
	f.flush()
	f.create("d/a", "d/e/b")
	f.flush()
	from := f.journal.End()
	id := f.begin(journal.Cause{})
	f.add(journal.Record{Kind: journal.Rename, Snapshot: id, Path: "t", Other: "d/a", Heir: "/0/1"})
	f.must(f.journal.Append(&journal.Record{Kind: journal.Remove, Snapshot: id, Path: "d/e/b"}))
	f.add(journal.Record{Kind: journal.Void})
	for range 2 { // the second time, the snapshot is indexed while it is open
		f.expect("d", "map[d:[1] d/a:[1 2 3] d/e/b:[2]]")
		f.expect("/0/1", "map[/0/1:[3]]")
		f.expect("d/", "map[]")
		if got, err := f.find(from, "d"); fmt.Sprint(got) != "map[d/a:[3]]" {
			t.Errorf("since the last snapshot, d has %v (%v)", got, err)
		}
		f.flush()
	}
}

func TestANameOfAnyLengthIsFoundByItsFolder(t *testing.T) {
	f := newFixture(t)
	long := "d" + strings.Repeat("/long", 20_000)
	f.create(long)
	f.snapshots(journal.Cause{Session: long + "1"}, journal.Cause{Kind: uint8(index.KindMark), Message: long}, journal.Cause{Session: long + "2"})
	f.flush()
	if found, err := f.find(0, "d"); len(found) != 1 {
		t.Errorf("its folder has %d lists (%v)", len(found), err)
	}
	if _, err := f.find(0, long); !errors.Is(err, index.ErrUnavailable) {
		t.Errorf("the name itself gave %v", err)
	}
	if id, err := f.Marked(long); id != 3 {
		t.Errorf("the mark is %d (%v)", id, err)
	}
	if work, err := f.WorkOf(index.Selection{Session: long + "1"}, index.Now); !slices.Equal(idsOf(work), []uint64{2}) {
		t.Errorf("the session has %v (%v)", idsOf(work), err)
	}
}

func TestTheWorkOfASessionIsWhatStandsOfIt(t *testing.T) {
	f := newFixture(t)
	a, b := journal.Cause{Session: "a"}, journal.Cause{Session: "b"}
	f.snapshots(a, b, a, journal.Cause{Kind: uint8(index.KindUndo), Target: 3})
	relabelled := f.begin(b)
	f.add(journal.Record{Kind: journal.Relabel, Snapshot: relabelled, Time: f.clock * 1e9, Cause: a})
	f.end(relabelled)
	f.flush()
	f.snapshots(a)
	for session, want := range map[string][]uint64{"a": {6, 5, 1}, "b": {2}} {
		if work, err := f.WorkOf(index.Selection{Session: session}, index.Now); !slices.Equal(idsOf(work), want) || err != nil {
			t.Errorf("%s has %v (%v), and should have %v", session, idsOf(work), err, want)
		}
	}
	if ids := f.InSession("a"); !slices.Equal(ids, []uint64{6, 5, 3, 1}) {
		t.Errorf("the index offers %v", ids)
	}
}

// Badger itself takes a damaged block for the end of its table.
func TestDamageToTheIndexNeverShortensAList(t *testing.T) {
	f := newFixture(t)
	var paths []string
	for i := range 2000 {
		paths = append(paths, fmt.Sprint("d/file", i))
	}
	f.create(paths...)
	f.flush()
	want, err := f.find(0, "d")
	f.must(err)
	for name, damage := range map[string]func(table string) error{
		"a flipped bit": func(table string) error {
			data, err := os.ReadFile(table)
			data[len(data)/2] ^= 1
			return errors.Join(err, os.WriteFile(table, data, 0o600))
		},
		"an emptied table": func(table string) error { return os.Truncate(table, 0) },
		"a lost table":     os.Remove,
		"a cut manifest":   func(table string) error { return os.Truncate(filepath.Join(filepath.Dir(table), "MANIFEST"), 16) },
	} {
		f.must(damage(f.tables()[0]))
		if got, err := f.find(0, "d"); err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("with %s, it found %d lists of %d", name, len(got), len(want))
		}
		f.open() // a keeper that was waiting has not read the manifest again
		f.flush()
		if got, err := f.find(0, "d"); !reflect.DeepEqual(got, want) {
			t.Fatalf("once it is made anew after %s, it has %d lists of %d (%v)", name, len(got), len(want), err)
		}
	}
}

func TestDamageToTheJournalLeavesTheAnswerToIt(t *testing.T) {
	f := newFixture(t)
	f.create("a")
	f.must(f.journal.Append(&journal.Record{Kind: journal.Create, Path: "../not a path"}))
	f.flush()
	if found, err := f.find(0, "a"); !errors.Is(err, index.ErrUnavailable) {
		t.Errorf("it found %v (%v)", found, err)
	}
}

func TestPrunedListsAreDeletedAndTablesMerged(t *testing.T) {
	const updates = 11
	f := newFixture(t)
	for i := range updates {
		f.create("all", fmt.Sprint("d/", i))
		f.add(journal.Record{Kind: journal.Synced, Time: f.clock * 1e9})
		f.report(f.journal.End())
		if i == updates-1 {
			f.Prune(journal.Floor{First: updates - 1, Pos: f.all()[1].Start})
		}
		_, err := f.Flush(map[bool]index.Pace{false: index.Closing, true: index.Idle}[i == updates-1])
		f.must(err)
	}
	f.expect("all", "map[all:[10 11]]")
	if found, err := f.find(0, "d"); !slices.Equal(slices.Sorted(maps.Keys(found)), []string{"d/10", "d/9"}) {
		t.Errorf("the folder has %v (%v)", found, err)
	}
	if n := len(f.tables()); n > 2 {
		t.Errorf("there are %d tables", n)
	}
}

func TestTheIndexOfAnotherReleaseIsReplacedInSilence(t *testing.T) {
	f := newFixture(t)
	f.create("a")
	db, err := badger.Open(badger.DefaultOptions(filepath.Join(f.dir.Name(), "index")).
		WithLogger(nil).WithValueLogFileSize(1 << 20).WithCompression(options.None))
	f.must(err)
	f.must(errors.Join(db.Update(func(txn *badger.Txn) error { return txn.Set([]byte("v1"), []byte("a cursor")) }), db.Close()))
	if start := f.open(); start != (index.Start{}) {
		t.Errorf("the start is %+v", start)
	}
	closed, err := index.Read(f.journal, 0, f.journal.End())
	f.must(err)
	f.report(f.journal.End())
	if wrong, err := f.Rebuild(closed); wrong != nil || err != nil {
		t.Errorf("a check found %v (%v)", wrong, err)
	}
	f.expect("a", "map[a:[1]]")
}
