package baseline

import (
	"slices"
	"time"

	"parallax/cow/internal/beneath"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
)

// adopt notes n as it is now, and records nothing.
func (c *comparison) adopt(n *node, now *sight) {
	if twin := c.numbers[now.ino]; twin != nil && twin != n && n.dir == nil && c.isAt(twin, now) {
		c.merge(n, twin)
		return
	}
	if n.unknown {
		c.outdate(n, everything)
	}
	if n.omitted == Unreadable && (n.mode != now.mode || n.uid != now.uid) {
		n.omitted = covered
	}
	if n.stale { // or its next change through the mount may leave no record
		_, err := c.late.EndCapture(now.ino, n.path())
		c.ok(err)
	}
	c.number(n, now.ino)
	n.status, n.rare = now.status, c.disk.rare(n.path(), now)
	n.stale, n.unknown = false, false
	c.changed(n)
	c.review(n)
}

// isAt reports whether the name of n leads to the file that has been seen.
func (c *comparison) isAt(n *node, seen *sight) bool {
	now, err := c.disk.lookAt(n.path())
	return err == nil && now.ino == seen.ino && n.kind() == seen.kind() && !now.foreign
}

// endCapture learns how the changes through the mount have left n, if they were still going on.
func (c *comparison) endCapture(n *node) {
	if !n.stale || n.ino == 0 || c.err != nil {
		return
	}
	left, err := c.late.EndCapture(n.ino, n.path())
	if c.ok(err) {
		c.sealed(n, left)
	}
}

func (c *comparison) attrsDiffer(n *node, now *sight) bool {
	there := node{rare: c.disk.rare(n.path(), now)}
	return n.mode != now.mode || n.uid != now.uid || n.gid != now.gid || !slices.Equal(n.extras().xattrs, there.extras().xattrs)
}

// update compares a node that is no directory with what is at its name, which is the same inode.
func (c *comparison) update(n *node, now *sight) {
	var written, heard bool
	if len(c.heard) > 0 {
		written, heard = c.heard[n.path()]
	}
	if n.status == now.status && !n.stale && !n.racy && !heard {
		return
	}
	c.endCapture(n)
	switch {
	case n.unknown && written && n.isRegular():
		c.uncaptured(n)
	case n.unknown:
	case n.isRegular():
		c.updateFile(n, now, written)
	case !n.stale && (n.mtime != now.mtime || c.attrsDiffer(n, now)):
		c.saveAttrs(n, now)
	}
	if c.err == nil && c.has(n) {
		c.adopt(n, now)
	}
}

func (c *comparison) updateFile(n *node, now *sight, written bool) {
	quiet := n.size == now.size && n.mtime == now.mtime
	if quiet && n.stale && !written && n.mode == now.mode {
		return // only the mount has changed it
	}
	verified := false
	if quiet && n.whole() && n.contents.link == 0 {
		verified = c.verify(n)
		quiet = verified
	} else if quiet && (n.stale || n.ctime != now.ctime) && c.written[n.path()] { // and the mtime put back
		quiet = false
	}
	// git sets the mtime of an object that it finds it has already.
	freshened := n.size == now.size && n.contents.shared() && isGitObject(n.path())
	switch {
	case !quiet && !freshened:
		c.edit(n, now)
	case n.mode != now.mode || !n.stale && c.attrsDiffer(n, now):
		c.saveAttrs(n, now)
	case n.mtime != now.mtime:
		c.append(
			&journal.Record{Kind: journal.Attrs, Flags: journal.Counted, Path: n.path(), Attrs: n.attrs(), Stamp: n.stamp()},
			&journal.Record{Kind: journal.Seal, Path: n.path(), Stamp: now.stamp()})
	case n.ctime != now.ctime && (verified || n.links != now.links):
		c.vouch(n, now)
	}
}

// verify reports whether n still has the contents that the store has of it.
func (c *comparison) verify(n *node) bool {
	began := time.Now()
	file, err := c.disk.open(n.path())
	if err != nil {
		return true // its size and its mtime have the word
	}
	defer file.Close()
	if n.racy && !recent(n.ctime, began) {
		n.racy = false
	}
	return n.contents.matches(file, c.rec.Blobs)
}

// recent reports whether a write at the given time could have left a ctime as it was.
func recent(ctime int64, at time.Time) bool { return at.UnixNano()-ctime < int64(past.ClockTick) }

// vouch tells history that only the ctime of n has moved, which it would take for a hidden write.
func (c *comparison) vouch(n *node, now *sight) {
	if c.rec.Index.LastID() > 0 {
		c.append(
			&journal.Record{Kind: journal.Seen, Flags: journal.Vouched, Path: n.path(), Stamp: n.stamp()},
			&journal.Record{Kind: journal.Seen, Path: n.path(), Stamp: now.stamp()})
	}
}

func (c *comparison) attrsRecord(n *node, m *mark) *journal.Record {
	r := &journal.Record{Kind: journal.Attrs, Snapshot: m.snapshot, Flags: m.flags(), Path: n.path(), Attrs: n.attrs(), Stamp: n.stamp()}
	m.counted = true
	return r
}

func sealRecord(n *node, m *mark, now *sight) *journal.Record {
	return &journal.Record{Kind: journal.Seal, Snapshot: m.snapshot, Path: n.path(), Stamp: now.stamp()}
}

// saveAttrs records a change that has left the contents alone.
func (c *comparison) saveAttrs(n *node, now *sight) {
	switch m := c.join(n); {
	case m.born:
	case n.isRegular():
		c.append(c.attrsRecord(n, m), sealRecord(n, m, now))
	default:
		c.append(c.attrsRecord(n, m))
	}
}

// edit records a change to the contents of n. Its pre-image is the whole file, whose blobs history then shares.
func (c *comparison) edit(n *node, now *sight) {
	m := c.join(n)
	c.heat(n)
	if m.saved {
		c.append(sealRecord(n, m, now))
	} else if !m.born {
		c.saveContents(n, m, now)
	}
	if c.err == nil {
		c.outdate(n, everything)
		if n.omitted == Forgotten || n.omitted == NoRoom {
			n.omitted = covered
		}
	}
}

func (c *comparison) saveContents(n *node, m *mark, now *sight) {
	pieces, whole := c.piecesOf(n)
	switch {
	case whole:
		records := append([]*journal.Record{c.attrsRecord(n, m)}, blockRecords(n.path(), m.snapshot, pieces)...)
		m.saved = c.append(append(records, sealRecord(n, m, now))...)
		c.retire(pieces)
	case len(n.places) == 1 && (len(pieces) > 0 || n.whole() && n.contents.clone):
		// History would take the missing bytes from the file as it is now, unless that is another.
		p := n.places[0]
		c.remove(p)
		c.create(arrival{p, *now})
	default:
		c.uncaptured(n)
	}
}

// uncaptured records that n was written to, with no pre-image.
func (c *comparison) uncaptured(n *node) {
	if c.err == nil {
		c.ok(c.late.Uncaptured(beneath.Change{Path: n.path(), Ino: n.ino}, 0))
	}
}
