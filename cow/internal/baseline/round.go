package baseline

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/beneath"
	"parallax/cow/internal/gitobjects"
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
	read     func(work func())       // runs the slow work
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

func (r *round) secureAll(files []*node) error {
	var total, done int64
	var objects []*node
	r.withTable(func(*table) {
		for _, n := range files {
			total += n.size
			if isGitObject(n.path()) {
				objects = append(objects, n)
			}
		}
	})
	var reader *gitobjects.Reader
	if total >= worthSharing {
		if err := r.inBatches(objects, func(c *comparison, n *node) { _ = !n.stale && c.share(n) }); err != nil {
			return err
		}
		reader = r.readerOfObjects()
		defer reader.Close()
	}
	if reader != nil && reader.Empty() {
		reader = nil
	}
	r.withTable(func(t *table) {
		unit := int64(leastLinked) // which keeps most neighbours together
		if total > r.room(t) {
			unit = 1
		}
		slices.SortStableFunc(files, func(a, b *node) int { return cmp.Compare(a.size/unit, b.size/unit) })
	})
	for len(files) > 0 {
		if !r.proceed() {
			return tree.ErrInterrupted
		}
		taken, bytes, large := r.secureBatch(files, reader)
		if err := r.inBatches(large, (*comparison).shareOrOmit); err != nil {
			return err
		}
		files, done = files[taken:], done+bytes
		if r.progress != nil {
			r.progress(min(done, total), total)
		}
	}
	return nil
}

// readerOfObjects offers those that the store has links to.
func (b *Baseline) readerOfObjects() *gitobjects.Reader {
	reader := gitobjects.NewReader(b.links.open)
	b.withTable(func(t *table) {
		for n := range t.root.all() {
			if n.holdsObjects() {
				reader.Offer(n.path(), n.contents.link)
			}
		}
	})
	return reader
}

func (n *node) holdsObjects() bool {
	return n.contents.shared() && n.whole() && n.size > 0 && strings.Contains(n.path(), "objects/")
}

// secureBatch takes some of the first files. It returns how many, their size, and those that may not be copied.
func (r *round) secureBatch(files []*node, objects *gitobjects.Reader) (taken int, bytes int64, large []*node) {
	r.copying.Lock()
	defer r.copying.Unlock()
	var jobs []*job
	r.withTable(func(t *table) {
		room, unread := r.room(t), int64(0)
		for ; taken < len(files) && len(jobs) < batchFiles && unread < batchBytes; taken++ {
			n := files[taken]
			bytes += n.size
			if t.pending[n] && !n.stale {
				j := newJob(n)
				j.mayCopy = n.size <= r.policy.Load().MaxFileSize && n.size <= room || n.size == 0
				if j.mayCopy {
					room -= n.size
				}
				jobs, unread = append(jobs, j), unread+n.size
			}
		}
	})
	if r.packer == nil {
		r.packer = r.rec.Blobs.NewPacker()
	}
	c := &copier{disk: newDisk(r.rec.Tree.RootFD()), store: r.rec.Blobs, packer: r.packer, objects: objects, links: r.links}
	defer c.disk.close()
	r.read(func() {
		for _, j := range jobs {
			c.run(j)
		}
	})
	r.withTable(func(t *table) {
		for _, j := range jobs {
			if r.commit(t, j); errors.Is(j.err, errNoCopy) || reserve.IsFull(j.err) {
				large = append(large, j.node)
			}
		}
	})
	if len(jobs) == 0 && taken == 0 { // the table has gone
		taken = len(files)
	}
	return taken, bytes, large
}

// room is how much more may be copied. The baseline leaves the disk at least as much as it takes.
func (b *Baseline) room(t *table) int64 {
	return min(b.policy.Load().MaxSize-t.stored, (b.rec.Reserve.Free()-spareRoom-t.stored)/2)
}

// commit takes the result of a job, unless its file has changed meanwhile.
func (b *Baseline) commit(t *table, j *job) {
	n := j.node
	if !t.pending[n] || n.stale || n.status != j.status {
		b.garbage += j.result.room()
		return
	}
	switch {
	case j.err == nil:
		b.garbage += max(n.contents.room()-j.result.sharedWith(n.contents), 0)
		t.setContents(n, j.result)
		n.racy = j.racy
		t.changed(n)
		t.review(n)
	case errors.Is(j.err, unix.EACCES):
		t.omit(n, Unreadable)
	case !errors.Is(j.err, errNoCopy):
		b.garbage += j.result.room()
		n.stale = true // the next look finds out what became of it
	}
	b.putOff(n, j)
	b.account(t)
}

// sharedWith is the room of the blobs that c has in common with other.
func (c *contents) sharedWith(other *contents) (bytes int64) {
	if other == nil {
		return 0
	}
	mine := map[int64]bool{}
	for _, span := range c.spans() {
		mine[span.Start] = true
	}
	for _, span := range other.spans() {
		if mine[span.Start] {
			bytes += span.Len()
		}
	}
	return bytes
}

// shareOrOmit is for a file that may not be copied.
func (c *comparison) shareOrOmit(n *node) {
	if n.stale {
		return
	}
	linkable := n.size >= leastLinked || isGitObject(n.path())
	if linkable && c.share(n) {
		return
	}
	if now, err := c.disk.lookAt(n.path()); err == nil && now.status == n.status {
		c.omit(n, NoRoom)
	}
}

// recheckObjects has the files read again whose git objects have left the workspace, or changed.
func (t *table) recheckObjects() {
	if !t.objects {
		return
	}
	t.objects = false
	present := map[uint64]bool{0: true}
	var dependents []*node
	for n := range t.root.all() {
		switch c := n.contents; {
		case c.shared() && len(c.outdated) == 0:
			present[c.link] = true
		case c != nil && c.object != nil:
			dependents = append(dependents, n)
		}
	}
	for _, n := range dependents {
		if o := n.contents.object; !present[o.File] || !present[o.Index] {
			n.contents.doubted = true
			t.review(n)
		}
	}
}
