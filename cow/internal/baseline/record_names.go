package baseline

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/beneath"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/watch"
)

// A mark is what the snapshot that last changed a node beneath the mount has recorded of it.
type mark struct {
	snapshot      uint64
	made, counted bool // for its summary
	// No snapshot has begun since this one did, so none needs the states in between.
	latest            uint64
	born, saved, seen bool // the node is new; its contents are saved; its attributes are
	lost              bool // its contents could not be
}

// join returns the mark of n for the snapshot of this comparison, which it may begin.
func (c *comparison) join(n *node) *mark {
	if c.late.Snapshot() == 0 && c.late.Begins() {
		c.secureHot()
	}
	id, err := c.late.Join()
	c.ok(err)
	m, latest := c.marks[n], c.rec.Index.LastID()
	if m == nil || m.snapshot != id {
		m = &mark{snapshot: id}
		c.marks[n] = m
	}
	if m.latest != latest {
		m.latest, m.born, m.saved, m.seen, m.lost = latest, false, false, false, false
	}
	return m
}

func (m *mark) flags() (flags journal.Flags) {
	if m.made {
		flags |= journal.Fresh
	}
	if m.counted {
		flags |= journal.Counted
	}
	return flags
}

func (c *comparison) append(records ...*journal.Record) bool {
	return c.err == nil && c.ok(c.late.Append(records...))
}

// saveDir comes before any record of a change to the names in dir.
func (c *comparison) saveDir(dir *node) {
	m := c.join(dir)
	if now, seen := c.dirs[dir]; seen && dir.stale {
		c.adoptDir(dir, now)
	}
	if !m.born && !m.seen && !dir.unknown {
		m.seen = c.append(&journal.Record{Kind: journal.Attrs, Snapshot: m.snapshot, Flags: m.flags() | journal.Counted, Path: dir.path(), Attrs: dir.attrs()})
	}
}

// adoptDir takes the attributes that changes through the mount have left, but not the mtime of a later one.
func (c *comparison) adoptDir(dir *node, now *sight) {
	mtime, known := dir.mtime, !dir.unknown
	c.adopt(dir, now)
	if known {
		dir.mtime = mtime
	}
}

// finishDirs takes those first that may begin a snapshot, which is then to have the mtimes of the others.
func (c *comparison) finishDirs() {
	for dir, now := range c.dirs {
		if c.has(dir) && (dir.status != now.status || dir.racy) && !dir.stale && c.attrsDiffer(dir, now) {
			m := c.join(dir)
			c.append(c.attrsRecord(dir, m))
			m.seen = true
		}
	}
	for dir, now := range c.dirs {
		c.finishDir(dir, now)
	}
}

// finishDir records what else has happened to a directory, and notes it as it is.
func (c *comparison) finishDir(dir *node, now *sight) {
	if !c.has(dir) || c.err != nil {
		return
	}
	same := dir.status == now.status && !dir.stale && (now.rare == nil || now.rare.equal(dir.extras()))
	if racy := recent(now.ctime, time.Now()) || !c.entered[dir] && (dir.racy || !same); racy != dir.racy {
		dir.racy = racy
		c.changed(dir)
	}
	if same {
		return
	}
	m := c.marks[dir]
	saved := m != nil && m.snapshot == c.late.Snapshot() && m.latest == c.rec.Index.LastID() && (m.seen || m.born)
	if !dir.stale && !saved && dir.mtime != now.mtime && dir.listed() { // names came and went
		c.append(timesRecord(dir))
	}
	if c.err == nil {
		c.adopt(dir, now)
	}
}

func (c *comparison) create(a arrival) {
	c.saveDir(a.dir)
	n, name := c.newNode(a.kind()), a.path()
	m := c.join(n)
	m.made, m.born = true, true
	r := &journal.Record{Kind: journal.Create, Snapshot: m.snapshot, Path: name, Mode: a.kind()}
	if n.dir != nil {
		n.omitted, n.dir.judged = c.opaque(name), true
	}
	if n.omitted == Regenerable {
		r.Flags = journal.Regenerable
	}
	if !c.append(r) {
		c.discard(n)
		return
	}
	c.attach(n, a.place)
	if n.dir != nil && n.omitted == covered {
		n.dir.children = map[string]*node{}
	}
	c.adopt(n, &a.sight)
	if n.dir != nil {
		c.dirs[n] = &a.sight
		c.enter(n)
	}
	if n.listed() && !c.entered[n] && c.disk.isAt(name, &a.sight) { // or what is in it would later pass for new
		c.omit(n, Unreadable)
	}
}

// beforeRelinking comes before the record of a change to the names of n. History lets that explain
// a new ctime, so it must know the last one, which may tell of a hidden write.
func (c *comparison) beforeRelinking(n *node) *mark {
	c.endCapture(n, false)
	m := c.join(n)
	if !m.born {
		c.noteStamp(n)
	}
	return m
}

func (c *comparison) noteStamp(n *node) {
	if n.isRegular() && !n.unknown {
		c.append(&journal.Record{Kind: journal.Seen, Path: n.path(), Stamp: n.stamp()})
	}
}

func (c *comparison) link(n *node, a arrival) {
	c.saveDir(a.dir)
	m := c.beforeRelinking(n)
	if c.append(&journal.Record{Kind: journal.Link, Snapshot: m.snapshot, Path: a.path(), Other: n.path(), Mode: n.kind()}) {
		c.attach(n, a.place)
		c.relinked = append(c.relinked, n)
	}
}

func (c *comparison) rename(from place, a arrival) {
	n := c.at(from)
	c.saveDir(from.dir)
	c.saveDir(a.dir)
	m := c.beforeRelinking(n)
	if !c.append(&journal.Record{Kind: journal.Rename, Snapshot: m.snapshot, Flags: m.flags(), Path: from.path(), Other: a.path(), Mode: n.kind(), Ino: n.ino}) {
		return
	}
	c.detach(from)
	c.attach(n, a.place)
	if n.dir == nil {
		c.relinked = append(c.relinked, n)
		return
	}
	n.dir.judged, c.dirs[n] = false, &a.sight
	c.review(n)
	c.enter(n)
}

// remove records that a name has gone, with all below it.
func (c *comparison) remove(p place) {
	n := c.at(p)
	if c.err != nil || n.omitted == OtherFilesystem || n.mode == 0 {
		c.dropUnlessFailed(p)
		return
	}
	c.saveDir(p.dir)
	c.endCapture(n, false)
	m := c.join(n)
	r := &journal.Record{Kind: journal.Remove, Snapshot: m.snapshot, Flags: m.flags(), Path: p.path(), Mode: n.kind()}
	switch {
	case n.dir != nil && !n.listed() && !m.born:
		c.removeUnlisted(n)
	case n.dir != nil:
		c.rescueDir(n)
		for _, child := range c.places(n) {
			c.remove(child)
		}
		c.saveDir(n)
		c.append(r)
	case len(n.places) > 1:
		c.beforeRelinking(n)
		r.Heir = c.otherPlace(n, p).path()
		c.append(r)
		c.relinked = append(c.relinked, n)
	case m.born:
		c.append(r)
	default:
		c.removeFile(n, r)
	}
	c.dropUnlessFailed(p)
}

// rescueDir learns the mode of a directory that was made through the mount, and deleted before it was looked at.
func (c *comparison) rescueDir(dir *node) {
	if !dir.unknown {
		return
	}
	if file := c.rescue(dir, dir.path()); file != nil {
		dir.mtime = unix.NsecToTimespec(cmp.Or(dir.btime, dir.mtime.Nano())) // its own is that of its emptying
		_ = file.Close()                                                     // it was only opened
	}
}

func (c *comparison) dropUnlessFailed(p place) {
	if c.err == nil {
		c.drop(p)
	}
}

func (t *table) otherPlace(n *node, besides place) place {
	if first := n.places[0]; first.dir != besides.dir || t.key(first.base) != t.key(besides.base) {
		return first
	}
	return n.places[1]
}

// removeUnlisted can say only that a directory has gone.
func (c *comparison) removeUnlisted(dir *node) {
	var flags journal.Flags
	if dir.omitted == Regenerable {
		flags = journal.Regenerable
	}
	c.ok(c.late.Uncaptured(beneath.Change{Event: watch.Event{Removed: true, IsDir: true}, Path: dir.path()}, flags))
}
