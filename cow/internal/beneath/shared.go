// Package beneath owns what is known of processes that reach the files without passing the
// mount: the changes that they make, and the files that they share with those above it.
package beneath

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/sqlite"
	"parallax/cow/internal/tree"
)

// A process beneath the mount shares no locks, sizes or pages with one above it. A
// change that rests on any of those would damage a file that the other is using.

// A SharedFile is one that a process beneath the mount may have open.
type SharedFile struct {
	Device, Ino uint64 // in the backing filesystem
	Path        string
	Open        bool // the kernel says that someone has; otherwise it could not be asked
	Contents    bool // the change is to its contents, and not just to a name
	Indirect    bool // the change is to a companion of this database
}

// Sharing keeps processes on the two sides of the mount from damaging each other's files.
type Sharing struct {
	tree     *tree.Tree
	occupied atomic.Bool
	mirrored map[Lock]mirroredLock // the tree's lock guards it
	served   servedFiles
}

// NewSharing starts with a workspace that is not occupied.
func NewSharing(t *tree.Tree) *Sharing {
	s := &Sharing{tree: t, mirrored: map[Lock]mirroredLock{}, served: servedFiles{files: map[*tree.Inode]served{}}}
	t.OnDrop(s.served.drop)
	return s
}

// Occupied reports whether processes are known to work beneath the mount.
func (s *Sharing) Occupied() bool { return s.occupied.Load() }

// Shared returns the files that are open elsewhere, of those that a change would reach
// by overwriting an inode, which may be nil, or by making, moving or removing names.
// A change to any file of a database reaches its main file.
//
// Unless the workspace is occupied, only the names of databases are looked at.
func (s *Sharing) Shared(overwritten *tree.Inode, names ...tree.Name) (shared []SharedFile) {
	if !s.Occupied() && !anyCompanion(names) {
		names = nil
	}
	if overwritten == nil && len(names) == 0 {
		return nil
	}
	_ = s.tree.Locked(func() error { // a closed store refuses the change itself
		if overwritten != nil {
			shared = s.sharedWhenOverwritten(overwritten)
		}
		for _, name := range names {
			shared = append(shared, s.sharedWhenNamed(name)...)
		}
		return nil
	})
	return shared
}

// InDatabase reports whether a change starts or ends the use of a database, or a transaction in it.
func (s *Sharing) InDatabase(overwritten *tree.Inode, names ...tree.Name) (found bool) {
	if overwritten != nil {
		_ = s.tree.Locked(func() error { // a closed store has no names
			found = s.isSharedMemory(overwritten)
			return nil
		})
	}
	return found || anyCompanion(names)
}

func anyCompanion(names []tree.Name) bool {
	for _, name := range names {
		if _, companion := sqlite.Main(name.Base); companion {
			return true
		}
	}
	return false
}

func (s *Sharing) sharedWhenOverwritten(n *tree.Inode) []SharedFile {
	names := s.tree.NamesOf(n)
	if len(names) == 0 || s.locksOthersOut(names[0]) {
		return nil
	}
	return append(s.probe(n, tree.Write, true), s.sharedMain(names[0])...)
}

func (s *Sharing) sharedWhenNamed(name tree.Name) []SharedFile {
	if name.Base == "" || s.locksOthersOut(name) {
		return nil
	}
	return append(s.probeAt(name, false), s.sharedMain(name)...)
}

// sharedMain probes the main file of the database that name is a companion of.
func (s *Sharing) sharedMain(name tree.Name) []SharedFile {
	main, companion := sqlite.Main(name.Base)
	if !companion {
		return nil
	}
	shared := s.probeAt(tree.Name{Dir: name.Dir, Base: main}, true)
	for i := range shared {
		shared[i].Indirect = true
	}
	return shared
}

func (s *Sharing) probeAt(name tree.Name, contents bool) []SharedFile {
	n, err := s.tree.Lookup(name, new(unix.Stat_t))
	if err != nil {
		return nil
	}
	defer s.tree.Release(n, 1)
	return s.probe(n, tree.Read, contents)
}

func (s *Sharing) probe(n *tree.Inode, access tree.Access, contents bool) []SharedFile {
	if n.Type() != unix.S_IFREG || s.tree.Top(n) != s.tree.Root {
		return nil
	}
	var open bool
	f, err := s.tree.OpenAsIs(n, access)
	if err == nil {
		open, err = f.OpenElsewhere()
		f.Close()
	}
	if err == nil && !open {
		return nil
	}
	file := s.sharedFile(n)
	file.Open, file.Contents = open, contents
	return []SharedFile{file}
}

func (s *Sharing) sharedFile(n *tree.Inode) SharedFile {
	device, ino := n.Identity()
	return SharedFile{Device: device, Ino: ino, Path: s.tree.Path(n)}
}
