// Package index owns the list of snapshots, and the lists of the records that mention each path.
//
// All of it follows from the journal. Recent snapshots are kept in memory, and recent records are
// scanned when they are asked for. The rest is in a badger database, which only spares a start or
// a reader from reading the whole journal: it can be deleted at any time.
package index

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"parallax/cow/internal/journal"
)

type entry struct {
	Snapshot
	anchor anchor // the last one before it began
	tally  *tally
	hash   hash.Hash
}

func (e *entry) snapshot() Snapshot {
	s := e.Snapshot
	if e.tally != nil {
		s.Summary = e.tally.summary()
	}
	return s
}

// Index is safe for concurrent use.
type Index struct {
	db      *database
	journal *journal.Journal
	writing sync.Mutex // held to update the database

	mu       sync.Mutex
	open     map[uint64]*entry
	closed   []*entry // not yet indexed, in the order of their ends
	reported int64    // the End of the last one that was reported
	durable  int64    // the records before this position are on the disk
	anchor   anchor
	floor    journal.Floor
	lastID   uint64
	losses   uint64
}

// Open takes over dir, reads the index below it, and drops it unless it matches the journal. The
// caller then adds the records from the returned position on. Snapshots that
// ended up to position reported are not offered to Report again.
func Open(dir *os.Root, j *journal.Journal, reported int64, floor journal.Floor) (*Index, Start) {
	x := &Index{
		db: &database{parent: dir}, journal: j, open: map[uint64]*entry{},
		reported: reported, floor: floor, lastID: floor.First - 1,
	}
	found, err := x.db.load()
	start := Start{Pos: floor.Pos, Unreadable: err != nil}
	if c := x.db.cursor; found && !floor.Damaged && c.Swept <= floor.Pos && c.Anchor.Pos >= floor.Pos {
		anchored, err := j.Has(c.Anchor.Pos, c.Anchor.Frame)
		listed, _ := j.Has(c.Listed.Pos, c.Listed.Frame)
		if anchored && (listed || c.Listed.end() <= floor.Pos) {
			x.anchor, x.lastID = c.Anchor, max(x.lastID, c.Anchor.LastID)
			return x, Start{Pos: c.Anchor.Pos}
		}
		start.Cut = err == nil && !anchored && journal.IsClosing(c.Anchor.Frame)
	}
	x.db.drop()
	return x, start
}

// Close ends the keeper that may be waiting, and closes the directory. No other call may be running.
func (x *Index) Close() error {
	x.db.spare.end()
	return x.db.parent.Close()
}

// A Start is what Open has learnt from the index.
type Start struct {
	Pos        int64
	Unreadable bool // so it was dropped
	Cut        bool // the journal lacks the record that it was closed with
}

// Read returns the snapshots that begin and end between two positions, by their ids.
func Read(j *journal.Journal, from, to int64) ([]Snapshot, error) {
	x := &Index{open: map[uint64]*entry{}}
	err := j.Scan(from, to, func(r *journal.Record) error {
		if !r.Voided {
			x.Add(r)
		}
		return nil
	})
	closed := make([]Snapshot, len(x.closed))
	for i, e := range x.closed {
		closed[i] = e.Snapshot
	}
	slices.SortFunc(closed, func(a, b Snapshot) int { return cmp.Compare(a.ID, b.ID) })
	return closed, err
}

// readAll returns the closed snapshots as the journal has them, by their ids.
func (x *Index) readAll() ([]Snapshot, error) {
	return Read(x.journal, x.Floor().Pos, x.journal.End())
}

// Prune forgets the snapshots below a new floor, which must be closed and reported.
func (x *Index) Prune(floor journal.Floor) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.floor = floor
}

// Floor is where history begins.
func (x *Index) Floor() journal.Floor {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.floor
}

// FirstID is the id of the oldest snapshot that has not been pruned, or of the next to come.
func (x *Index) FirstID() uint64 { return x.Floor().First }

// Reported is the End of the last snapshot that was reported.
func (x *Index) Reported() int64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.reported
}

// Add takes the next record of the journal. A voided one is to be left out.
func (x *Index) Add(r *journal.Record) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if r.Kind.IsAnchor() {
		x.anchor = anchor{place{r.Pos, string(r.Frame)}, x.lastID}
	}
	if r.Kind == journal.Outside || r.Kind == journal.Dropped {
		x.losses++
	}
	if r.Kind == journal.Begin {
		x.lastID = max(x.lastID, r.Snapshot)
		x.open[r.Snapshot] = &entry{
			Snapshot: Snapshot{ID: r.Snapshot, Time: time.Unix(0, r.Time), Ended: time.Unix(0, 0), Start: r.Pos},
			anchor:   x.anchor, tally: &tally{}, hash: sha256.New(),
		}
	}
	e := x.open[r.Snapshot]
	if e == nil {
		return
	}
	e.Records++
	e.hash.Write(r.Frame)
	e.tally.count(r)
	switch r.Kind {
	case journal.Begin, journal.Relabel:
		e.setCause(r.Cause)
	case journal.End:
		e.Ended, e.End, e.Digest = time.Unix(0, r.Time), r.Pos, hex.EncodeToString(e.hash.Sum(nil))
		delete(x.open, e.ID)
		x.closed = append(x.closed, &entry{Snapshot: e.snapshot(), anchor: e.anchor})
	}
}

// Losses counts the records after which history may know less of earlier contents.
func (x *Index) Losses() uint64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.losses
}

// LastID is the highest id so far.
func (x *Index) LastID() uint64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.lastID
}

// Unfinished returns the open snapshots, oldest first.
func (x *Index) Unfinished() []Snapshot {
	x.mu.Lock()
	defer x.mu.Unlock()
	var open []Snapshot
	for _, id := range slices.Sorted(maps.Keys(x.open)) {
		open = append(open, x.open[id].snapshot())
	}
	return open
}

// OpenSince returns the position at which the oldest open snapshot began, or else the journal's end.
func (x *Index) OpenSince() int64 {
	pos := x.journal.End()
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, e := range x.open {
		pos = min(pos, e.Start)
	}
	return pos
}

// Report hands over, once each, the snapshots that ended before position durable.
// One call runs at a time.
func (x *Index) Report(durable int64, report func([]Snapshot) error) error {
	var news []Snapshot
	x.mu.Lock()
	x.durable = durable
	for _, e := range x.closed {
		if e.End > x.reported && e.End < durable {
			news = append(news, e.Snapshot)
		}
	}
	x.mu.Unlock()
	if len(news) == 0 {
		return nil
	}
	if err := report(news); err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.reported = news[len(news)-1].End
	return nil
}
