package baseline

import (
	"errors"
	"log/slog"
	"time"

	"parallax/cow/internal/task"
	"parallax/cow/internal/tree"
)

// How long changes through the mount must have paused before their files are read, and how long
// that may be waited for. Only a process beneath the mount can destroy a file meanwhile.
const (
	occupiedPause, occupiedWait = 2 * time.Millisecond, 2 * time.Second
	vacantWait                  = 30 * time.Second

	savePeriod  = time.Second
	retryPeriod = 5 * time.Second  // after a failure
	unloadAfter = 10 * time.Second // without work
)

// Preload reads the table, for a caller that has other things to do before it needs that.
func (b *Baseline) Preload() { b.withTable(func(*table) {}) }

// Start builds the table if there is none, and keeps it current until the tasks stop.
func (b *Baseline) Start() {
	if err := b.rec.Folder.Upgrade(); err != nil {
		slog.Error("cannot keep a baseline, so changes that do not pass the mount cannot be taken back", "cause", err)
		return
	}
	if !b.behind.Load() { // or there is a table, whose loading need not be waited for
		b.mu.Lock()
		if !b.exists {
			b.restart()
		}
		b.mu.Unlock()
	}
	b.started.Store(true)
	b.rec.Tasks.Go(b.keepCurrent)
}

// Secure returns once the store has the workspace as it is, on the disk. It reports its
// progress in bytes, if progress is set.
func (b *Baseline) Secure(progress func(done, total int64)) error {
	const tries = 3 // for files that change while they are read
	r := &round{Baseline: b, urgent: true, proceed: func() bool { return true }, progress: progress}
	err := b.paused(func(*table) error { return nil })
	for i := 0; i < tries && err == nil && b.pendingCount() > 0; i++ {
		err = r.run()
	}
	return errors.Join(err, b.Save())
}

// Refresh is Secure where the baseline is being kept current, and else does nothing.
func (b *Baseline) Refresh() error {
	if !b.started.Load() {
		return nil
	}
	return b.Secure(nil)
}

// Close is for a store that no change reaches any more.
func (b *Baseline) Close() error {
	b.mu.Lock()
	idle := !b.started.Load() && (b.table == nil || !b.table.root.listed())
	b.mu.Unlock()
	if idle { // a command builds no table
		return nil
	}
	b.judgeAgain()
	b.withTable((*table).recheckObjects)
	return errors.Join(b.Secure(nil), b.sweepLinks())
}

func (b *Baseline) pendingCount() (count int) {
	b.withTable(func(t *table) { count = len(t.pending) })
	return count
}

// keepCurrent gives way to changes by waiting for pauses, and not by a low priority: commands wait
// for the locks that it holds, and the Go runtime stops every goroutine for a thread that is starved.
func (b *Baseline) keepCurrent() {
	k := &keeper{Baseline: b, saved: time.Now()} // so that a mount that waits comes first
	k.round = round{Baseline: b, proceed: k.awaitPause}
	_ = b.paused(func(t *table) error { // the first round meets the same failure
		t.retry()
		return nil
	})
	for wait := time.Nanosecond; k.awaitWork(wait); {
		wait = k.work()
	}
}

// A keeper is the work in the background.
type keeper struct {
	*Baseline
	round         round
	changes       uint64 // through the mount, as of the last pause
	saved, worked time.Time
	failing       bool

	stuck, stuckAt int   // rounds that have left so many nodes pending
	stuckSince     int64 // with the journal at this position
}

// awaitWork takes what work returns, and reports whether the store is still open.
func (k *keeper) awaitWork(wait time.Duration) bool {
	if wait == 0 {
		return k.rec.Tasks.Await(k.wake)
	}
	return k.rec.Tasks.AwaitAtMost(k.wake, wait)
}

// awaitPause reports whether the store is still open.
func (k *keeper) awaitPause() bool {
	rec := k.rec
	if rec.Changes() == k.changes || k.prompt.Load() {
		return !rec.Tasks.Stopping()
	}
	defer func() { k.changes = rec.Changes() }()
	if !rec.Sharing.Occupied() {
		return rec.AwaitIdle(vacantWait)
	}
	began := time.Now()
	for pause := occupiedPause; ; pause = min(2*pause, 4*occupiedPause) {
		before := rec.Changes()
		if !rec.Tasks.Sleep(pause) {
			return false
		}
		if rec.Changes() == before || k.prompt.Load() || time.Since(began) > occupiedWait {
			return true
		}
	}
}

// work returns how long there is nothing more to do, or 0 for good.
func (k *keeper) work() time.Duration {
	if !k.awaitPause() {
		return 0
	}
	err := k.round.run()
	k.prompt.Store(false)
	if err == nil && time.Since(k.saved) >= savePeriod {
		err = k.maintainAndRest()
	}
	if err != nil && !errors.Is(err, tree.ErrInterrupted) && !errors.Is(err, tree.ErrClosed) {
		if !k.failing {
			slog.Error("cannot keep the baseline current; trying on", "cause", err)
		}
		k.failing = true
		k.rec.Tasks.Sleep(retryPeriod)
		return time.Nanosecond
	}
	k.failing = false
	return k.nextWork()
}

func (k *keeper) maintainAndRest() (err error) {
	var due bool
	rest := task.Measure(func() { due, err = k.maintain() })
	if due {
		k.worked = time.Now()
		k.saved = k.worked.Add(max(rest-savePeriod, 0))
	}
	return err
}

// maintain does what can wait, and reports whether there was anything to save.
func (k *keeper) maintain() (due bool, _ error) {
	k.withTable(func(t *table) {
		t.recheckObjects()
		k.cool(t)
		due = t.evidence || len(t.unsaved) > 0
		k.behind.Store(k.behind.Load() || k.failed)
	})
	if k.behind.Load() {
		if err := k.paused(func(*table) error { return nil }); err != nil {
			return false, err
		}
	}
	if !due {
		return false, nil
	}
	k.judgeAgain()
	return true, errors.Join(k.Save(), k.sweepLinks())
}

// nextWork also gives back the memory of an idle table.
func (k *keeper) nextWork() (wait time.Duration) {
	k.copying.Lock()
	defer k.copying.Unlock()
	k.mu.Lock()
	defer k.mu.Unlock()
	t := k.table
	switch {
	case t == nil:
		return 0
	case k.failed:
		return retryPeriod
	case len(t.pending) > 0:
		wait = longest
		for n := range t.pending {
			wait = min(wait, max(time.Until(k.hot[n].until), occupiedPause))
		}
		return k.backOff(wait, len(t.pending))
	case t.evidence || t.objects || len(t.unsaved) > 0:
		return max(savePeriod-time.Since(k.saved), time.Millisecond)
	case time.Since(k.worked) < unloadAfter:
		return unloadAfter
	}
	k.packer, k.tablePacker, k.marks, k.hot = nil, nil, map[*node]*mark{}, map[*node]heat{}
	k.unload()
	return 0
}

// Unload gives back the memory of the table if that is idle, for work that may need much.
func (b *Baseline) Unload() {
	if !b.copying.TryLock() {
		return
	}
	defer b.copying.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unload()
}

// unload keeps a table that the file lacks anything of, or that a change beneath the mount would need at once.
func (b *Baseline) unload() {
	t := b.table
	if t == nil || len(t.pending)+len(t.unsaved) > 0 || t.evidence || t.objects || b.checking || b.failed || b.rec.Sharing.Occupied() {
		return
	}
	if !b.saving.TryLock() {
		return
	}
	defer b.saving.Unlock()
	if b.file.all > 0 && b.file.pos >= b.rec.Index.Floor().Pos {
		b.table, b.marks, b.hot = nil, map[*node]*mark{}, map[*node]heat{}
	}
}

// backOff doubles the wait while nothing gets done, and in the end waits for a change.
func (k *keeper) backOff(wait time.Duration, pending int) time.Duration {
	const patience = 12
	end := k.rec.Journal.End()
	if pending != k.stuckAt || end != k.stuckSince {
		k.stuckAt, k.stuckSince, k.stuck = pending, end, 0
	}
	k.stuck++
	if k.stuck > patience {
		return 0
	}
	return max(wait, time.Millisecond<<k.stuck)
}
