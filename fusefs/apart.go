package fusefs

import (
	"errors"
	"log/slog"
	"maps"
	"slices"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
)

// The page cache is shared: a warm read never reaches us, and a store to a mapping
// shows to all, even if its write is then refused. So a file that sessions must not
// freely read or change is kept apart. The kernel may not remember its name, and each
// session that looks it up gets a node of its own, a shadow, with pages of its own.

// firstShadow is above the id of any inode.
const firstShadow = 1 << 60

// A shadow is what a node has that is one viewer's alone.
type shadow struct {
	viewer string
	cause  *cow.Cause
	paths  []string // at its last lookup
}

// apartness is guarded by the filesystem's mu.
type apartness struct {
	shadows    map[*cow.Inode]map[string]uint64 // node ids, by viewer
	lastShadow uint64
	// unchecked has the files with hard links that were handed out by one name alone,
	// since finding the others takes a walk of the tree.
	unchecked map[*cow.Inode]bool
}

// hand is introduce for a caller that holds no lock.
func (fs *fileSystem) hand(caller *fuse.InHeader, n *cow.Inode, st *unix.Stat_t, out *fuse.EntryOut) {
	if fs.guard == nil || n.Type() != unix.S_IFREG {
		fs.introduce(n, st, out)
		return
	}
	_, paths := fs.store.Names(n, st.Nlink > 1 && fs.guard.Watching())
	if !slices.ContainsFunc(paths, fs.guard.Apart) {
		fs.introduceFile(n, st, out, false)
		return
	}
	var cause *cow.Cause
	var viewer string
	if fs.guard.Watching() {
		cause = fs.cause(int(caller.Pid))
		viewer = fs.guard.Viewer(cause)
	}
	if viewer == "" {
		fs.introduceFile(n, st, out, true)
		return
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.shadows[n] == nil {
		fs.shadows[n] = map[string]uint64{}
	}
	id := fs.shadows[n][viewer]
	if id == 0 {
		fs.lastShadow++
		id = firstShadow + fs.lastShadow
		fs.shadows[n][viewer] = id
	}
	known := fs.nodes[id]
	fs.nodes[id] = node{n, known.lookups + 1, known.refs + 1, &shadow{viewer, cause, paths}}
	out.NodeId, out.AttrValid = id, cacheSeconds
	fillAttr(&out.Attr, st)
}

// introduceFile hands out the node that all but sessions share.
func (fs *fileSystem) introduceFile(n *cow.Inode, st *unix.Stat_t, out *fuse.EntryOut, apart bool) {
	fs.introduce(n, st, out)
	if apart {
		out.EntryValid = 0
	}
	if st.Nlink > 1 {
		fs.mu.Lock()
		defer fs.mu.Unlock()
		fs.unchecked[n] = true
	}
}

// forgetApart needs mu.
func (fs *fileSystem) forgetApart(n node) {
	if n.shadow == nil {
		delete(fs.unchecked, n.inode)
		return
	}
	delete(fs.shadows[n.inode], n.shadow.viewer)
	if len(fs.shadows[n.inode]) == 0 {
		delete(fs.shadows, n.inode)
	}
}

func (fs *fileSystem) shadowOf(id uint64) *shadow {
	if id < firstShadow {
		return nil
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.nodes[id].shadow
}

// mayRead reports whether the contents of a node may go to the kernel.
func (fs *fileSystem) mayRead(id uint64) bool {
	s := fs.shadowOf(id)
	return s == nil || !slices.ContainsFunc(s.paths, func(path string) bool { return !fs.guard.Reads(s.cause, path) })
}

// nodesOf returns the ids by which the kernel knows n.
func (fs *fileSystem) nodesOf(n *cow.Inode) (ids []uint64) {
	if fs.knows(n) {
		ids = append(ids, n.ID())
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return slices.AppendSeq(ids, maps.Values(fs.shadows[n]))
}

func (fs *fileSystem) hasShadows(n *cow.Inode) bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return len(fs.shadows[n]) > 0
}

// spread lets the other nodes of a file see a change that was made through one.
func (fs *fileSystem) spread(n *cow.Inode, through uint64) {
	if !fs.hasShadows(n) {
		return
	}
	for _, id := range fs.nodesOf(n) {
		if id != through {
			fs.discarder.await(id)
		}
	}
}

// named follows a new name that may have taken a file, or all in a directory, apart.
// The kernel holds the directories until we have answered, so that happens just after.
func (fs *fileSystem) named(tx *cow.Tx, from, to cow.Name) {
	if fs.guard == nil {
		return
	}
	var suspects []*cow.Inode
	switch n, path := tx.At(to), tx.PathOf(to); {
	case n == nil || path == "":
	case n.IsDir() && !fs.guard.Alike(tx.PathOf(from), path):
		suspects = fs.knownFiles()
	case n.Type() == unix.S_IFREG && fs.guard.Apart(path):
		suspects = []*cow.Inode{n}
	}
	if len(suspects) > 0 {
		fs.discarder.then(func() {
			if err := fs.setApart(suspects); err != nil {
				slog.Error("a file that is now guarded may still be read from the cache", "cause", err)
			}
		})
	}
}

func (fs *fileSystem) knownFiles() (files []*cow.Inode) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, n := range fs.nodes {
		if n.inode.Type() == unix.S_IFREG && n.shadow == nil {
			files = append(files, n.inode)
		}
	}
	return files
}

// setApart has the kernel forget the names of those files that are to be apart.
func (fs *fileSystem) setApart(files []*cow.Inode) (err error) {
	for _, n := range files {
		if !fs.borrow(n) {
			continue
		}
		names, paths := fs.store.Names(n, fs.guard.Watching())
		if slices.ContainsFunc(paths, fs.guard.Apart) {
			for _, name := range names {
				err = errors.Join(err, fs.dropName(name.Dir.ID(), name.Base))
			}
		}
		fs.Forget(n.ID(), 1)
	}
	return err
}

// Admit must be called once a session counts as open, and before it starts.
func (m *Mount) Admit() error {
	m.fs.mu.Lock()
	files := slices.Collect(maps.Keys(m.fs.unchecked))
	clear(m.fs.unchecked)
	m.fs.mu.Unlock()
	return m.fs.setApart(files)
}

// Reconsider is for when the guard has changed its mind about any path.
func (m *Mount) Reconsider() error {
	err := m.fs.setApart(m.fs.knownFiles())
	m.fs.mu.Lock()
	var shadows []uint64
	for _, ids := range m.fs.shadows {
		shadows = slices.AppendSeq(shadows, maps.Values(ids))
	}
	m.fs.mu.Unlock()
	for _, id := range shadows {
		err = errors.Join(err, m.loop.DropInode(id))
	}
	return err
}
