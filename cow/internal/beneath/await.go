package beneath

import "time"

// AwaitInvalidation returns once the kernel's caches are rid of all that was changed beneath the mount
// before the call. It gives up after a limit, since dropping them may wait for the very
// request that calls it. No lock may be held.
func (w *Watcher) AwaitInvalidation(limit time.Duration) {
	// The sweep that is next may have missed the change, but the one after it cannot.
	enough, deadline := w.sweeps.Load()+4, time.Now().Add(limit)
	for w.behind() && w.sweeps.Load() < enough && time.Now().Before(deadline) {
		w.events.Wake()
		time.Sleep(shortestPause / 4)
	}
}

// behind looks at each stage in the order in which a change passes them.
func (w *Watcher) behind() (behind bool) {
	if w.events == nil {
		return false
	} else if w.events.Waiting() {
		return true
	}
	w.locked(func() { behind = len(w.stale.Inodes) > 0 })
	return behind || w.sweeps.Load()%2 == 1
}
