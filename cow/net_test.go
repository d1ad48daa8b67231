package cow

import (
	"os"
	"path/filepath"
	"testing"
)

func (b *bench) netOf(id uint64) Summary {
	b.t.Helper()
	snapshots, err := b.Snapshots(id, 1)
	check(b.t, err)
	b.Net(snapshots)
	return snapshots[0].Summary
}

func TestCountsAreKeptUntilHistoryLosesWhatTheyRestOn(t *testing.T) {
	b := newBench(t, map[string]string{"a": "old"})
	b.write("a", "old")
	id := b.mark() - 1
	expect := func(when string, modified int, workedOut bool) {
		t.Helper()
		if got := b.netOf(id); got.Modified != modified || b.nets.changed != workedOut {
			t.Errorf("%s: %+v, worked out: %v", when, got, b.nets.changed)
		}
	}
	expect("at first", 0, true)
	b.whileClosed(func() {})
	expect("after a closing", 0, false)
	b.whileClosed(func() { check(t, os.Truncate(filepath.Join(b.dir, FolderName, netsFile), 7)) })
	expect("after damage", 0, true)
	b.whileClosed(func() {})
	_, err := b.Drop(Drop{Paths: []string{"a"}})
	check(t, err)
	b.whileClosed(func() {})
	expect("after a loss", 1, true)
}

func TestALargeOneWaySnapshotIsNotCompared(t *testing.T) {
	for summary, want := range map[[4]int]bool{{9000, 0, 0, 0}: false, {0, 0, 9000, 0}: false, {9000, 0, 1, 0}: true, {9000, 1, 0, 0}: true, {0, 0, 9000, 1}: true} {
		snapshot := Snapshot{Records: 9000, Summary: Summary{Created: summary[0], Modified: summary[1], Deleted: summary[2], Renamed: summary[3]}}
		if needsNet(snapshot) != want {
			t.Errorf("%v is compared: %v", summary, !want)
		}
	}
}

func TestCountsGiveWayToAChange(t *testing.T) {
	patience := netPatience
	netPatience = 0
	t.Cleanup(func() { netPatience = patience })
	b := newBench(t, map[string]string{"a": "old"})
	b.write("a", "old")
	id := b.mark() - 1
	b.waiting.Add(1)
	if got := b.netOf(id); got.Modified != 1 {
		t.Errorf("with a change waiting: %+v", got)
	}
	b.waiting.Add(-1)
	if got := b.netOf(id); got.Modified != 0 {
		t.Errorf("afterwards: %+v", got)
	}
}
