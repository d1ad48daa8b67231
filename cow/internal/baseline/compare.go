package baseline

import (
	"errors"
	"path"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/beneath"
	"parallax/cow/internal/capture"
	"parallax/cow/internal/evidence"
	"parallax/cow/internal/gitobjects"
	"parallax/cow/internal/tree"
)

// A comparison finds where the disk differs from the table, and records a series of changes that
// leads from the one to the other. It sees states and not system calls, so the series need not be
// the one that happened. Each step changes the journal and the table together.
//
// A file that has left one name may turn up at another. So: edits, then new names, then removals.
//
// Its user holds the write lock and the table's.
type comparison struct {
	*Baseline
	*table
	late    *capture.Late
	disk    *disk
	objects *gitobjects.Reader
	judge   *evidence.Judge // once it is needed

	heard    map[uint64]bool  // the inode numbers that events were about, and whether one was of a write
	arrivals []arrival        // that have no record yet
	filled   map[place]bool   // by those that have
	gone     []departure      // that have no record yet
	departed map[uint64]place // those places and all below them, by inode number
	dirs     map[*node]*sight // that were looked at, as they are to be noted in the end
	entered  map[*node]bool   // of those, the ones that were then listed
	relinked []*node          // files that have gained or lost one of several names
	err      error            // the first failure to record, after which nothing more is done
}

func (b *Baseline) compare(late *capture.Late, work func(*comparison)) error {
	c := &comparison{
		Baseline: b, table: b.table, late: late, disk: newDisk(b.rec.Tree), objects: gitobjects.NewReader(b.links.open),
		heard: map[uint64]bool{}, filled: map[place]bool{}, departed: map[uint64]place{}, dirs: map[*node]*sight{}, entered: map[*node]bool{},
	}
	defer c.disk.close()
	defer c.objects.Close()
	work(c)
	c.recordArrivals()
	for _, d := range c.gone {
		if c.has(d.dir) && d.dir.listed() && c.at(d.place) == d.node {
			c.remove(d.place)
		}
	}
	for _, n := range c.relinked {
		c.revisit(n)
	}
	c.finishDirs()
	c.pos = b.rec.Journal.End()
	return c.err
}

func (c *comparison) ok(err error) bool {
	if c.err == nil {
		c.err = err
	}
	return c.err == nil
}

// events compares the paths of some events.
func (c *comparison) events(changes []beneath.Change) {
	var paths []string
	arrived := map[string]bool{} // at each of those paths, so that all below it may be new
	for _, change := range changes {
		if _, known := arrived[change.Path]; !known {
			paths = append(paths, change.Path)
		}
		arrived[change.Path] = arrived[change.Path] || change.Created
		c.heard[change.Ino] = c.heard[change.Ino] || change.Written
		if change.Notable() && c.unlisted(change.Path) {
			c.ok(c.late.Uncaptured(change, 0))
		}
	}
	for _, name := range paths {
		c.visitPath(name, arrived[name])
	}
}

// unlisted reports whether a path lies in a directory whose names the table does not have.
func (t *table) unlisted(name string) bool {
	for name != "." {
		name = path.Dir(name)
		if n := t.find(name); n != nil {
			return n.dir != nil && !n.listed()
		}
	}
	return false
}

// visitPath compares a path, or the first directory on its way that the table does not have.
func (c *comparison) visitPath(name string, deep bool) {
	for ; name != "."; name = path.Dir(name) {
		if p, known := c.locate(name); known && c.stands(p.dir) {
			c.visitIn(p.dir.path(), p, deep)
			return
		}
	}
	c.stands(c.root)
}

// stands reports whether a directory is where the table has it.
func (c *comparison) stands(dir *node) bool {
	if _, seen := c.dirs[dir]; seen {
		return true
	}
	now, err := c.disk.lookAt(dir.path())
	if err != nil || now.foreign || !sameFile(dir, &now) {
		return false
	}
	c.dirs[dir] = &now
	return true
}

// sameFile goes by the inode number. Should that have been used again, an edit leads to the same state.
func sameFile(n *node, now *sight) bool {
	return n.mode == 0 || n.kind() == now.kind() && (n.ino == 0 || n.ino == now.ino)
}

// enter compares all that is in a directory.
func (c *comparison) enter(dir *node) { c.enterTo(dir, true) }

// enterTo compares the names in a directory, and if it is to go deep, all below them.
func (c *comparison) enterTo(dir *node, deep bool) {
	if !dir.listed() || c.err != nil {
		return
	}
	name := dir.path()
	c.watch(name)
	entries, err := c.disk.list(name)
	if err != nil {
		return // nothing can be said of it
	}
	c.entered[dir] = true
	found := 0
	var below []place
	for _, entry := range entries {
		p := place{dir, entry.Name()}
		if c.at(p) != nil {
			found++
		}
		if entry.IsDir() {
			below = append(below, p)
		} else {
			c.visitIn(name, p, deep)
		}
	}
	if found < len(dir.dir.children) {
		c.findGone(name, dir)
	}
	for _, p := range below { // last, so that the descriptor of dir serves all of its files
		c.visitIn(name, p, deep)
	}
}

func (c *comparison) findGone(name string, dir *node) {
	for _, p := range c.places(dir) {
		if _, err := c.disk.lookAt(path.Join(name, p.base)); errors.Is(err, unix.ENOENT) {
			c.depart(p)
		}
	}
}

// visitIn compares one name in the directory at a path, and if it is to go deep, all below it.
func (c *comparison) visitIn(dir string, p place, deep bool) {
	if c.err != nil || p.dir == c.root && c.rec.Tree.Hidden(tree.Name{Dir: c.rec.Tree.Root, Base: p.base}) {
		return
	}
	fd, err := c.disk.dir(dir)
	if err != nil {
		return
	}
	now, err := c.disk.look(fd, p.base)
	now.in, now.as = dir, p.base
	switch n := c.at(p); {
	case errors.Is(err, unix.ENOENT):
		c.depart(p)
	case err != nil:
		c.unreachable(n)
	case now.foreign || n != nil && (n.omitted == OtherFilesystem || n.mode == 0):
		c.adoptMount(p, &now)
	case n == nil || !sameFile(n, &now) || c.retargeted(n, &now):
		c.depart(p)
		c.arrivals = append(c.arrivals, arrival{p, now})
	case n.dir == nil:
		c.update(n, &now, false)
	default:
		c.dirs[n] = &now
		if deep {
			c.enter(n)
		}
	}
}

// unreachable is for a node in a directory that may not be searched.
func (c *comparison) unreachable(n *node) {
	if n != nil && n.unknown {
		n.stale = false
		c.omit(n, Unreadable)
	}
}

// retargeted reports another symlink or device, which has come by the same inode number.
func (c *comparison) retargeted(n *node, now *sight) bool {
	if n.dir != nil || n.isRegular() || n.unknown || n.ctime == now.ctime {
		return false
	}
	return c.extrasOf(n, now).target != n.extras().target || now.device != n.extras().device
}

// adoptMount is for a name at which a filesystem has been mounted or unmounted, which changes no file.
func (c *comparison) adoptMount(p place, now *sight) {
	if old := c.at(p); old != nil && old.omitted == OtherFilesystem && now.foreign && !old.stale {
		return
	}
	c.drop(p)
	n := c.newNode(now.kind())
	c.attach(n, p)
	if now.foreign {
		n.stale = false
		c.omit(n, OtherFilesystem)
	} else {
		c.adopt(n, now)
	}
}
