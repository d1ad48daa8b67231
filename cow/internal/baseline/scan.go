package baseline

import (
	"path"
	"runtime"
	"sync"
	"sync/atomic"
)

// A stop is a directory on the way of a scan.
type stop struct {
	dir     *node
	path    string
	suspect bool
}

// everything compares the whole workspace. Nearly all of it is unchanged, which several
// goroutines find out together, so that only the other directories have to be listed.
func (c *comparison) everything() {
	const maxWorkers = 8
	stops := []stop{{dir: c.root, path: "."}}
	for i := 0; i < len(stops); i++ {
		for key, n := range stops[i].dir.dir.children {
			if n.dir != nil {
				stops = append(stops, stop{dir: n, path: path.Join(stops[i].path, c.placeOf(stops[i].dir, key).base)})
			}
		}
	}
	var workers sync.WaitGroup
	var next atomic.Int64
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() {
			d := newDisk(c.rec.Tree)
			defer d.close()
			for i := next.Add(1) - 1; i < int64(len(stops)); i = next.Add(1) - 1 {
				stops[i].suspect = !c.unchanged(d, &stops[i])
			}
		})
	}
	workers.Wait()
	for _, s := range stops {
		if !s.suspect || !c.has(s.dir) {
			continue
		}
		if c.stands(s.dir) && s.dir.omitted != OtherFilesystem {
			c.enterTo(s.dir, false)
		} else {
			c.visitPath(s.path, false)
		}
	}
}

// unchanged reports whether a directory and its files are surely as the table has them. It changes nothing.
func (c *comparison) unchanged(d *disk, s *stop) bool {
	if s.dir.listed() {
		c.watch(s.path)
	}
	fd, err := d.dir(s.path)
	if err != nil {
		return false
	}
	same := func(n *node, base string) bool {
		now, err := d.look(fd, base)
		return err == nil && now.status == n.status && !now.foreign && !n.stale && !n.racy
	}
	if !same(s.dir, "") {
		return false
	}
	for key, n := range s.dir.dir.children {
		if n.dir == nil && !same(n, c.placeOf(s.dir, key).base) {
			return false
		}
	}
	return true
}
