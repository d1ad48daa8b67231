package gc

import (
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"parallax/cow/internal/capture"
	"parallax/cow/internal/chronicle"
	"parallax/cow/internal/held"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/reserve"
	"parallax/cow/internal/tree"
)

// Deleting reads nothing, so a held file gets its digest later. It has one link, and
// its name is never used again: once nobody refers to it, nothing can change it.

const (
	longestWait = 30 * time.Second // for a pause
	sumPatience = 5 * time.Second  // of Close; the next start does the rest
)

// A Digester follows the journal, and gives each held file its digest.
type Digester struct {
	*chronicle.Chronicle
	rec *capture.Recorder
	gc  *Collector

	mu      sync.Mutex // taken before the collector's
	read    int64
	pending map[string]int64 // held files, with the positions of their records
}

// NewDigester comes after recovery, and goes on where the last process stopped.
func NewDigester(g *Collector) *Digester {
	return &Digester{Chronicle: g.Chronicle, rec: g.rec, gc: g, read: g.rec.Log.Digested.Load(), pending: map[string]int64{}}
}

// CatchUp takes the digests that are missing, but for those of files in use.
func (d *Digester) CatchUp() error { return d.sumPending(d.Tasks.Stopping, false) }

func (d *Digester) follow(r *journal.Record) error {
	switch {
	case r.Voided:
	case journal.IsHeld(r.Heir):
		d.pending[r.Heir] = r.Pos
	case r.Kind == journal.Unflushed && journal.IsHeld(r.Path):
		d.pending[r.Path] = r.Pos
	case r.Kind == journal.Summed || r.Kind == journal.Dropped:
		delete(d.pending, r.Path)
	}
	return nil
}

// Run works at pauses, until the tasks stop.
func (d *Digester) Run() {
	d.Held.Added.Raise() // for what the last process left
	for d.Tasks.Await(d.Held.Added) && d.rec.AwaitIdle(longestWait) {
		if err := d.CatchUp(); err != nil {
			slog.Error("cannot take the digests of deleted files; trying on", "cause", err)
			d.Held.Added.Raise()
			d.Tasks.Sleep(longestWait)
		}
	}
}

// Finish is for Close, when nobody can write any more.
func (d *Digester) Finish() {
	deadline := time.Now().Add(sumPatience)
	if err := d.sumPending(func() bool { return time.Now().After(deadline) }, true); err != nil {
		slog.Warn("some deleted files get their digests at the next start", "cause", err)
	}
}

// sumPending takes the digests that are missing, until stop. Files in use wait, unless all are wanted.
func (d *Digester) sumPending(stop func() bool, all bool) (failure error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.findPending(); err != nil {
		return err
	}
	defer func() {
		d.rec.Log.Digested.Store(slices.Min(slices.AppendSeq([]int64{d.read}, maps.Values(d.pending))))
		d.pending = maps.Collect(maps.All(d.pending)) // a map keeps its largest size
	}()
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(d.pending)), batchSize*16) {
		sums := map[string]tree.Sum{}
		for _, file := range batch {
			if stop() {
				break
			}
			switch sum, err := d.Held.Sum(file, all, stop); {
			case err == nil:
				sums[file] = sum
			case errors.Is(err, held.ErrNoDigest):
				delete(d.pending, file)
			case !errors.Is(err, held.ErrInUse) && !errors.Is(err, tree.ErrInterrupted):
				failure = err
			}
		}
		// On a full disk they wait, as the reserve is not for them.
		if err := d.recordSums(sums); reserve.IsFull(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return failure
}

func (d *Digester) findPending() error {
	d.Erasing.RLock()
	defer d.Erasing.RUnlock()
	end, err := d.rec.JournalEnd()
	if err == nil {
		err = d.Journal.Scan(max(d.read, d.Index.Floor().Pos), end, d.follow)
	}
	if err == nil {
		d.read = end
	}
	return err
}

// recordSums keeps a sweep from taking blobs that have no record yet. A record whose
// blob was lost would read as damage. So: blobs, sync, records.
func (d *Digester) recordSums(sums map[string]tree.Sum) error {
	if len(sums) == 0 {
		return nil
	}
	if err := d.Reserve.Admit(false); err != nil {
		return err
	}
	d.gc.mu.Lock()
	defer d.gc.mu.Unlock()
	var records []journal.Record
	for _, file := range slices.Sorted(maps.Keys(sums)) {
		// What was erased meanwhile must not leave its digest behind.
		st, err := d.Held.Stat(file)
		if err != nil {
			return err
		} else if st == nil {
			delete(d.pending, file)
			continue
		}
		if st.Blocks*512 >= largeFile { // nobody has it open any more, so it can be packed
			d.rec.Saved.Add(largeFile)
		}
		ref, err := d.Blobs.PutSum(sums[file])
		if err != nil {
			return err
		}
		records = append(records, journal.Record{Kind: journal.Summed, Path: file, Blob: ref})
	}
	if err := d.Blobs.Sync(); err != nil {
		return err
	}
	for i := range records {
		if err := d.rec.Append(&records[i]); err != nil {
			return err
		}
		delete(d.pending, records[i].Path)
	}
	return nil
}
