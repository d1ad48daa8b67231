package journal

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/tree"
	"parallax/cow/internal/wire"
)

var (
	stamped = tree.Stamp{Size: 1, Mtime: -2, Ctime: 3, Ino: 4, Links: 5, Mode: 6}
	blob    = blobs.Ref{Pos: 7, Digest: "digest", Packed: 8}

	// examples has every kind, with every field that it stores.
	examples = []Record{
		{Kind: Opened, Time: 1, Anchor: Anchor{Boot: "boot", Held: 2, Summed: 3, Flushed: 4, Strict: true}},
		{Kind: Begin, Snapshot: 1, Time: 2, Cause: Cause{Kind: 3, Session: "s", Command: "c", Via: "v", Message: "m", PID: 4, Target: 5, Partial: true, Undoes: "u"}},
		{Kind: Relabel, Snapshot: 1, Time: 3, Cause: Cause{Command: "better"}},
		{Kind: Attrs, Snapshot: 1, Flags: Counted, Path: "a/\xff", Stamp: stamped, Attrs: tree.Attrs{Mode: 1, UID: 2, GID: 3, Size: 4, Xattrs: []tree.Xattr{{Name: "n", Value: "v"}}}},
		{Kind: Blocks, Snapshot: 1, Path: "/0/1", Offset: 4096, Length: 5, Blob: blob},
		{Kind: Create, Path: "a", Mode: 1, Origin: Origin{Held: "/0/1", Removal: 9}},
		{Kind: Link, Path: "a", Other: "b", Mode: 1},
		{Kind: Remove, Path: "a", Heir: "/0/2", Mode: 1, Stamp: stamped},
		{Kind: Rename, Path: "a", Other: "b", Heir: "/0/3", Mode: 1, Victim: 2, Ino: 3, Stamp: stamped},
		{Kind: Exchange, Path: "a", Other: "b", Ino: 1, Voided: true},
		{Kind: Void},
		{Kind: Lend, Path: "a", Mode: 1},
		{Kind: Return},
		{Kind: Seal, Path: "a", Stamp: stamped},
		{Kind: Outside, Path: "a"},
		{Kind: Forgot, Path: "a"},
		{Kind: Dropped, Flags: Forgotten, Offset: 1},
		{Kind: Cooled, Offset: 1, Blob: blob},
		{Kind: Summed, Path: "/0/2", Blob: blob},
		{Kind: Unflushed, Path: "a", Offset: 1},
		{Kind: Seen, Path: "a", Stamp: stamped},
		{Kind: Doubt, Paths: []string{"a", "b"}},
		{Kind: Pulse, Time: 4},
		{Kind: End, Snapshot: 1, Time: 5},
		{Kind: Synced, Time: 6},
		{Kind: Closed, Time: 7},
	}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// written returns a journal of the examples, and its file.
func written(t *testing.T) (*Journal, string) {
	dir := t.TempDir()
	root, err := os.OpenRoot(dir)
	check(t, err)
	j, err := Open(root)
	check(t, err)
	t.Cleanup(func() { check(t, j.Close()) })
	for _, r := range examples {
		check(t, j.Append(&r))
	}
	return j, filepath.Join(dir, "0000000000000000")
}

func readBack(t *testing.T, j *Journal) (records []Record) {
	check(t, j.ScanBack(0, math.MaxInt64, func(r *Record) error {
		r.Pos, r.Frame = 0, nil
		records = append(records, *r)
		return nil
	}))
	slices.Reverse(records)
	return records
}

func TestEveryKindComesBack(t *testing.T) {
	j, _ := written(t)
	if got := readBack(t, j); !reflect.DeepEqual(got, examples) {
		t.Errorf("got\n%+v\nwant\n%+v", got, examples)
	}
}

func TestAFlippedBitCostsOneRecordAndShows(t *testing.T) {
	j, file := written(t)
	sound, err := os.ReadFile(file)
	check(t, err)
	for i := range sound {
		damaged := slices.Clone(sound)
		damaged[i] ^= 1 << (i % 8)
		check(t, os.WriteFile(file, damaged, 0o600))
		got, lost := readBack(t, j), 0
		for n, r := range got {
			if r.Kind == Damage {
				lost++
				continue
			}
			r.Voided = examples[n].Voided
			if !reflect.DeepEqual(r, examples[n]) {
				t.Fatalf("with byte %d damaged, record %d reads %+v", i, n, r)
			}
		}
		if lost != 1 || len(got) != len(examples) {
			t.Fatalf("with byte %d damaged, %d of %d records are", i, lost, len(got))
		}
	}
}

func TestAPathCannotLeadOutOfTheWorkspace(t *testing.T) {
	for _, path := range []string{"..", "../a", "a/../../b", "/../a", "//a", "a/"} {
		if wire.Decode(wire.Append(nil, &Record{Kind: Create, Path: path}), &Record{}) == nil {
			t.Errorf("%q is accepted", path)
		}
	}
}

func FuzzRecord(f *testing.F) {
	for _, r := range examples {
		f.Add(wire.Append(nil, &r))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Record
		if wire.Decode(data, &first) != nil {
			return
		}
		if err := wire.Decode(wire.Append(nil, &first), &second); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v comes back as %+v (%v)", first, second, err)
		}
	})
}

func TestAGroupThatACrashHasCutCountsAsNone(t *testing.T) {
	j, file := written(t)
	before, group := j.End(), []*Record{
		{Kind: Remove, Flags: Late | Continued, Path: "a", Heir: "/0/1"},
		{Kind: Attrs, Flags: Late | Continued, Path: "/0/1"},
		{Kind: Blocks, Flags: Late, Path: "/0/1", Length: 1},
	}
	check(t, j.Append(group...))
	whole, err := os.ReadFile(file)
	check(t, err)
	for size := before; size <= int64(len(whole)); size++ {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, filepath.Base(file)), whole[:size], 0o600))
		root, err := os.OpenRoot(dir)
		check(t, err)
		cut, err := Open(root)
		check(t, err)
		check(t, cut.MendTail(0, 0))
		want := len(examples)
		if size == int64(len(whole)) {
			want += len(group)
		}
		if got := readBack(t, cut); len(got) != want {
			t.Errorf("with %d of the group's bytes, the journal ends in %+v", size-before, got[len(examples)-1:])
		}
		check(t, cut.Close())
	}
}
