package capture

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// A command that goes on is cut into snapshots at a pause, and by age.
const (
	pause  = 2 * time.Second
	maxAge = 5 * time.Minute

	// The commands that the kernel does not name are told apart by a pause, or by another between them.
	anonymousPause = time.Second
)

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

	kind index.Kind
}

// Stored is c as the journal has it.
func (c *Cause) Stored(kind index.Kind) journal.Cause {
	return journal.Cause{Kind: uint8(kind), Session: c.Session, Command: c.Command, Via: c.Via, Message: c.Intent, PID: c.PID}
}

// An openSnapshot is that of a command, which may yet change more.
type openSnapshot struct {
	id          uint64
	key         string
	provisional bool
	announced   bool // open until it is ended, however long it pauses
	began, last time.Time
	paths       map[string]outsidePath // that it has recorded as changed beneath the mount
	heard       map[string]bool        // the paths of its events, if it is anonymous
	seen        bool                   // a reader has listed it
	overtaken   bool                   // it is anonymous, and a later one has begun
}

func (o *openSnapshot) expired(now time.Time) bool {
	if o.overtaken || o.key == anonymous.Key && now.Sub(o.last) > anonymousPause {
		return true
	}
	return !o.announced && (now.Sub(o.last) > pause || now.Sub(o.began) > maxAge)
}

// snapshots has the open ones. The tree's lock guards it.
type snapshots struct {
	log      *Log
	captures *captures
	open     map[string]*openSnapshot // by Cause.Key
}

func (s *snapshots) byID(id uint64) *openSnapshot {
	for _, o := range s.open {
		if o.id == id {
			return o
		}
	}
	return nil
}

// begin starts a new epoch too. Otherwise a block saved before now would not be
// saved again, and the new snapshot would not know what it held.
func (s *snapshots) begin(cause journal.Cause) (uint64, error) {
	r := journal.Record{Kind: journal.Begin, Snapshot: s.log.Index.LastID() + 1, Time: time.Now().UnixNano(), Cause: cause}
	s.captures.epoch++
	if o := s.open[anonymous.Key]; o != nil {
		o.overtaken = true
	}
	return r.Snapshot, s.log.Append(&r)
}

func (s *snapshots) end(id uint64) error {
	if err := s.captures.sealIf(func(c *capture) bool { return c.snapshot == id }); err != nil {
		return err
	}
	return s.log.Append(&journal.Record{Kind: journal.End, Snapshot: id, Time: time.Now().UnixNano()})
}

// continues reports whether a change by cause would join a snapshot that is open.
func (s *snapshots) continues(cause *Cause) bool {
	o := s.open[cause.Key]
	return o != nil && !o.expired(time.Now())
}

// of returns the snapshot that a change by cause belongs to.
func (s *snapshots) of(cause *Cause) (*openSnapshot, error) {
	now := time.Now()
	o := s.open[cause.Key]
	if o != nil && o.expired(now) {
		if err := s.close(o); err != nil {
			return nil, err
		}
		o = nil
	}
	if o == nil {
		id, err := s.begin(cause.Stored(cause.kind))
		if err != nil {
			return nil, err
		}
		o = &openSnapshot{id: id, key: cause.Key, provisional: cause.Provisional, began: now}
		s.open[cause.Key] = o
	}
	o.last = now
	if o.provisional && !cause.Provisional {
		o.provisional = false
		return o, s.log.Append(&journal.Record{Kind: journal.Relabel, Snapshot: o.id, Time: now.UnixNano(), Cause: cause.Stored(index.KindCommand)})
	}
	return o, nil
}

func (s *snapshots) close(o *openSnapshot) error {
	if err := s.end(o.id); err != nil {
		return err
	}
	delete(s.open, o.key)
	if len(s.open) == 0 {
		s.captures.of = map[*tree.Inode]*capture{} // the next change begins an epoch anyway
		if len(s.captures.unsealed) == 0 {
			s.captures.unsealed = map[*tree.Inode]*capture{} // a map keeps its largest size, and each end walks this one
		}
	}
	return nil
}

func (s *snapshots) closeIf(due func(*openSnapshot) bool) error {
	if err := s.log.repair(); err != nil {
		return err
	}
	oldestFirst := func(a, b *openSnapshot) int { return cmp.Compare(a.id, b.id) }
	for _, o := range slices.SortedFunc(maps.Values(s.open), oldestFirst) {
		if due(o) {
			if err := s.close(o); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *snapshots) closeAll() error { return s.closeIf(func(*openSnapshot) bool { return true }) }

func (s *snapshots) closeExpired() error {
	now := time.Now()
	return s.closeIf(func(o *openSnapshot) bool { return o.expired(now) })
}
