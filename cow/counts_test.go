package cow

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"parallax/cow/internal/folder"
)

func (b *bench) netOf(id uint64) Summary {
	b.t.Helper()
	snapshots, err := b.Index.Snapshots(id, 1)
	must(b.t, err)
	b.Counts.Net(snapshots)
	return snapshots[0].Summary
}

func TestCountsAreKeptUntilHistoryLosesWhatTheyRestOn(t *testing.T) {
	b := newBench(t, map[string]string{"a": "old"})
	b.write("a", "old")
	id := b.mark() - 1
	file := filepath.Join(b.dir, FolderName, folder.CountsFile)
	expect := func(when string, modified int, workedOut bool) {
		t.Helper()
		before, _ := os.ReadFile(file)
		got := b.netOf(id)
		b.whileClosed(func() {})
		after, _ := os.ReadFile(file)
		if got.Modified != modified || bytes.Equal(before, after) == workedOut {
			t.Errorf("%s: %+v, and the file went from %q to %q", when, got, before, after)
		}
	}
	expect("at first", 0, true)
	expect("after a closing", 0, false)
	b.whileClosed(func() { must(t, os.Truncate(file, 7)) })
	expect("after damage", 0, true)
	_, err := b.GC.Drop(Drop{Paths: []string{"a"}})
	must(t, err)
	b.whileClosed(func() {})
	expect("after a loss", 1, true)
}
