// Package ledger owns the list of snapshots.
//
// All of it follows from the journal. Recent snapshots are kept in memory and
// older ones in a badger index, which only spares a start from reading the whole
// journal: it can be deleted at any time.
package ledger

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/wire"
)

// A Snapshot is what the records of one snapshot add up to.
type Snapshot struct {
	ID           uint64
	Cause        journal.Cause
	Began, Ended int64 // times
	Start, End   int64 // positions of its Begin and End records; End is 0 while it is open
	Records      int
	Digest       string // SHA-256 of its frames, but for voided ones
	Summary      Summary
}

// Fields implements wire.Value.
func (s *Snapshot) Fields(c *wire.Codec) {
	wire.Uint(c, &s.ID)
	s.Cause.Fields(c)
	for _, v := range []*int64{&s.Began, &s.Ended, &s.Start, &s.End} {
		wire.Int(c, v)
	}
	sum := &s.Summary
	for _, v := range []*int{&s.Records, &sum.Created, &sum.Modified, &sum.Deleted, &sum.Renamed} {
		wire.Int(c, v)
	}
	wire.String(c, &s.Digest)
	wire.List(c, &sum.Places, wire.String)
	wire.Bool(c, &sum.More)
}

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

// Ledger is safe for concurrent use.
type Ledger struct {
	index   *index
	journal *journal.Journal
	suspect atomic.Bool // the index has failed, and is to be made anew

	mu       sync.Mutex
	open     map[uint64]*entry
	closed   []*entry // not yet indexed, in the order of their ends
	reported int64    // the End of the last one that was reported
	anchor   Cursor
	indexed  Cursor
	floor    int64
	firstID  uint64
	lastID   uint64
	losses   uint64
}

// Open reads the index below dir, and drops it unless it matches the journal. The
// caller then adds the records from the returned position on. Snapshots that
// ended up to position reported are not offered to Report again. History begins
// with the snapshot firstID, at position floor.
func Open(dir *os.Root, j *journal.Journal, reported int64, firstID uint64, floor int64) (*Ledger, Start) {
	l := &Ledger{
		index: &index{parent: dir}, journal: j, open: map[uint64]*entry{},
		reported: reported, floor: floor, firstID: firstID, lastID: firstID - 1,
	}
	start := Start{Pos: floor}
	if l.index.exists() {
		a, err := l.index.read(0, 0, 0)
		start.Unreadable = err != nil
		if err == nil && a.Cursor.Pos >= floor {
			has, err := j.Has(a.Cursor.Pos, a.Cursor.Frame)
			if has {
				l.anchor, l.indexed, l.lastID = a.Cursor, a.Cursor, max(l.lastID, a.Cursor.LastID)
				return l, Start{Pos: a.Cursor.Pos}
			}
			start.Cut = err == nil && journal.IsClosing(a.Cursor.Frame)
		}
	}
	l.index.drop()
	return l, start
}

// A Start is what Open has learnt from the index.
type Start struct {
	Pos        int64
	Unreadable bool // so it was dropped
	Cut        bool // the journal lacks the record that it was closed with
}

// Read returns the snapshots that begin and end between two positions, by their ids.
func Read(j *journal.Journal, from, to int64) ([]Snapshot, error) {
	l := &Ledger{open: map[uint64]*entry{}}
	err := j.Scan(from, to, func(r *journal.Record) error {
		if !r.Voided {
			l.Add(r)
		}
		return nil
	})
	closed := make([]Snapshot, len(l.closed))
	for i, e := range l.closed {
		closed[i] = e.Snapshot
	}
	slices.SortFunc(closed, func(a, b Snapshot) int { return cmp.Compare(a.ID, b.ID) })
	return closed, err
}

// Rebuild replaces the index by what Read has returned, and says what was wrong
// with the old one. It takes turns with Flush.
func (l *Ledger) Rebuild(closed []Snapshot) (wrong, err error) {
	var last uint64
	if len(closed) > 0 {
		last = closed[len(closed)-1].ID
	}
	listed, wrong := l.list(math.MaxUint64, math.MaxInt, l.fromIndex)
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
	return wrong, l.replace(closed)
}

func (l *Ledger) replace(closed []Snapshot) error {
	stored, err := l.index.put(closed, 0, l.indexed, true)
	if stored || err != nil {
		l.suspect.Store(!stored)
	}
	return err
}

// readAll returns the closed snapshots as the journal has them, by their ids.
func (l *Ledger) readAll() ([]Snapshot, error) {
	l.mu.Lock()
	floor := l.floor
	l.mu.Unlock()
	return Read(l.journal, floor, l.journal.End())
}

// Prune forgets the snapshots before firstID, which must be closed and reported.
func (l *Ledger) Prune(firstID uint64, floor int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.firstID, l.floor = firstID, floor
}

// FirstID is the lowest id that has not been pruned.
func (l *Ledger) FirstID() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.firstID
}

// Reported is the End of the last snapshot that was reported.
func (l *Ledger) Reported() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reported
}

// Add takes the next record of the journal. A voided one is to be left out.
func (l *Ledger) Add(r *journal.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.Kind.IsAnchor() {
		l.anchor = Cursor{r.Pos, string(r.Frame), l.lastID}
	}
	if r.Kind == journal.Outside || r.Kind == journal.Dropped {
		l.losses++
	}
	if r.Kind == journal.Begin {
		l.lastID = max(l.lastID, r.Snapshot)
		l.open[r.Snapshot] = &entry{
			Snapshot: Snapshot{ID: r.Snapshot, Cause: r.Cause, Began: r.Time, Start: r.Pos},
			anchor:   l.anchor, tally: &tally{}, hash: sha256.New(),
		}
	}
	e := l.open[r.Snapshot]
	if e == nil {
		return
	}
	e.Records++
	e.hash.Write(r.Frame)
	e.tally.count(r)
	switch r.Kind {
	case journal.Relabel:
		e.Cause = r.Cause
	case journal.End:
		e.Ended, e.End, e.Digest = r.Time, r.Pos, string(e.hash.Sum(nil))
		delete(l.open, e.ID)
		l.closed = append(l.closed, &entry{Snapshot: e.snapshot(), anchor: e.anchor})
	}
}

// Losses counts the records after which history may know less of earlier contents.
func (l *Ledger) Losses() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.losses
}

// LastID is the highest id so far.
func (l *Ledger) LastID() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lastID
}

// Unfinished returns the open snapshots, oldest first.
func (l *Ledger) Unfinished() []Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	var open []Snapshot
	for _, id := range slices.Sorted(maps.Keys(l.open)) {
		open = append(open, l.open[id].snapshot())
	}
	return open
}

// Report hands over, once each, the snapshots that ended before position durable.
// It and Flush take turns.
func (l *Ledger) Report(durable int64, report func([]Snapshot) error) error {
	var news []Snapshot
	l.mu.Lock()
	for _, e := range l.closed {
		if e.End > l.reported && e.End < durable {
			news = append(news, e.Snapshot)
		}
	}
	l.mu.Unlock()
	if len(news) == 0 {
		return nil
	}
	if err := report(news); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reported = news[len(news)-1].End
	return nil
}

// Flush moves reported snapshots to the index, if there are at least so many,
// or a start would otherwise have to read more than backlog bytes of journal.
func (l *Ledger) Flush(atLeast int, backlog int64) error {
	if l.suspect.Load() && l.index.hasRoom() {
		closed, err := l.readAll()
		if err == nil {
			err = l.replace(closed)
		}
		if err != nil {
			return err
		}
	}
	var batch []Snapshot
	l.mu.Lock()
	cursor, firstID := l.anchor, l.firstID
	for _, e := range slices.AppendSeq(slices.Clone(l.closed), maps.Values(l.open)) {
		if e.End != 0 && e.End <= l.reported {
			batch = append(batch, e.Snapshot)
		} else if e.anchor.Pos < cursor.Pos {
			cursor = e.anchor
		}
	}
	l.mu.Unlock()
	if len(batch) < atLeast && cursor.Pos-l.indexed.Pos <= backlog {
		return nil
	}
	if stored, err := l.index.put(batch, firstID, cursor, false); !stored {
		if err != nil {
			l.suspect.Store(true)
		}
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed, l.indexed = slices.Clone(l.closed[len(batch):]), cursor
	return nil
}
