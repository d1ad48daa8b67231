package cow

import (
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// Deleting reads nothing, so a held file gets its digest later. It has one link, and
// its name is never used again: once nobody refers to it, nothing can change it.

const (
	sumPeriod   = 30 * time.Second // the longest wait for a pause
	sumPatience = 5 * time.Second  // of Close; the next start does the rest
)

// summer is the state of that work. It follows the journal.
type summer struct {
	summon  signal
	done    atomic.Int64    // the position before which nothing is pending
	awaited map[*Inode]bool // pending, but still in use; guarded by the store's mu

	mu      sync.Mutex // taken before tending
	read    int64
	pending map[string]int64 // held files, with the positions of their records
}

func (m *summer) resume(pos int64) {
	m.read = pos
	m.done.Store(pos)
}

func (m *summer) dropped(n *Inode) {
	if m.awaited[n] {
		delete(m.awaited, n)
		m.summon.raise()
	}
}

func (m *summer) follow(r *journal.Record) error {
	switch {
	case r.Voided:
	case journal.IsHeld(r.Heir):
		m.pending[r.Heir] = r.Pos
	case r.Kind == journal.Unflushed && journal.IsHeld(r.Path):
		m.pending[r.Path] = r.Pos
	case r.Kind == journal.Summed || r.Kind == journal.Dropped:
		delete(m.pending, r.Path)
	}
	return nil
}

func (s *Store) keepSummed() {
	s.summer.summon.raise() // for what the last process left
	for s.awaits(s.summer.summon) && s.awaitPause(sumPeriod) {
		if err := s.sumPending(s.stopping, false); err != nil {
			slog.Error("cannot take the digests of deleted files; trying on", "cause", err)
			s.summer.summon.raise()
			s.rest(sumPeriod)
		}
	}
}

// sumLast is for Close, when nobody can write any more.
func (s *Store) sumLast() {
	deadline := time.Now().Add(sumPatience)
	if err := s.sumPending(func() bool { return time.Now().After(deadline) }, true); err != nil {
		slog.Warn("some deleted files get their digests at the next start", "cause", err)
	}
}

// sumPending takes the digests that are missing, until stop. Files in use wait, unless all are wanted.
func (s *Store) sumPending(stop func() bool, all bool) (failure error) {
	m := &s.summer
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := s.findPending(); err != nil {
		return err
	}
	defer func() { m.done.Store(slices.Min(slices.AppendSeq([]int64{m.read}, maps.Values(m.pending)))) }()
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(m.pending)), batchSize*16) {
		sums := map[string]tree.Sum{}
		for _, held := range batch {
			if stop() {
				break
			}
			switch sum, err := s.sumHeld(held, all, stop); {
			case err == nil:
				sums[held] = sum
			case errors.Is(err, errUnsummable):
				delete(m.pending, held)
			case !errors.Is(err, errInUse) && !errors.Is(err, tree.ErrInterrupted):
				failure = err
			}
		}
		// On a full disk they wait, as the reserve is not for them.
		if err := s.recordSums(sums); err != nil {
			return errorIf(!isFull(err), err)
		}
	}
	return failure
}

func (s *Store) findPending() error {
	s.pruning.RLock()
	defer s.pruning.RUnlock()
	from, end := s.summer.read, int64(0)
	err := s.exclusively(func() (err error) {
		from = max(from, s.floor.Pos)
		end, err = s.journalEnd()
		return err
	})
	if err == nil {
		err = s.journal.Scan(from, end, s.summer.follow)
	}
	if err == nil {
		s.summer.read = end
	}
	return err
}

var (
	errInUse      = errors.New("it is in use")
	errUnsummable = errors.New("it is gone, has no contents, or is another user's secret")
)

// sumHeld reads through a descriptor of its own, since a reference would pass for a user of the file.
func (s *Store) sumHeld(held string, evenInUse bool, stop func() bool) (tree.Sum, error) {
	var fd int
	err := s.locked(func() error {
		var st unix.Stat_t
		n, err := s.tree.Resolve(held, &st)
		if err != nil {
			return err
		}
		defer s.tree.Release(n, 1)
		if n.Type() != unix.S_IFREG && n.Type() != unix.S_IFLNK || readingCostsSetGID(&st) {
			return errUnsummable
		}
		if s.tree.Shared(n) && !evenInUse {
			s.summer.awaited[n] = true
			return errInUse
		}
		return s.tree.With(n, n.SumAccess(), func(f *tree.File) (err error) {
			fd, err = unix.FcntlInt(uintptr(f.FD), unix.F_DUPFD_CLOEXEC, 0)
			return err
		})
	})
	if tree.OutOfReach(err) {
		err = errUnsummable
	}
	if err != nil {
		return tree.Sum{}, err
	}
	defer unix.Close(fd)
	return (&tree.File{FD: fd}).Sum(stop)
}

// readingCostsSetGID reports whether a file must be lent a mode to be read, by one outside
// its group. That chmod would drop the bit for good.
func readingCostsSetGID(st *unix.Stat_t) bool {
	if euid == 0 || st.Mode&(unix.S_ISGID|unix.S_IRUSR) != unix.S_ISGID {
		return false
	}
	groups, _ := unix.Getgroups() // with none, a digest is left out
	return !slices.Contains(append(groups, unix.Getegid()), int(st.Gid))
}

// recordSums keeps a sweep from taking blobs that have no record yet. A record whose
// blob was lost would read as damage. So: blobs, sync, records.
func (s *Store) recordSums(sums map[string]tree.Sum) error {
	if len(sums) == 0 {
		return nil
	}
	if err := s.reserve.admit(false); err != nil {
		return err
	}
	s.tending.Lock()
	defer s.tending.Unlock()
	var records []journal.Record
	for _, held := range slices.Sorted(maps.Keys(sums)) {
		// What was erased meanwhile must not leave its digest behind.
		st, err := s.statHeld(held)
		if err != nil {
			return err
		} else if st == nil {
			delete(s.summer.pending, held)
			continue
		}
		if st.Blocks*512 >= largeFile { // nobody has it open any more, so it can be packed
			s.twins.saved.Add(largeFile)
		}
		ref, err := s.blobs.PutSum(sums[held])
		if err != nil {
			return err
		}
		records = append(records, journal.Record{Kind: journal.Summed, Path: held, Blob: ref})
	}
	if err := s.blobs.Sync(); err != nil {
		return err
	}
	for i := range records {
		if err := s.exclusively(func() error { return s.append(&records[i]) }); err != nil {
			return err
		}
		delete(s.summer.pending, records[i].Path)
	}
	return nil
}

// checkHeld fails with blobs.ErrDamaged if a held file is there, and does not match its digest.
func (s *Store) checkHeld(held string, want blobs.Ref) error {
	if want == (blobs.Ref{}) {
		return nil
	}
	sum, err := s.sumHeld(held, true, s.stopping)
	if err == nil {
		err = s.blobs.CheckSum(want, sum)
	}
	if err == nil || errors.Is(err, errUnsummable) {
		return nil
	}
	if st, failure := s.statHeld(held); st == nil { // a rollback has fetched it, and it may have changed since
		return failure
	}
	return err
}
