package baseline

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/beneath"
	"parallax/cow/internal/reserve"
	"parallax/cow/internal/tree"
)

const (
	batchFiles = 128     // in one turn with a lock
	batchBytes = 4 << 20 // likewise, unless one file has more

	worthSharing = 1 << 20  // with less to secure, git's objects are copied like any file, which holds against more
	leastLinked  = 1 << 20  // a smaller file of the user's never gets a second link
	maxObject    = 64 << 20 // that is read out of git, in memory
	spareRoom    = 4 * reserve.Size
)

// A round secures what is pending. It works in batches, and between them holds no lock.
//
// A folder that is regenerable needs no look at its files, and a file that git has needs no
// copy. So: directories, attributes, git's objects, and then the other files, the smallest first.
type round struct {
	*Baseline
	urgent   bool                    // someone waits for it, so no file is put off
	proceed  func() bool             // is asked before each batch
	progress func(done, total int64) // in bytes
}

func (r *round) run() error {
	if err := r.follow(); err != nil {
		return err
	}
	tried := map[*node]bool{}
	for {
		dirs := r.due(func(n *node) bool { return n.dir != nil && !tried[n] })
		if len(dirs) == 0 {
			break
		}
		for _, dir := range dirs {
			tried[dir] = true
		}
		if err := r.listAll(dirs); err != nil {
			return err
		}
	}
	stale := r.due(func(n *node) bool { return n.dir == nil && n.stale })
	if err := r.inBatches(stale, (*comparison).refresh); err != nil {
		return err
	}
	return r.secureAll(r.due(func(n *node) bool { return n.isRegular() && !n.stale }))
}

// due lists some of the pending nodes, with neighbours together.
func (r *round) due(wanted func(*node) bool) (nodes []*node) {
	r.withTable(func(t *table) {
		now := time.Now()
		for n := range t.pending {
			if wanted(n) && (r.urgent || !now.Before(r.hot[n].until)) {
				nodes = append(nodes, n)
			}
		}
		slices.SortFunc(nodes, func(a, b *node) int { return cmp.Compare(a.parentID(), b.parentID()) })
	})
	return nodes
}

func (n *node) parentID() uint64 {
	if len(n.places) == 0 {
		return 0
	}
	return n.places[0].dir.dir.id
}

// inBatches runs a step for each node that is still pending, with history up to date and no change running.
func (r *round) inBatches(nodes []*node, step func(*comparison, *node)) error {
	for batch := range slices.Chunk(nodes, batchFiles) {
		if !r.proceed() {
			return tree.ErrInterrupted
		}
		err := r.paused(func(t *table) error {
			return r.compare(r.rec.Beneath(beneath.Author{}), func(c *comparison) {
				for _, n := range batch {
					if t.pending[n] && t.has(n) {
						step(c, n)
					}
				}
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// refresh looks at a node that has changed through the mount.
func (c *comparison) refresh(n *node) {
	if n.stale {
		c.visitPath(n.path(), false)
	}
}

func (r *round) listAll(dirs []*node) error {
	paths := map[*node]string{}
	r.withTable(func(t *table) {
		for _, dir := range dirs {
			if !dir.dir.judged && t.has(dir) {
				paths[dir] = dir.path()
			}
		}
	})
	r.judgeAll(paths)
	return r.inBatches(dirs, func(c *comparison, dir *node) {
		c.refresh(dir)
		if dir.dir.judged && !dir.listed() && dir.omitted == covered && c.stands(dir) {
			c.list(dir)
		}
	})
}

// list adds the names in a directory that the table has never had, and records nothing.
func (c *comparison) list(dir *node) {
	name := dir.path()
	c.watch(name)
	entries, err := c.disk.list(name)
	if errors.Is(err, unix.EACCES) {
		c.omit(dir, Unreadable)
	}
	if err != nil {
		return
	}
	dir.dir.children, c.entered[dir] = map[string]*node{}, true
	for _, entry := range entries {
		if dir != c.root || !c.rec.Tree.Hidden(tree.Name{Dir: c.rec.Tree.Root, Base: entry.Name()}) {
			c.attach(c.newNode(kindOf(entry.Type())), place{dir, entry.Name()})
		}
	}
	c.changed(dir)
	c.unsaved[dir] = true
	c.review(dir)
}

// kindOf leaves the rare types to the first look.
func kindOf(mode fs.FileMode) uint32 {
	return map[fs.FileMode]uint32{0: unix.S_IFREG, fs.ModeDir: unix.S_IFDIR, fs.ModeSymlink: unix.S_IFLNK}[mode]
}
