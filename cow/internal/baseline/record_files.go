package baseline

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/beneath"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
)

// adopt notes n as it is now, and records nothing.
func (c *comparison) adopt(n *node, now *sight) {
	if twin := c.numbers[now.ino]; twin != nil && twin != n && n.dir == nil && twin.kind() == now.kind() && c.disk.isAt(twin.path(), now) {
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
		_, err := c.late.EndCapture(now.ino, n.path(), false)
		c.ok(err)
	}
	c.number(n, now.ino)
	extras := c.extrasOf(n, now)
	n.status, n.rare = now.status, nil
	if !extras.equal(rare{}) {
		n.rare = now.rare
	}
	n.stale, n.unknown, n.racy = false, false, n.racy || now.gone
	c.secureEmpty(n)
	c.changed(n)
	c.review(n)
}

// secureEmpty does not wait for a round, as "echo text > file" fills the file too soon for that. One
// that may not be read is left to the round, since its extended attributes are not known.
func (c *comparison) secureEmpty(n *node) {
	if !n.isRegular() || n.size > 0 || n.omitted != covered || n.contents != nil && n.contents.link != 0 {
		return
	}
	if user := os.Geteuid(); user == 0 || user == int(n.uid) && n.mode&unix.S_IRUSR != 0 {
		c.garbage += n.contents.room()
		c.setContents(n, &contents{})
	}
}

// endCapture learns how the changes through the mount have left n, if they were still going on.
func (c *comparison) endCapture(n *node, written bool) {
	if !n.stale || n.ino == 0 || c.err != nil {
		return
	}
	left, err := c.late.EndCapture(n.ino, n.path(), written)
	if c.ok(err) {
		c.sealed(n, left)
	}
}

// extrasOf reads those of n once for each sight, so that what is noted is what was compared. If n has
// left its name meanwhile, they count as unchanged until it is seen again.
func (c *comparison) extrasOf(n *node, now *sight) rare {
	if now.rare == nil {
		extras, ok := c.disk.rare(now)
		now.gone = !ok || !extras.equal(n.extras()) && !c.disk.isAt(now.name(), now)
		if now.gone {
			extras = n.extras()
		}
		now.rare = &extras
	}
	return *now.rare
}

func (c *comparison) attrsDiffer(n *node, now *sight) bool {
	return n.mode != now.mode || n.uid != now.uid || n.gid != now.gid || !c.extrasOf(n, now).equal(n.extras())
}

// update compares a node that is no directory with what is at its name, which is the same inode.
func (c *comparison) update(n *node, now *sight, relinked bool) {
	written, heard := c.heard[now.ino]
	if n.status == now.status && !n.stale && !n.racy && !heard {
		return
	}
	delete(c.heard, now.ino) // or each of its names would tell of the write
	c.endCapture(n, written)
	switch {
	case n.unknown && written && n.isRegular():
		c.uncaptured(n)
	case n.unknown:
	case n.isRegular():
		c.updateFile(n, now, written, relinked || heard)
	case n.stale:
	case n.mtime != now.mtime || c.attrsDiffer(n, now):
		c.saveAttrs(n, now)
	case n.ctime != now.ctime && !relinked: // it has no stamp to vouch with
		c.append(timesRecord(n))
	}
	if c.err == nil && c.has(n) {
		c.adopt(n, now)
	}
}

// updateFile is told whether events say that n was written to, and whether anything else explains a new ctime.
func (c *comparison) updateFile(n *node, now *sight, written, explained bool) {
	if n.stale && !written && n.stamp() == now.stamp() {
		return // only the mount has changed it
	}
	kept, sure := c.contentsKept(n, now, written)
	explained = explained || n.links != now.links
	switch {
	case !kept:
		c.edit(n, now)
		return
	case n.mode != now.mode || !n.stale && c.attrsDiffer(n, now):
		c.saveAttrs(n, now)
		explained = true
	case n.mtime != now.mtime:
		c.append(timesRecord(n), &journal.Record{Kind: journal.Seal, Path: n.path(), Stamp: now.stamp()})
	case n.ctime != now.ctime && (sure || explained):
		c.vouch(n, now)
	}
	switch {
	case sure || n.ctime == now.ctime || n.contents == nil || n.contents.shared():
	case explained:
		n.contents.doubted, n.racy = true, true
	default: // someone may have written to it and put the mtime back, as history will see by the ctime
		c.outdate(n, everything)
	}
}

// contentsKept reports whether n has the bytes that it had, and whether they have been compared.
func (c *comparison) contentsKept(n *node, now *sight, written bool) (kept, sure bool) {
	switch {
	case n.size != now.size:
		return false, true
	case n.contents.shared() && isGitObject(n.path()): // git sets the mtime of an object that it finds it has already
		return true, false
	case n.mtime != now.mtime:
		return false, true
	case n.whole() && n.contents.link == 0:
		return c.verify(n, now, written)
	}
	return !written, false
}

// verify is contentsKept for a file of which the store has all.
func (c *comparison) verify(n *node, now *sight, written bool) (kept, sure bool) {
	began := time.Now()
	file, err := c.disk.open(now.name())
	if err != nil {
		return !written, false
	}
	defer file.Close()
	if opened, err := c.disk.look(int(file.Fd()), ""); err != nil || opened.ino != now.ino {
		return !written, false
	}
	if n.racy && !recent(n.ctime, began) {
		n.racy = false
	}
	return n.contents.matches(file, c.rec.Blobs), true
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

// timesRecord is for a change to nothing but the times of n, which is worth no snapshot.
func timesRecord(n *node) *journal.Record {
	return &journal.Record{Kind: journal.Attrs, Flags: journal.Counted, Path: n.path(), Attrs: n.attrs(), Stamp: n.stamp()}
}

func sealRecord(n *node, m *mark, now *sight) *journal.Record {
	return &journal.Record{Kind: journal.Seal, Snapshot: m.snapshot, Path: n.path(), Stamp: now.stamp()}
}

// saveAttrs records a change that has left the contents alone.
func (c *comparison) saveAttrs(n *node, now *sight) {
	m := c.join(n)
	if n.isRegular() {
		c.append(c.attrsRecord(n, m), sealRecord(n, m, now))
	} else {
		c.append(c.attrsRecord(n, m))
	}
}

// edit records a change to the contents of n. Its pre-image is the whole file, whose blobs history then shares.
func (c *comparison) edit(n *node, now *sight) {
	lostIn := c.emptiedWithLoss(n, now)
	m := c.join(n)
	m.lost = m.lost || lostIn != 0 && m.latest == lostIn+1
	c.heat(n)
	if m.saved || m.born { // history needs no more, but a table that follows the journal must hear of it
		c.append(sealRecord(n, m, now))
	} else {
		c.saveContents(n, m, now)
	}
	if c.err == nil {
		c.outdate(n, everything)
		if n.omitted == Forgotten || n.omitted == NoRoom {
			n.omitted = covered
		}
	}
}

// emptiedWithLoss returns the snapshot in which n has just been emptied with no pre-image, or 0.
// The two calls of "echo text > file" fall into two snapshots if the shell has ended before the
// second is heard. What lay between them is no state to go back to.
func (c *comparison) emptiedWithLoss(n *node, now *sight) uint64 {
	m := c.marks[n]
	if m == nil || !m.lost || n.size > 0 || now.ctime-n.ctime > int64(time.Second) {
		return 0
	}
	return m.latest
}

func (c *comparison) saveContents(n *node, m *mark, now *sight) {
	pieces, whole := c.piecesOf(n)
	switch {
	case m.lost: // or a rollback would stop at some state in between, such as an empty file
		c.uncaptured(n)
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
		m.lost = true
		c.uncaptured(n)
	}
}

// uncaptured records that n was written to, with no pre-image.
func (c *comparison) uncaptured(n *node) {
	if c.err == nil {
		c.ok(c.late.Uncaptured(beneath.Change{Path: n.path(), Ino: n.ino}, 0))
	}
}
