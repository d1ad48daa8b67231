package baseline

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/gitobjects"
	"parallax/cow/internal/reserve"
	"parallax/cow/internal/tree"
)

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
		if err := r.inBatches(objects, (*comparison).shareObject); err != nil {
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
	c := &copier{disk: newDisk(r.rec.Tree), store: r.rec.Blobs, packer: r.packer, objects: objects, links: r.links}
	defer c.disk.close()
	for _, j := range jobs {
		c.run(j)
	}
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

// shareObject leaves one that it cannot link to be copied.
func (c *comparison) shareObject(n *node) {
	if !n.stale {
		c.share(n)
	}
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
