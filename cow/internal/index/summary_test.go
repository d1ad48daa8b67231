package index_test

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

func TestWhatTheRecordsOfASnapshotAddUpTo(t *testing.T) {
	type records = []journal.Record
	const file, dir = unix.S_IFREG, unix.S_IFDIR
	create := func(path string) journal.Record { return journal.Record{Kind: journal.Create, Path: path, Mode: file} }
	write := func(path string, flags journal.Flags) journal.Record {
		return journal.Record{Kind: journal.Attrs, Path: path, Flags: flags, Attrs: tree.Attrs{Mode: file}}
	}
	remove := func(path string, mode uint32, flags journal.Flags) journal.Record {
		return journal.Record{Kind: journal.Remove, Path: path, Mode: mode, Flags: flags}
	}
	rename := func(from, to string, victim uint32, flags journal.Flags) journal.Record {
		return journal.Record{Kind: journal.Rename, Path: from, Other: to, Mode: file, Victim: victim, Flags: flags}
	}
	outside := func(path string, flags journal.Flags) journal.Record {
		return journal.Record{Kind: journal.Outside, Path: path, Flags: flags}
	}
	for _, c := range []struct {
		name    string
		records records
		want    string
	}{
		{"a file written in two epochs", records{write("a", 0), write("a", journal.Counted)}, "+0 ~1 -0 >0 [a]"},
		{"a new file", records{create("a"), write("a", journal.Fresh)}, "+1 ~0 -0 >0 [a]"},
		{"a temporary file", records{create("a"), remove("a", file, journal.Fresh)}, "+0 ~0 -0 >0 []"},
		{"a write and then a deletion", records{write("a", 0), remove("a", file, journal.Counted)}, "+0 ~0 -1 >0 [a]"},
		{"a save by a rename", records{create("a.new"), rename("a.new", "a", file, journal.Fresh)}, "+0 ~1 -0 >0 [a]"},
		{"a save with a backup", records{rename("a", "a~", 0, 0), create("a"), remove("a~", file, 0)}, "+0 ~1 -0 >0 [a]"},
		{"a rename over a file", records{rename("a", "b", file, 0)}, "+0 ~0 -1 >1 [a b]"},
		{"a file back from the store", records{rename("/0/1", "a", 0, 0)}, "+1 ~0 -0 >0 [a]"},
		{"a deleted tree", records{remove("d/a", file, 0), remove("d", dir, 0)}, "+0 ~0 -2 >0 [d/]"},
		{"names that start alike", records{write("d/e/ab", 0), write("d/e/ac", 0), write("dd", 0)}, "+0 ~3 -0 >0 [d/e/ dd]"},
		{"changes beneath the mount", records{outside("a", journal.Appeared), outside("b", 0), outside("a", journal.Vanished)}, "+0 ~1 -0 >0 [b]"},
		{
			"many places", records{create("a"), create("b"), create("c"), create("d"), create("e"), create("f"), create("g")},
			"+7 ~0 -0 >0 [a b c d e f] and more",
		},
	} {
		f := newFixture(t)
		id := f.begin(journal.Cause{})
		for _, r := range c.records {
			r.Snapshot = id
			f.add(r)
		}
		f.end(id)
		s := f.all()[0]
		got := fmt.Sprintf("+%d ~%d -%d >%d %v", s.Created, s.Modified, s.Deleted, s.Renamed, s.Places)
		if s.More {
			got += " and more"
		}
		if got != c.want {
			t.Errorf("%s adds up to %s, and not to %s", c.name, got, c.want)
		}
	}
}
