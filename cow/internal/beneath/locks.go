package beneath

import (
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/sqlite"
	"parallax/cow/internal/tree"
)

// The kernel keeps the locks that are taken through the mount, where no process beneath
// it sees them. So the store takes their like on the backing files.

// A Lock names the flock(2) locks of a file, or its record locks.
type Lock struct {
	Ino   uint64 // as Stat gives it
	Flock bool
}

// A mirroredLock has a reference to its inode, and the loan of a descriptor.
type mirroredLock struct {
	inode     *tree.Inode
	file      *tree.File
	exclusive bool
	since     time.Time
}

// Mirror holds these locks on the backing files, and no others. Each maps to whether
// it is exclusive. It returns those that a process beneath the mount stands against.
func (s *Sharing) Mirror(locks map[Lock]bool) (denied map[Lock]SharedFile) {
	denied = map[Lock]SharedFile{}
	_ = s.tree.Locked(func() error { // a closed store holds none
		for lock := range s.mirrored {
			if _, wanted := locks[lock]; !wanted {
				s.unmirror(lock)
			}
		}
		for lock, exclusive := range locks {
			n := s.tree.ByNumber(lock.Ino)
			if n != nil && errors.Is(s.mirror(lock, n, exclusive), unix.EAGAIN) {
				denied[lock] = s.sharedFile(n)
			}
		}
		return nil
	})
	return denied
}

func (s *Sharing) mirror(lock Lock, n *tree.Inode, exclusive bool) error {
	// The users of a write-ahead log share its locks in the belief that they share its memory.
	exclusive = exclusive || !lock.Flock && (s.isSharedMemory(n) || s.hasSharedMemory(n))
	held, ok := s.mirrored[lock]
	if ok && held.exclusive == exclusive {
		return nil
	}
	kind, access := int16(unix.F_RDLCK), tree.Read
	if exclusive {
		kind = unix.F_WRLCK
	}
	if exclusive && !lock.Flock {
		access = tree.Write
	}
	file, err := s.tree.OpenAsIs(n, access)
	if err != nil {
		return err
	}
	s.tree.Retain(n)
	s.unmirror(lock)
	err = file.Lock(lock.Flock, kind)
	if !ok {
		held.since = time.Now()
	}
	s.mirrored[lock] = mirroredLock{n, file, exclusive, held.since}
	if err != nil {
		s.unmirror(lock)
	}
	return err
}

func (s *Sharing) unmirror(lock Lock) {
	held, ok := s.mirrored[lock]
	if !ok {
		return
	}
	delete(s.mirrored, lock)
	_ = held.file.Lock(lock.Flock, unix.F_UNLCK) // at the latest, it goes with the descriptor
	held.file.Close()
	s.tree.Release(held.inode, 1)
}

func (s *Sharing) isSharedMemory(n *tree.Inode) bool {
	return slices.ContainsFunc(s.tree.NamesOf(n), func(name tree.Name) bool { return strings.HasSuffix(name.Base, sqlite.SharedMemory) })
}

func (s *Sharing) hasSharedMemory(n *tree.Inode) bool {
	return slices.ContainsFunc(s.tree.NamesOf(n), func(name tree.Name) bool {
		return s.tree.Knows(tree.Name{Dir: name.Dir, Base: name.Base + sqlite.SharedMemory})
	})
}

// locksOthersOut reports whether name is part of a database with a write-ahead log that
// is locked for those above the mount. Whoever has it open beneath can do nothing with it.
func (s *Sharing) locksOthersOut(name tree.Name) bool {
	name.Base, _ = sqlite.Main(name.Base)
	for lock, held := range s.mirrored {
		if !lock.Flock && held.exclusive && slices.Contains(s.tree.NamesOf(held.inode), name) && s.hasSharedMemory(held.inode) {
			return true
		}
	}
	return false
}
