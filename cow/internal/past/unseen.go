package past

import (
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// excuse accounts for a new ctime, by the record at pos.
func (n *Node) excuse(pos int64) {
	n.stamp = n.stamp.Loose()
	if len(n.observations) > 0 {
		s := n.observations[len(n.observations)-1]
		s.pos, s.excused = pos, true
		n.addObservation(s)
	}
}

// confirm takes an earlier stamp, and reports whether the file had stayed as it says.
func (n *Node) confirm(earlier tree.Stamp) bool {
	if earlier == (tree.Stamp{}) || n.stamp == (tree.Stamp{}) || n.clock.sheltered {
		return true
	}
	if n.vouched && n.stamp.Ctime != 0 && n.stamp.Ctime < earlier.Ctime {
		n.stamp.Ctime = earlier.Ctime // the contents were the same all that time
	}
	same := earlier.Matches(n.stamp) && !n.replaced(earlier)
	n.stamp, n.broken = earlier, n.broken || !same
	return same
}

// replaced reports whether the file has become another inode since a stamp, which only
// a copy of the workspace explains.
func (n *Node) replaced(earlier tree.Stamp) bool {
	renumbered := n.stamp.Ctime == earlier.Ctime && n.stamp.Links == earlier.Links // as some filesystems do at each mount
	return n.stamp.Ino != 0 && earlier.Ino != 0 && n.stamp.Ino != earlier.Ino && !renumbered && earlier.Ctime > n.clock.arrived
}

// observe takes a Seal or a Seen.
func (n *Node) observe(r *journal.Record) {
	if !n.confirm(r.Stamp) {
		n.edit().breaks = append(n.edit().breaks, r.Pos)
	}
	n.observeStamp(r.Pos, r.Stamp)
}

// left takes the stamp that n had just before r put it into the store, if that is known.
func (n *Node) left(r *journal.Record) {
	if n.IsDir() {
		n.reborn = true
	}
	if n == nil || r.Stamp.Ino == 0 {
		return
	}
	n.observeStamp(r.Pos, r.Stamp)
	if n.stamp != (tree.Stamp{}) {
		n.stamp = r.Stamp
	}
}

// unseen has what the journal says of the changes that it lacks.
type unseen struct {
	clock    clock
	Doubtful []mention // changed just before a power cut
	// Regenerable has the regenerable folders that went, of which only the names were kept.
	Regenerable []string
	gaps        []gap
	resumed     dated // the earliest Opened so far, until the dated record before it
	opening     int64 // the position of the earliest Opened or Outside so far, or 0
}

func newUnseen() unseen {
	return unseen{resumed: dated{Now, Now}, clock: clock{ends: map[uint64]dated{}, copiedBy: Now}}
}

// A mention is a path in a record, and what was there then, if anything.
type mention struct {
	Path string
	Node *Node
}

// A gap is a time in which no process wrote to the journal.
type gap struct {
	pos, end int64 // of the dated record before it, and of the Opened after it
	from, to int64 // times
	orderly  bool  // it began with Closed
}

const (
	// ClockTick is how far the times of files may lag.
	ClockTick = 20 * time.Millisecond
	// LastBreath is how long after its last dated record a process that died may have gone on.
	LastBreath = 3 * time.Second
)

// Watched says that the journal is still being written, so that it ends in no gap.
func (v *View) Watched() { v.resumed = dated{} }

func (v *View) replayStamp(r *journal.Record) {
	if r.Time != 0 {
		v.replayTime(r)
	}
	switch r.Kind {
	case journal.Outside:
		v.replayOutside(r)
	case journal.Seal, journal.Seen, journal.Lend:
	default:
		return
	}
	n := v.Find(r.Path, oldest).oldest
	switch {
	case n == nil:
	case r.Kind == journal.Outside:
		n.edit().Outside = max(n.Outside, r.Pos)
		if r.Flags&journal.Vanished == 0 {
			n.edit().heard = append(n.edit().heard, r.Pos)
			v.loadNames(n)
		}
	case r.Kind == journal.Lend:
		n.excuse(r.Pos)
	case r.Kind == journal.Seen:
		if r.Flags&journal.Vouched != 0 {
			n.stamp, n.vouched = n.stamp.Loose(), true
		}
		n.observe(r)
	case r.Kind == journal.Seal:
		n.observe(r)
		n.stamp, n.sealed = tree.Stamp{}, true
	}
}

func (v *View) replayTime(r *journal.Record) {
	if v.resumed.time != 0 {
		g := gap{r.Pos, v.resumed.pos, r.Time, v.resumed.time, r.Kind == journal.Closed}
		if !g.orderly {
			g.from = min(g.from+int64(LastBreath), g.to)
		}
		v.gaps, v.resumed = append(v.gaps, g), dated{}
		v.clock.epochs = append(v.clock.epochs, dated{g.end, g.from})
	}
	switch now := (dated{r.Pos, r.Time}); r.Kind {
	case journal.Begin:
		v.clock.epochs = append(v.clock.epochs, now)
	case journal.End:
		v.clock.ends[r.Snapshot] = now
	case journal.Opened:
		v.resumed, v.opening = now, r.Pos
		if r.Time > v.clock.arrived {
			v.clock.copiedBy = r.Time
		}
	}
}

// unseenSince returns the first position after r at which e may have changed without a
// record. It is just after r if history knows of no such chance.
func (v *View) unseenSince(r *journal.Record, e *Entry) (pos int64, known bool) {
	pos = v.opening
	if pos == 0 && (len(v.gaps) > 0 || v.resumed.time != 0) {
		pos = Now - 1
	}
	if pos == 0 {
		return r.Pos + 1, false
	}
	if len(e.Events) > 0 {
		pos = min(pos, e.Events[len(e.Events)-1].Pos-1)
	}
	return max(pos, r.Pos+1), true
}

// vacated notes that r left e empty, so that what is there has come without a record.
func (v *View) vacated(r *journal.Record, e *Entry) {
	if e.oldest == nil || !e.InWorkspace() {
		return
	}
	v.clock.surprised = true
	if pos, possible := v.unseenSince(r, e); possible {
		e.happen(pos, 0, nil)
	}
}

// filled notes that r made e, so that it went without a record if it is not there.
func (v *View) filled(r *journal.Record, e *Entry) {
	if e.oldest != nil {
		return
	}
	v.clock.surprised = true
	if _, possible := v.unseenSince(r, e); possible && e.Dir != nil {
		v.insist(r, e, r.Mode)
	}
}

// ChangedUnseen reports whether s, which is taken for what the record at pos left,
// may have been written to since.
func (v *View) ChangedUnseen(s State, pos int64) bool {
	if i := s.Node.CapturesFrom(pos); i > 0 && s.Node.Captures[i-1].Pos == pos && s.Node.Captures[i-1].broken {
		return true
	}
	return s.unseen || s.Node.Outside > pos
}

// Unsealed returns the files whose last capture has no Seal.
func (v *View) Unsealed() (files []*tree.Inode) {
	for _, n := range v.Nodes {
		if n.Inode != nil && n.Kind == unix.S_IFREG && len(n.Captures) > 0 && !n.Captures[0].sealed {
			files = append(files, n.Inode)
		}
	}
	return files
}

// HasUnseenChanges reports whether history lacks any change to n since the oldest record.
func (v *View) HasUnseenChanges(n *Node) bool {
	return len(n.breaks)+len(n.heard) > 0 || n.unseenAt(max(v.Earliest, n.madeAt+1))
}
