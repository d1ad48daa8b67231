package past

import (
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// Every change through the mount is recorded before it is made. So the first look at a
// file after some moment, by a record or by the view, finds it as it was at that moment,
// unless someone went round the mount. Then its ctime, which nobody can put back, is
// later than the moment.

// An Observation is how a record, or the present, found a file.
type Observation struct {
	pos                int64
	Size, Mtime, Ctime int64
	Mode               uint16
	excused            bool // a change of names, or a loan, may be what moved its ctime
	Links              uint32
}

// A dated is a position in the journal, and its time.
type dated struct{ pos, time int64 }

// A clock says by when our own changes to files had ended.
type clock struct {
	epochs []dated // their ends, newest first
	ends   map[uint64]dated
	// A copy of a workspace has new ctimes. It was made at about the time arrived,
	// and was finished when the journal was next opened.
	arrived, copiedBy int64
	since             int64 // what changed before this time does not matter

	// sheltered is set for a branch. Nobody goes round its mount, and filling a file moves its ctime.
	sheltered bool

	surprised bool // see View.Surprised
}

// Surprised reports whether the view has met a name, or a ctime, that the records do not explain.
// What it makes of one depends on the records of other paths too.
func (v *View) Surprised() bool { return v.clock.surprised }

// Arrived says when the store came to this place. If it was copied, so were the files.
func (v *View) Arrived(time int64) { v.clock.arrived = time }

// Since says that the oldest moment is a time within the gap that the view has come back to.
func (v *View) Since(time int64) { v.clock.since = time }

// deadline is the time by which the epoch of pos was over.
func (c *clock) deadline(pos int64) int64 {
	later := sort.Search(len(c.epochs), func(i int) bool { return c.epochs[i].pos < pos })
	if later == 0 {
		return Now
	}
	return max(c.epochs[later-1].time, c.since)
}

func (c *clock) endsEpoch(pos int64) bool {
	return slices.ContainsFunc(c.epochs, func(d dated) bool { return d.pos == pos })
}

// changedAfter reports whether s shows a change after a time.
func (c *clock) changedAfter(s Observation, time int64) bool {
	if c.sheltered {
		return false
	}
	copied := time < c.arrived && s.Ctime < c.copiedBy
	if s.Ctime != 0 && !s.excused && !copied {
		return s.Ctime > time
	}
	return s.writtenAfter(time)
}

// writtenAfter goes by the mtime, unless that was set to the future.
func (s Observation) writtenAfter(time int64) bool {
	return s.Mtime > time && (s.Ctime == 0 || s.Mtime <= s.Ctime)
}

func observationOf(st *unix.Stat_t) Observation {
	return Observation{pos: Now, Size: st.Size, Mtime: st.Mtim.Nano(), Ctime: st.Ctim.Nano(), Mode: uint16(st.Mode)}
}

// addObservation keeps only the last of a file at one position, which is the one that is ever asked for.
func (n *Node) addObservation(s Observation) {
	if last := len(n.observations) - 1; last >= 0 && n.observations[last].pos == s.pos && !n.IsDir() {
		n.observations[last] = s
		return
	}
	if len(n.observations) == 2 { // an edited file has three, and append would make room for four
		n.observations = append(make([]Observation, 0, 3), n.observations...)
	}
	n.observations = append(n.observations, s)
}

func (n *Node) observeStamp(pos int64, stamp tree.Stamp) {
	n.addObservation(Observation{pos: pos, Size: stamp.Size, Mtime: stamp.Mtime, Ctime: stamp.Ctime, Mode: uint16(stamp.Mode), Links: uint32(stamp.Links)})
}

// observeAttrs takes an Attrs record. Only that of a regular file has a stamp.
func (n *Node) observeAttrs(pos int64, attrs *tree.Attrs, stamp tree.Stamp) {
	if stamp != (tree.Stamp{}) {
		n.observeStamp(pos, stamp)
		return
	}
	latest := min(n.clock.deadline(pos), time.Now().UnixNano()) // that its ctime can have been
	n.addObservation(Observation{pos: pos, Size: attrs.Size, Mtime: attrs.Mtime.Nano(), Ctime: latest, Mode: uint16(attrs.Mode), excused: true})
}

// observationAt returns the first at or after pos.
func (n *Node) observationAt(pos int64) (_ Observation, ok bool) {
	later := sort.Search(len(n.observations), func(i int) bool { return n.observations[i].pos < pos })
	if later == 0 {
		return Observation{pos: Now}, false
	}
	return n.observations[later-1], true
}

// overdue reports whether n had been changed unseen when it was first observed after pos.
func (n *Node) overdue(pos int64) bool {
	s, ok := n.observationAt(pos)
	if !ok {
		return n.MadeUp
	}
	deadline := n.clock.deadline(pos)
	// A new file has no Seal, and its maker may write until its snapshot ends.
	if n.madeAt != 0 && n.CapturesFrom(pos) == len(n.Captures) && n.clock.deadline(n.madeAt) == deadline {
		if end, ended := n.clock.ends[n.MadeBy]; ended && pos < end.pos {
			deadline = min(deadline, end.time)
		}
		if anyWithin(n.heard, pos, s.pos) && !n.clock.endsEpoch(pos) {
			return true
		}
	}
	return n.clock.changedAfter(s, deadline) && (s.writtenAfter(deadline) || !n.pooled(pos, s))
}

// pooled reports a git object, or a file of an installed package that has further names. A
// clone, or an install in another project, links it and so moves its ctime. Then its mtime
// has the word, unless its name may have been given to another file.
func (n *Node) pooled(pos int64, seen Observation) bool {
	if len(n.heard) > 0 {
		return false
	}
	n.clock.surprised = true
	pooled := false
	for _, e := range n.Places {
		if !e.InWorkspace() {
			continue
		}
		if !e.Dir.undisturbed(pos) {
			return false
		}
		at := "/" + e.path()
		_, member, inGit := strings.Cut(at, "/.git/")
		installed := strings.Contains(at, "/node_modules/") || strings.Contains(at, "/site-packages/")
		pooled = pooled || inGit && IsGitObject(member) || installed && seen.Links > 1
	}
	return pooled
}

// undisturbed reports whether no name in a directory has changed unseen since pos.
func (n *Node) undisturbed(pos int64) bool {
	for _, s := range slices.Backward(n.observations) {
		if s.pos < pos {
			continue
		}
		if n.clock.changedAfter(s, n.clock.deadline(pos)) {
			return false
		}
		pos = s.pos
	}
	return true
}

// broughtBack takes the record of a rename of n. One out of the store has no stamps, but its
// rollback has the file to itself until it ends.
func (n *Node) broughtBack(r *journal.Record) {
	end, ended := dated{}, false
	if n.IsFile() && journal.IsHeld(r.Path) {
		end, ended = n.clock.ends[r.Snapshot]
	}
	if !ended {
		return
	}
	if s, ok := n.observationAt(r.Pos); ok && n.clock.changedAfter(s, end.time) {
		n.broken = true
		n.edit().breaks = append(n.edit().breaks, r.Pos)
	}
}

// unseenAt reports whether history has nothing of what n held at pos.
func (n *Node) unseenAt(pos int64) bool {
	if n.IsDir() || pos == Now {
		return false
	}
	until := int64(Now)
	if later := n.CapturesFrom(pos); later > 0 {
		until = n.Captures[later-1].Pos
	}
	return anyWithin(n.breaks, pos, until) || n.overdue(pos)
}

func anyWithin(positions []int64, from, to int64) bool {
	return slices.ContainsFunc(positions, func(pos int64) bool { return from <= pos && pos < to })
}

var objectPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(modules/.+/)?objects/(([0-9a-f]{2}|pack)(/[^/]+)?|tmp_.*)$`)
})

// IsGitObject reports a loose object, a pack or a folder of them, also in a submodule.
func IsGitObject(member string) bool { return objectPattern().MatchString(member) }
