// Package index owns the list of snapshots.
//
// All of it follows from the journal. Recent snapshots are kept in memory and
// older ones in a badger index, which only spares a start from reading the whole
// journal: it can be deleted at any time.
package index

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/wire"
)

// A Cursor is a record of the journal from which a replay finds all that the index lacks.
type Cursor struct {
	Pos    int64
	Frame  string
	LastID uint64
}

// Fields implements wire.Value.
func (c *Cursor) Fields(w *wire.Codec) {
	wire.Int(w, &c.Pos)
	wire.String(w, &c.Frame)
	wire.Uint(w, &c.LastID)
}

type entry struct {
	Snapshot
	anchor Cursor // the last one before it began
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
	suspect atomic.Bool // the index has failed, and is to be made anew

	mu       sync.Mutex
	open     map[uint64]*entry
	closed   []*entry // not yet indexed, in the order of their ends
	reported int64    // the End of the last one that was reported
	anchor   Cursor
	indexed  Cursor
	floor    journal.Floor
	lastID   uint64
	losses   uint64
}

// Open reads the index below dir, and drops it unless it matches the journal. The
// caller then adds the records from the returned position on. Snapshots that
// ended up to position reported are not offered to Report again.
func Open(dir *os.Root, j *journal.Journal, reported int64, floor journal.Floor) (*Index, Start) {
	x := &Index{
		db: &database{parent: dir}, journal: j, open: map[uint64]*entry{},
		reported: reported, floor: floor, lastID: floor.First - 1,
	}
	start := Start{Pos: floor.Pos}
	if x.db.exists() {
		a, err := x.db.read(0, 0, 0)
		start.Unreadable = err != nil
		if err == nil && a.Cursor.Pos >= floor.Pos {
			has, err := j.Has(a.Cursor.Pos, a.Cursor.Frame)
			if has {
				x.anchor, x.indexed, x.lastID = a.Cursor, a.Cursor, max(x.lastID, a.Cursor.LastID)
				return x, Start{Pos: a.Cursor.Pos}
			}
			start.Cut = err == nil && journal.IsClosing(a.Cursor.Frame)
		}
	}
	x.db.drop()
	return x, start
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

// Rebuild replaces the index by what Read has returned, and says what was wrong
// with the old one. It takes turns with Flush.
func (x *Index) Rebuild(closed []Snapshot) (wrong, err error) {
	var last uint64
	if len(closed) > 0 {
		last = closed[len(closed)-1].ID
	}
	listed, wrong := x.list(math.MaxUint64, math.MaxInt, x.fromIndex)
	had := map[uint64]string{}
	for _, s := range listed {
		had[s.ID] = string(wire.Append(nil, &s))
		if s.ID > last && s.End != 0 {
			closed = append(closed, s) // it has ended since
		}
	}
	for _, s := range closed {
		if wrong == nil && had[s.ID] != string(wire.Append(nil, &s)) {
			wrong = fmt.Errorf("the index did not match the journal at snapshot %d", s.ID)
		}
	}
	return wrong, x.replace(closed)
}

func (x *Index) replace(closed []Snapshot) error {
	stored, err := x.db.put(closed, 0, x.indexed, true)
	if stored || err != nil {
		x.suspect.Store(!stored)
	}
	return err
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
		x.anchor = Cursor{r.Pos, string(r.Frame), x.lastID}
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
// It and Flush take turns.
func (x *Index) Report(durable int64, report func([]Snapshot) error) error {
	var news []Snapshot
	x.mu.Lock()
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

// Flush moves reported snapshots to the index, if there are at least so many,
// or a start would otherwise have to read more than backlog bytes of journal.
func (x *Index) Flush(atLeast int, backlog int64) error {
	if x.suspect.Load() && x.db.hasRoom() {
		closed, err := x.readAll()
		if err == nil {
			err = x.replace(closed)
		}
		if err != nil {
			return err
		}
	}
	var batch []Snapshot
	x.mu.Lock()
	cursor, firstID := x.anchor, x.floor.First
	for _, e := range slices.AppendSeq(slices.Clone(x.closed), maps.Values(x.open)) {
		if e.End != 0 && e.End <= x.reported {
			batch = append(batch, e.Snapshot)
		} else if e.anchor.Pos < cursor.Pos {
			cursor = e.anchor
		}
	}
	x.mu.Unlock()
	if len(batch) < atLeast && cursor.Pos-x.indexed.Pos <= backlog {
		return nil
	}
	if stored, err := x.db.put(batch, firstID, cursor, false); !stored {
		if err != nil {
			x.suspect.Store(true)
		}
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.closed, x.indexed = slices.Clone(x.closed[len(batch):]), cursor
	return nil
}
