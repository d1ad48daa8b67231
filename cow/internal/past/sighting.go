package past

import (
	"slices"
	"sort"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// Every change through the door is recorded before it is made. So the first look at a
// file after some moment, by a record or by the view, finds it as it was at that moment,
// unless someone went round the door. Then its ctime, which nobody can put back, is
// later than the moment.

// A sighting is how a record, or the present, found a file.
type sighting struct {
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
	arrived, settled int64
	since            int64 // what changed before this time does not matter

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
func (c *clock) changedAfter(s sighting, time int64) bool {
	copied := time < c.arrived && s.Ctime < c.settled
	if s.Ctime != 0 && !s.excused && !copied {
		return s.Ctime > time
	}
	return s.writtenAfter(time)
}

// writtenAfter goes by the mtime, unless that was set to the future.
func (s sighting) writtenAfter(time int64) bool {
	return s.Mtime > time && (s.Ctime == 0 || s.Mtime <= s.Ctime)
}

func sightingOf(st *unix.Stat_t) sighting {
	return sighting{pos: Now, Size: st.Size, Mtime: st.Mtim.Nano(), Ctime: st.Ctim.Nano(), Mode: uint16(st.Mode), Links: uint32(st.Nlink)} //nolint:unconvert // it is 32 bits on arm64
}

// addSighting keeps only the last of a file at one position, which is the one that is ever asked for.
func (n *Node) addSighting(s sighting) {
	if last := len(n.sightings) - 1; last >= 0 && n.sightings[last].pos == s.pos && !n.isDir() {
		n.sightings[last] = s
		return
	}
	n.sightings = append(n.sightings, s)
}

func (n *Node) sight(pos int64, stamp tree.Stamp) {
	n.addSighting(sighting{pos: pos, Size: stamp.Size, Mtime: stamp.Mtime, Ctime: stamp.Ctime, Mode: uint16(stamp.Mode), Links: uint32(stamp.Links)})
}

// sightAttrs takes an Attrs record. Only that of a regular file has a stamp.
func (n *Node) sightAttrs(pos int64, attrs *tree.Attrs, stamp tree.Stamp) {
	if stamp != (tree.Stamp{}) {
		n.sight(pos, stamp)
		return
	}
	latest := min(n.clock.deadline(pos), time.Now().UnixNano()) // that its ctime can have been
	n.addSighting(sighting{pos: pos, Size: attrs.Size, Mtime: attrs.Mtime.Nano(), Ctime: latest, Mode: uint16(attrs.Mode), excused: true})
}

// sightingAt returns the first at or after pos.
func (n *Node) sightingAt(pos int64) (_ sighting, ok bool) {
	later := sort.Search(len(n.sightings), func(i int) bool { return n.sightings[i].pos < pos })
	if later == 0 {
		return sighting{pos: Now}, false
	}
	return n.sightings[later-1], true
}

// overdue reports whether n had been changed unseen when it was first sighted after pos.
func (n *Node) overdue(pos int64) bool {
	s, ok := n.sightingAt(pos)
	if !ok {
		return n.madeUp
	}
	deadline := n.clock.deadline(pos)
	// A new file has no Seal, and its maker may write until its snapshot ends.
	if n.madeAt != 0 && n.capturesFrom(pos) == len(n.captures) && n.clock.deadline(n.madeAt) == deadline {
		if end, ended := n.clock.ends[n.madeBy]; ended && pos < end.pos {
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
func (n *Node) pooled(pos int64, seen sighting) bool {
	if len(n.heard) > 0 {
		return false
	}
	n.clock.surprised = true
	pooled := false
	for _, e := range n.places {
		if !e.inWorkspace() {
			continue
		}
		if !e.dir.undisturbed(pos) {
			return false
		}
		at := "/" + e.path()
		_, member, inGit := strings.Cut(at, "/.git/")
		installed := strings.Contains(at, "/node_modules/") || strings.Contains(at, "/site-packages/")
		pooled = pooled || inGit && isObject(member) || installed && seen.Links > 1
	}
	return pooled
}

// undisturbed reports whether no name in a directory has changed unseen since pos.
func (n *Node) undisturbed(pos int64) bool {
	for _, s := range slices.Backward(n.sightings) {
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
	if n.isFile() && journal.IsHeld(r.Path) {
		end, ended = n.clock.ends[r.Snapshot]
	}
	if !ended {
		return
	}
	if s, ok := n.sightingAt(r.Pos); ok && n.clock.changedAfter(s, end.time) {
		n.broken, n.edit().breaks = true, append(n.breaks, r.Pos)
	}
}

// unseenAt reports whether history has nothing of what n held at pos.
func (n *Node) unseenAt(pos int64) bool {
	if n.isDir() || pos == Now {
		return false
	}
	until := int64(Now)
	if later := n.capturesFrom(pos); later > 0 {
		until = n.captures[later-1].pos
	}
	return anyWithin(n.breaks, pos, until) || n.overdue(pos)
}

func anyWithin(positions []int64, from, to int64) bool {
	return slices.ContainsFunc(positions, func(pos int64) bool { return from <= pos && pos < to })
}
