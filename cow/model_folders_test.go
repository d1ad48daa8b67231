package cow_test

import (
	"path"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow"
)

// TestFoldersThatTakeEachOthersNames dwells on what TestModel draws only rarely. History takes
// a folder that was removed and made again for one and the same, whatever the first had been through.
func TestFoldersThatTakeEachOthersNames(t *testing.T) {
	eachSeed(t, 4, func(w *world) {
		for range *turnCount / 25 {
			first := w.lastID() + 1
			for range 6 {
				a := pick(w.rng, w.actors[:2]...)
				w.nextCommand(a)
				w.shuffleFolders(a.cause)
			}
			w.checkRangesFrom(first)
			if first <= w.lastID() {
				w.perhapsTakeBack(pick(w.rng, w.undoSnapshot, w.rollback)(w.someID(w.rng, first)))
			}
		}
		w.checkAll()
	})
}

func (w *world) shuffleFolders(cause *cow.Cause) {
	names := []string{"x/d", "x/e", "y/d"}
	w.rng.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	dir, other := names[0], names[1]
	mkdir := func() { w.do(cause, w.make(dir, cow.Spec{Mode: unix.S_IFDIR | 0o755})) }
	switch n, file := w.rng.IntN(6), path.Join(dir, pick(w.rng, "a", "b")); {
	case !w.now[dir].exists() && w.now[other].exists() && n < 4:
		w.do(cause, w.rename(other, dir, 0))
	case !w.now[dir].exists():
		mkdir()
	case n < 1 && w.now[other].exists():
		w.do(cause, w.rename(other, dir, unix.RENAME_EXCHANGE))
	case n < 3:
		w.removeAll(cause, dir)
	case n < 4:
		w.removeAll(cause, dir)
		mkdir()
	case w.now[file].exists():
		w.do(cause, w.overwrite(w.target(file)))
	default:
		w.create(cause, file, 7)
	}
}

func (w *world) checkRangesFrom(first uint64) {
	for ; first <= w.lastID(); first++ {
		for last := first; last <= w.lastID(); last++ {
			for _, session := range []string{"", w.snapshots[first-1].session} {
				w.must(checkWork(w.store, w.history, cow.Selection{First: first, Last: last, Session: session}, func(string) {}))
			}
		}
	}
}
