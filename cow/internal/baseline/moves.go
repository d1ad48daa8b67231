package baseline

import (
	"golang.org/x/sys/unix"
)

// A file that has left one name and come to another is recorded as a move, which needs no pre-image.

// An arrival is a file at a name where the table has none, or another.
type arrival struct {
	place
	sight
}

// A departure is a name that no longer leads to its node.
type departure struct {
	place
	node *node
}

// depart notes that a name no longer leads to what the table has there, if it has anything.
func (c *comparison) depart(p place) {
	n := c.at(p)
	if n == nil {
		return
	}
	c.gone = append(c.gone, departure{p, n})
	c.departed[n.ino] = p
	for below := range n.all() {
		if below.dir == nil {
			continue
		}
		for key, child := range below.dir.children {
			c.departed[child.ino] = c.placeOf(below, key)
		}
	}
}

// recordArrivals takes the free names first, as each may move what is in the way of another.
func (c *comparison) recordArrivals() {
	for forced := false; len(c.arrivals) > 0 && c.err == nil; {
		waiting, progress := c.arrivals, false
		c.arrivals = nil
		for _, a := range waiting {
			if !forced && c.at(a.place) != nil {
				c.arrivals = append(c.arrivals, a)
				continue
			}
			c.arrive(a)
			progress = true
		}
		forced = !progress
	}
}

func (c *comparison) arrive(a arrival) {
	if !c.has(a.dir) || !a.dir.listed() || c.filled[a.place] { // several events may lead to one name
		return
	}
	c.filled[a.place] = true
	if c.at(a.place) != nil {
		c.remove(a.place)
	}
	if from, moved := c.origin(a); moved {
		c.rename(from, a)
	} else if n := c.otherName(a); n != nil {
		c.link(n, a)
	} else {
		c.create(a)
	}
}

// origin returns the place from which a file has moved, if it has.
func (c *comparison) origin(a arrival) (place, bool) {
	from, found := c.departed[a.ino]
	if !found || !c.has(from.dir) || !from.dir.listed() {
		return place{}, false
	}
	n := c.at(from)
	if n == nil {
		return place{}, false
	}
	c.endCapture(n, false)
	if !identical(n, &a.sight) || a.dir.within(n) {
		return place{}, false
	}
	return from, !c.disk.isAt(from.path(), &a.sight) // that name may only have moved along with its directory
}

// identical tells a file under a new name from a new file that has come by its inode number.
func identical(n *node, now *sight) bool {
	if n.ino != now.ino || n.kind() != now.kind() {
		return false
	}
	if n.btime != 0 || n.contents.shared() {
		return n.btime == now.btime || n.btime == 0
	}
	return n.dir != nil || n.size == now.size && n.mtime == now.mtime
}

// otherName returns the node that an arrival is a new link to, or nil.
func (c *comparison) otherName(a arrival) *node {
	if a.links < 2 || a.kind() == unix.S_IFDIR {
		return nil
	}
	n := c.numbers[a.ino]
	if n == nil || !c.has(n) || !identical(n, &a.sight) {
		return nil
	}
	return n
}

// revisit compares a file whose names have changed, which explains a new ctime.
func (c *comparison) revisit(n *node) {
	if !c.has(n) {
		return
	}
	if now, err := c.disk.lookAt(n.path()); err == nil && sameFile(n, &now) {
		c.update(n, &now, true)
	}
	c.noteStamp(n) // or the record would explain a later one too
	if len(n.places) > 1 {
		c.rec.Tree.LearnNames(n.paths())
	}
}
