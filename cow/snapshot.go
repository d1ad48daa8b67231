package cow

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/ledger"
)

// A command that goes on is cut into snapshots at a pause, and by age.
const (
	pause  = 2 * time.Second
	maxAge = 5 * time.Minute
)

// Kind says what a snapshot is for. The numbers are part of the format.
type Kind uint8

// The kinds of snapshot.
const (
	KindCommand  Kind = 0
	KindMark     Kind = 1
	KindRollback Kind = 2
	KindUndo     Kind = 3
	KindOutside  Kind = 4 // changes beneath the mount, which are named and not captured
)

func (k Kind) String() string {
	switch k {
	case KindMark:
		return "mark"
	case KindRollback:
		return "rollback"
	case KindUndo:
		return "undo"
	case KindOutside:
		return "outside"
	}
	return "command"
}

// A Cause is who makes a change.
type Cause struct {
	// Key is the same for the changes that belong in one snapshot. Those with no
	// key go with the last writer of their file, if its snapshot is still open.
	Key     string
	Session string
	Command string
	// Via is what a long-lived command ran to make the change, if anything.
	Via string
	PID int
	// Intent is what was announced for the change, in a form that history does not read.
	Intent string
	// Provisional says that the command is yet to run its program, so that a later
	// change may know it better.
	Provisional bool
	// Confined says that the process is in a sandbox, and cannot have chosen its Session.
	Confined bool

	kind Kind
}

func (c *Cause) stored(kind Kind) journal.Cause {
	return journal.Cause{Kind: uint8(kind), Session: c.Session, Command: c.Command, Via: c.Via, Message: c.Intent, PID: c.PID}
}

// A Summary says in a few numbers and names what a snapshot changed.
type Summary = ledger.Summary

// A Snapshot is a numbered point in history, and the changes that followed it from one cause.
type Snapshot struct {
	ID                    uint64
	Kind                  Kind
	Time, Ended           time.Time
	Session, Command, Via string
	PID                   int
	Message               string // of a mark
	Intent                string // of a command, if one was announced
	Target                uint64 // of a rollback or an undo
	Partial               bool   // a rollback of some paths
	Undoes                string // the session that an undo takes back
	Summary
	Records int

	Start  int64  // the position of its first record in the journal
	End    int64  // and of its last; 0 while it is open
	Digest string // the SHA-256 of its records, in hex, once it is closed
}

func exportSnapshots(stored []ledger.Snapshot) []Snapshot {
	snapshots := make([]Snapshot, len(stored))
	for i, s := range stored {
		snapshots[i] = Snapshot{
			ID: s.ID, Kind: Kind(s.Cause.Kind), Time: time.Unix(0, s.Began), Ended: time.Unix(0, s.Ended),
			Partial: s.Cause.Partial, Undoes: s.Cause.Undoes,
			Session: s.Cause.Session, Command: s.Cause.Command, Via: s.Cause.Via, PID: s.Cause.PID,
			Message: s.Cause.Message, Target: s.Cause.Target, Summary: s.Summary, Records: s.Records,
			Start: s.Start, End: s.End, Digest: hex.EncodeToString([]byte(s.Digest)),
		}
		if e := &snapshots[i]; e.Kind == KindCommand { // the journal has one field for both
			e.Intent, e.Message = e.Message, ""
		}
	}
	return snapshots
}

func (s *Snapshot) changed() bool { return s.Created+s.Modified+s.Deleted+s.Renamed > 0 }

// Mark ends the open snapshots, and makes one that only names this moment.
func (s *Store) Mark(cause Cause, message string) (id uint64, err error) {
	s.reserve.releaseIfFull()
	err = s.exclusively(func() error {
		if err := cmp.Or(s.noticeOutside(), s.endAll()); err != nil {
			return err
		}
		stored := cause.stored(KindMark)
		stored.Message = message
		if id, err = s.begin(stored); err != nil {
			return err
		}
		return s.end(id)
	})
	if err != nil {
		return 0, err
	}
	return id, s.Settle()
}

// An openSnapshot is that of a command, which may yet change more.
type openSnapshot struct {
	id          uint64
	start       int64 // a position that is not after its first record
	key         string
	provisional bool
	held        bool // open until it is ended, however long it pauses
	began, last time.Time
	paths       map[string]marked // that it has marked as changed beneath the mount
}

func (o *openSnapshot) expired(now time.Time) bool {
	return !o.held && (now.Sub(o.last) > pause || now.Sub(o.began) > maxAge)
}

// begin starts a new epoch too. Otherwise a block saved before now would not be
// saved again, and the new snapshot would not know what it held.
func (s *Store) begin(cause journal.Cause) (uint64, error) {
	r := journal.Record{Kind: journal.Begin, Snapshot: s.ledger.LastID() + 1, Time: time.Now().UnixNano(), Cause: cause}
	s.epoch++
	return r.Snapshot, s.append(&r)
}

func (s *Store) end(id uint64) error {
	if err := s.sealIf(func(c *capture) bool { return c.snapshot == id }); err != nil {
		return err
	}
	return s.append(&journal.Record{Kind: journal.End, Snapshot: id, Time: time.Now().UnixNano()})
}

// mustEnd is end for a rollback. If it fails, nothing else is written until it has
// succeeded: after a crash, an open rollback is reversed with all that followed it.
func (s *Store) mustEnd(id uint64) error {
	s.owe(func() error { return s.end(id) })
	return s.payDebts()
}

// snapshotOf returns the snapshot that a change by cause belongs to.
func (s *Store) snapshotOf(cause *Cause) (*openSnapshot, error) {
	now := time.Now()
	o := s.open[cause.Key]
	if o != nil && o.expired(now) {
		if err := s.endOpen(o); err != nil {
			return nil, err
		}
		o = nil
	}
	if o == nil {
		start := s.journal.End()
		id, err := s.begin(cause.stored(cause.kind))
		if err != nil {
			return nil, err
		}
		o = &openSnapshot{id: id, start: start, key: cause.Key, provisional: cause.Provisional, began: now}
		s.open[cause.Key] = o
	}
	o.last = now
	if o.provisional && !cause.Provisional {
		o.provisional = false
		return o, s.append(&journal.Record{Kind: journal.Relabel, Snapshot: o.id, Time: now.UnixNano(), Cause: cause.stored(KindCommand)})
	}
	return o, nil
}

func (s *Store) endOpen(o *openSnapshot) error {
	if err := s.end(o.id); err != nil {
		return err
	}
	delete(s.open, o.key)
	if len(s.open) == 0 {
		s.captures = map[*Inode]*capture{} // the next change begins an epoch anyway
		if len(s.unsealed) == 0 {
			s.unsealed = map[*Inode]*capture{} // a map keeps its largest size, and each end walks this one
		}
	}
	return nil
}

func (s *Store) endIf(due func(*openSnapshot) bool) error {
	if err := s.payDebts(); err != nil {
		return err
	}
	oldestFirst := func(a, b *openSnapshot) int { return cmp.Compare(a.id, b.id) }
	for _, o := range slices.SortedFunc(maps.Values(s.open), oldestFirst) {
		if due(o) {
			if err := s.endOpen(o); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) endAll() error { return s.endIf(func(*openSnapshot) bool { return true }) }

func (s *Store) endExpired() error {
	now := time.Now()
	return s.endIf(func(o *openSnapshot) bool { return o.expired(now) })
}
