package cow

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/history"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/planning"
	"parallax/cow/internal/tree"
)

// recordsOf makes a record of each five bytes, from few enough values that they meet.
func recordsOf(data []byte) (records []journal.Record) {
	paths := []string{"a", "b", "d", "d/a", "d/e", "d/e/a", "b/a", ".", "", "/0/1", "/0", FolderName}
	modes := []uint32{unix.S_IFREG, unix.S_IFDIR, unix.S_IFLNK, 0}
	kinds := []journal.Kind{
		journal.Attrs, journal.Blocks, journal.Create, journal.Link, journal.Remove, journal.Rename, journal.Exchange,
		journal.Seal, journal.Outside, journal.Forgot, journal.Dropped, journal.Doubt, journal.Unflushed,
	}
	for b := range slices.Chunk(data[:min(len(data), 100)/5*5], 5) {
		r := journal.Record{
			Kind: kinds[int(b[0])%len(kinds)], Path: paths[int(b[1])%len(paths)], Other: paths[int(b[2])%len(paths)], Heir: paths[int(b[3])%len(paths)],
			Mode: modes[b[4]&3], Victim: modes[b[4]>>2&3], Snapshot: uint64(b[4] >> 4 & 3), Offset: int64(b[2]), Length: 1 + int64(b[3]),
			Pos: int64(1000 - 10*len(records)),
		}
		r.Attrs, r.Paths = tree.Attrs{Mode: r.Mode | 0o700, Size: int64(b[3])}, []string{r.Path}
		records = append(records, r)
	}
	return records
}

// FuzzReplay reads a history that makes no sense, as that of a damaged or an adopted store
// may. Every reader must come to an end, and change nothing.
func FuzzReplay(f *testing.F) {
	f.Add([]byte{1, 0, 0, 2, 16, 0, 0, 0, 3, 16})
	f.Add([]byte{5, 1, 2, 8, 29, 4, 3, 0, 9, 32, 6, 0, 1, 0, 16})
	f.Add([]byte{12, 3, 0, 0, 0, 9, 2, 0, 0, 0, 3, 0, 3, 0, 16})
	b := newBench(f, map[string]string{"a": "old", "b": "older"})
	must(f, os.MkdirAll(filepath.Join(b.dir, "d/e"), 0o755))
	must(f, os.Link(filepath.Join(b.dir, "a"), filepath.Join(b.dir, "d/a")))
	readers := []func(*history.View){
		func(v *history.View) { _, _ = planning.Rollback(v.View, planning.Limits{}) },
		func(v *history.View) { _, _ = planning.Rollback(v.View, planning.Limits{Paths: []string{"d/a", "b"}}) },
		func(v *history.View) {
			_, _, _ = planning.Undo(v.View, func(id uint64) bool { return id == 1 }, planning.Limits{})
		},
		func(v *history.View) { v.Trace("d").Traces() },
		func(v *history.View) {
			before, after := v.Around(1)
			differences, _ := v.Compare(before, after, nil)
			for _, d := range differences {
				if d.Before != nil && !d.Before.IsDir() {
					_ = d.Before.Send(io.Discard)
				}
			}
		},
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, read := range readers {
			pin, err := b.recorder.Pin()
			must(t, err)
			v := history.NewView(b.chronicle, pin)
			for _, r := range recordsOf(data) {
				must(t, v.Replay(&r))
			}
			read(v)
			v.Close()
		}
		if end := b.chronicle.Journal.End(); end != 0 {
			t.Fatalf("the journal has grown to %d", end)
		}
	})
}
