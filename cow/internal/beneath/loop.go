package beneath

import (
	"time"

	"parallax/cow/internal/tree"
)

// A pause lets events gather, most of which are our own. The kernel's caches may be stale
// for that long, so it grows only while our own changes keep coming, and no others.
const (
	shortestPause, longestPause = time.Millisecond, 100 * time.Millisecond
	alertFor                    = 2 * time.Second // after a change by another
)

// Bursts yields whenever events are waiting, for the caller to Take them. It then has caches
// dropped for all that has been taken. It goes on until the tasks stop.
func (w *Watcher) Bursts(yield func() bool) {
	inside := w.Occupied()
	w.sharing.occupied.Store(inside)
	w.locked(func() { w.crowded = inside })
	close(w.surveyed)
	var heard time.Time
	for pause := time.Duration(0); w.tasks.Sleep(pause); {
		began := time.Now()
		w.events.Wait()
		quiet := time.Since(began) > longestPause/10
		pids, pending := w.events.Pending()
		for _, pid := range pids {
			w.authors.of(pid) // before any wait for a lock, as most commands are over in a moment
		}
		if pending && !yield() {
			return
		}
		if w.invalidate() {
			heard = time.Now()
		}
		pause = min(max(2*pause, shortestPause), longestPause)
		if quiet || time.Since(heard) < alertFor {
			pause = shortestPause
		}
	}
}

// locked is for the tasks, which end before the tree is closed.
func (w *Watcher) locked(f func()) {
	_ = w.tree.Locked(func() error {
		f()
		return nil
	})
}

// invalidate reports whether another process has changed anything.
func (w *Watcher) invalidate() bool {
	w.sweeps.Add(1)
	defer w.sweeps.Add(1)
	var stale tree.Stale
	w.locked(func() { stale, w.stale = w.stale, tree.NewStale() })
	if len(stale.Inodes) == 0 {
		return false
	}
	w.Invalidate(stale)
	w.locked(func() { w.unannounced = append(w.unannounced, stale.Events...) })
	w.news.Raise()
	return true
}

// announce has a pace of its own: it is slow, and must not keep caches stale.
func (w *Watcher) announce() {
	const period = 100 * time.Millisecond
	for open := w.tasks.Await(w.news); open; open = w.tasks.Sleep(period) && w.tasks.Await(w.news) {
		var events []tree.Event
		var began uint64
		w.locked(func() {
			events, began = w.unannounced, w.began
			if len(events) > 0 {
				w.unannounced, w.began = nil, 0
			}
		})
		if len(events) > 0 {
			w.Changed(distinct(events), began)
		}
	}
}

// distinct keeps the last of equal events.
func distinct(events []tree.Event) (kept []tree.Event) {
	last := map[tree.Event]int{}
	for i, event := range events {
		last[event] = i
	}
	for i, event := range events {
		if last[event] == i {
			kept = append(kept, event)
		}
	}
	return kept
}
