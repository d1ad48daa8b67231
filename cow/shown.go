package cow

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

type showing struct {
	stamp     tree.Stamp // loose
	changing  bool       // through the door, right now
	overtaken time.Time  // when another was last found to have written
}

// showings are kept while the workspace is occupied.
type showings struct {
	mu    sync.Mutex // nothing else is taken under it
	files map[*Inode]showing
}

type showingStep int

const (
	beforeRead showingStep = iota
	beforeChange
	afterChange
)

func (s *Store) noteShown(n *Inode, f *tree.File, step showingStep) {
	if n.Type() != unix.S_IFREG || !s.Occupied() {
		return
	}
	s.shown.mu.Lock()
	defer s.shown.mu.Unlock()
	last, known := s.shown.files[n]
	if step == beforeChange {
		last.changing = true
	} else {
		stamp, _ := f.Stamp() // if that fails, the file counts as outdated
		if known && !last.changing && last.stamp != stamp.Loose() {
			last.overtaken = time.Now()
		}
		last.stamp, last.changing = stamp.Loose(), last.changing && step == beforeRead
	}
	s.shown.files[n] = last
}

func (w *showings) of(n *Inode) (showing, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	last, known := w.files[n]
	return last, known
}

func (w *showings) drop(n *Inode) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.files, n)
}

// Contested reports whether a file, which may be nil, has lately been written from both sides.
func (s *Store) Contested(n *Inode) bool {
	last, _ := s.shown.of(n)
	return time.Since(last.overtaken) < lately
}

// Outdated returns the path of a file that was written beneath the mount after a moment and
// before these locks were mirrored, and that the mount has not read since. It looks at the
// locked files, and at the one to be overwritten, which may be nil.
func (s *Store) Outdated(overwritten *Inode, locks map[Lock]bool, after time.Time) (path string) {
	_ = s.locked(func() error { // a closed store refuses the change itself
		files, mirrored := []*Inode{overwritten}, time.Time{}
		for lock := range locks {
			if held, ok := s.mirrored[lock]; ok {
				if files = append(files, held.inode); held.since.After(mirrored) {
					mirrored = held.since
				}
			}
		}
		for _, n := range files {
			var st unix.Stat_t
			last, known := s.shown.of(n)
			if !known || last.changing || s.tree.Stat(n, &st) != nil || tree.StampOf(&st).Loose() == last.stamp {
				continue
			}
			written := time.Unix(st.Ctim.Unix())
			_, companion := sqlite.Main(s.tree.Path(n)) // which is written without being read
			if !companion && written.After(after) && written.Before(mirrored) && time.Since(written) < lately {
				path = s.tree.Path(n)
			}
		}
		return nil
	})
	return path
}
