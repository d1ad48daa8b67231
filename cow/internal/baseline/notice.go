package baseline

import (
	"errors"
	"log/slog"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/beneath"
)

// Behind implements capture.Baseline.
func (b *Baseline) Behind() bool { return b.behind.Load() }

// BeforeSnapshot implements capture.Baseline.
func (b *Baseline) BeforeSnapshot() {
	if b.anyHot.Load() {
		_ = b.locked(func(*table) error { // the change itself meets the same failure
			b.secureHot()
			return nil
		})
	}
}

// Record implements capture.Baseline. A failure stops no change and no reader: history then says
// that it cannot vouch for those paths, until a later try has succeeded.
func (b *Baseline) Record(changes []beneath.Change, missed bool) {
	recorded := false
	err := b.locked(func(*table) (err error) {
		recorded = true
		err = b.record(changes, missed || b.behind.Load())
		if err != nil && !b.failed {
			slog.Error("cannot record a change that did not pass the mount; trying on", "cause", err)
		}
		b.failed = err != nil || b.failed && !missed && !b.behind.Load()
		return err
	})
	b.behind.Store(!recorded && err != nil)
	for _, change := range changes {
		if !recorded && err == nil && change.Notable() { // there is no table
			err = b.rec.Beneath(change.Author).Uncaptured(change, 0)
		}
	}
	b.prompt.Store(len(changes) > 0)
	b.wake.Raise()
}

func (b *Baseline) record(changes []beneath.Change, everywhere bool) error {
	if !b.resumed {
		b.resumed, everywhere = true, false
		late := b.rec.Unmounted()
		if err := errors.Join(b.compare(late, (*comparison).everything), late.End()); err != nil {
			return err
		}
	}
	for len(changes) > 0 {
		author, n := changes[0].Author, 1
		for n < len(changes) && changes[n].Author == author {
			n++
		}
		late, run := b.rec.Beneath(author), changes[:n]
		if err := errors.Join(late.Hear(run), b.compare(late, func(c *comparison) { c.events(run) })); err != nil {
			return err
		}
		late.Heard(run)
		changes = changes[n:]
	}
	if everywhere {
		return b.compare(b.rec.Beneath(beneath.Author{}), (*comparison).everything)
	}
	return nil
}

// watch comes before a directory is listed, so that no change to it falls between the two.
func (b *Baseline) watch(dir string) {
	if !b.rec.Sharing.Occupied() {
		return
	}
	t := b.rec.Tree
	_ = t.Locked(func() error { // what cannot be found has gone, which its parent tells
		n, err := t.Resolve(dir, new(unix.Stat_t))
		if err == nil {
			b.rec.Watcher.Add(n)
			t.Release(n, 1)
		}
		return err
	})
}
