package beneath

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/sqlite"
	"parallax/cow/internal/tree"
)

// A lock is mirrored only with its holder's first change. Until then a process beneath the
// mount can take it too, write, and let go, and the holder would put back what it read before.
// So the store remembers how each file was when the mount last read or wrote it.

// lately is how long a write beneath the mount stands against those who have not read it.
// They may never have read the file at all, and must not be refused for good.
const lately = 10 * time.Second

// served is how the mount last read or wrote a file.
type served struct {
	stamp     tree.Stamp // loose
	changing  bool       // through the mount, right now
	overtaken time.Time  // when another was last found to have written
}

// servedFiles are kept while the workspace is occupied.
type servedFiles struct {
	mu    sync.Mutex // nothing else is taken under it
	files map[*tree.Inode]served

	replaced time.Time // when a rename last met a file that another had written; the tree's lock guards it
}

// A Step is a point at which the mount looks at a file.
type Step int

// The steps.
const (
	BeforeRead Step = iota
	BeforeChange
	AfterChange
)

// Note remembers how n, which is open as f, is at a step. It needs no lock.
func (s *Sharing) Note(n *tree.Inode, f *tree.File, step Step) {
	if n.Type() != unix.S_IFREG || !s.Occupied() {
		return
	}
	s.served.mu.Lock()
	defer s.served.mu.Unlock()
	last, known := s.served.files[n]
	if step == BeforeChange {
		last.changing = true
	} else {
		stamp, _ := f.Stamp() // if that fails, the file counts as outdated
		if known && !last.changing && last.stamp != stamp.Loose() {
			last.overtaken = time.Now()
		}
		last.stamp, last.changing = stamp.Loose(), last.changing && step == BeforeRead
	}
	s.served.files[n] = last
}

func (w *servedFiles) of(n *tree.Inode) (served, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	last, known := w.files[n]
	return last, known
}

func (w *servedFiles) drop(n *tree.Inode) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.files, n)
}

// An Overwrite is what a change is to destroy: the contents of an inode, or the file that
// a rename replaces. Either may be zero.
type Overwrite struct {
	Inode *tree.Inode
	Name  tree.Name
}

// Contested reports whether what is to be overwritten has lately been written beneath the mount.
func (s *Sharing) Contested(what Overwrite) (contested bool) {
	if what.Name.Base != "" {
		_ = s.tree.Locked(func() error { // a closed store refuses the change itself
			if !s.unreadAt(what.Name).IsZero() {
				s.served.replaced = time.Now()
			}
			contested = time.Since(s.served.replaced) < lately
			return nil
		})
	}
	last, _ := s.served.of(what.Inode)
	return contested || time.Since(last.overtaken) < lately
}

// Outdated returns the path of a file that was written beneath the mount after a moment and
// before these locks were mirrored, and that the mount has not read since. It looks at the
// locked files, and at what is to be overwritten.
func (s *Sharing) Outdated(what Overwrite, locks map[Lock]bool, after time.Time) (path string) {
	_ = s.tree.Locked(func() error { // a closed store refuses the change itself
		files, mirrored := []*tree.Inode{what.Inode}, time.Time{}
		for lock := range locks {
			if held, ok := s.mirrored[lock]; ok {
				files = append(files, held.inode)
				if held.since.After(mirrored) {
					mirrored = held.since
				}
			}
		}
		between := func(written time.Time) bool { return written.After(after) && written.Before(mirrored) }
		if what.Name.Base != "" && between(s.unreadAt(what.Name)) {
			path = s.tree.PathOf(what.Name)
		}
		for _, n := range files {
			if _, known := s.served.of(n); !known {
				continue
			}
			if written := s.unread(n); between(written) || !written.IsZero() && s.isLockedDatabase(n) {
				path = s.tree.Path(n)
			}
		}
		return nil
	})
	return path
}

// isLockedDatabase reports a file that its holder has surely read. If the mount has not, the
// kernel served old pages, even to a process that began after the write.
func (s *Sharing) isLockedDatabase(n *tree.Inode) bool {
	for _, held := range s.mirrored {
		if held.inode == n {
			head := make([]byte, len(sqlite.Magic))
			_, err := held.file.ReadAt(head, 0)
			return err == nil && string(head) == sqlite.Magic
		}
	}
	return false
}

// unread returns when n was written, if that was lately and the mount has not read it since.
func (s *Sharing) unread(n *tree.Inode) (written time.Time) {
	var st unix.Stat_t
	if s.tree.Stat(n, &st) != nil {
		return written
	}
	stamp := tree.StampOf(&st).Loose()
	last, _ := s.served.of(n)
	_, companion := sqlite.Main(s.tree.Path(n)) // which is written without being read
	if companion || last.changing || stamp == last.stamp || stamp.Size+last.stamp.Size == 0 || time.Since(time.Unix(0, stamp.Mtime)) > lately {
		return written
	}
	return time.Unix(0, stamp.Mtime)
}

// unreadAt is unread for a name, at which a process beneath the mount may have put a new file.
func (s *Sharing) unreadAt(name tree.Name) (written time.Time) {
	n, err := s.tree.Lookup(name, new(unix.Stat_t))
	if err != nil {
		return written
	}
	defer s.tree.Release(n, 1)
	return s.unread(n)
}

// LeftAs reports whether the mount is the last to have written to n, which st describes.
func (s *Sharing) LeftAs(n *tree.Inode, st *unix.Stat_t) bool {
	last, known := s.served.of(n)
	if !known {
		return st.Size == 0
	}
	return last.overtaken.IsZero() && last.stamp == tree.StampOf(st).Loose()
}
