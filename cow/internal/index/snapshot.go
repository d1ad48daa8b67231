package index

import (
	"time"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/wire"
)

// Kind says what a snapshot is for. The numbers are part of the format.
type Kind uint8

// The kinds of snapshot.
const (
	KindCommand  Kind = 0
	KindMark     Kind = 1
	KindRollback Kind = 2
	KindUndo     Kind = 3
	KindOutside  Kind = 4 // changes that did not pass the mount
	KindMerge    Kind = 5 // of a branch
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
	case KindMerge:
		return "merge"
	}
	return "command"
}

// Works reports whether k is what someone did, by whichever way.
func (k Kind) Works() bool { return k == KindCommand || k == KindOutside || k == KindMerge }

// Restores reports whether k is a rollback or an undo.
func (k Kind) Restores() bool { return k == KindRollback || k == KindUndo }

// Planned reports whether k is carried out whole or not at all.
func (k Kind) Planned() bool { return k.Restores() || k == KindMerge }

// A Snapshot is a numbered point in history, and the changes that followed it from one cause.
type Snapshot struct {
	ID                    uint64
	Kind                  Kind
	Time, Ended           time.Time
	Session, Command, Via string
	PID                   int
	Message               string // of a mark, or the branch of a merge
	Intent                string // of a command, if one was announced
	Target                uint64 // of a rollback or an undo; for a merge, the mark that its branch stands on
	Partial               bool   // a rollback of some paths, or an undo that leaves a rest
	Undoes                string // the session that an undo takes back
	Extent                Extent // if it is set, it says what was taken back, in place of the fields above
	Summary
	Records int

	Start  int64  // the position of its first record in the journal
	End    int64  // and of its last; 0 while it is open
	Digest string // the SHA-256 of its records but for voided ones, in hex, once it is closed

	// These are not stored. MarkUndone sets them.
	UndoneBy     uint64 // the standing undo or rollback that has taken it back
	PartlyUndone bool   // a rest of it is in force
}

// Changed reports whether s has changed any path.
func (s *Snapshot) Changed() bool { return s.Created+s.Modified+s.Deleted+s.Renamed > 0 }

func (s *Snapshot) setCause(c journal.Cause) {
	s.Kind, s.Session, s.Command, s.Via, s.PID = Kind(c.Kind), c.Session, c.Command, c.Via, c.PID
	s.Target, s.Partial, s.Undoes = c.Target, c.Partial, c.Undoes
	s.Message, s.Intent, s.Extent = "", "", Extent{}
	switch { // the journal has one field for the three
	case s.Kind == KindCommand:
		s.Intent = c.Message
	case s.Kind.Restores():
		s.Extent = extentOf(c.Message)
	default:
		s.Message = c.Message
	}
}

// Fields implements wire.Value.
func (s *Snapshot) Fields(c *wire.Codec) {
	wire.Uint(c, &s.ID)
	wire.Uint(c, &s.Kind)
	wire.Uint(c, &s.Target)
	for _, v := range []*time.Time{&s.Time, &s.Ended} {
		nanoseconds := v.UnixNano()
		wire.Int(c, &nanoseconds)
		*v = time.Unix(0, nanoseconds)
	}
	for _, v := range []*string{&s.Session, &s.Command, &s.Via, &s.Message, &s.Intent, &s.Undoes, &s.Digest} {
		wire.String(c, v)
	}
	wire.Int(c, &s.PID)
	wire.Int(c, &s.Records)
	wire.Int(c, &s.Start)
	wire.Int(c, &s.End)
	wire.Bool(c, &s.Partial)
	s.Extent.Fields(c)
	s.Summary.Fields(c)
}
