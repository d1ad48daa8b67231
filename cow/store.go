package cow

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/ledger"
	"parallax/cow/internal/tree"
)

// ErrClosed is the answer of a store that has been closed.
var ErrClosed = errors.New("the store is closed")

// An Inode is a file of the workspace, under any name or none.
type Inode = tree.Inode

// A Name is an entry of a directory.
type Name = tree.Name

// Options set up a store.
type Options struct {
	Policy Policy
	// Report receives each closed snapshot once its records are on the disk, in the
	// order of their ends. If it fails, it is offered them again.
	Report func([]Snapshot) error
	// Reported is the End of the last snapshot that an earlier process reported.
	Reported int64
	// Erasing is called before anything leaves history, which stays if it fails.
	Erasing func(Erasure) error

	boot string // tests stand in for a restart of the machine
}

// A Store is safe for concurrent use. The process's umask must be 0, as modes
// are used as given.
type Store struct {
	options Options
	policy  atomic.Pointer[Policy]
	folder  *Folder
	journal *journal.Journal
	blobs   *blobs.Store
	ledger  *ledger.Ledger
	reserve *reserve
	closers []io.Closer
	found   Findings // by Open, for the next Check; guarded by tending
	settler
	tender
	summer summer
	parts  parts
	nets   nets

	occupied atomic.Bool  // by processes beneath the mount
	waiting  atomic.Int32 // changes that are at the door

	// door is held for the whole of a change, so that records are in the order of
	// their changes, and at most the last is unfinished. It is taken before mu.
	door sync.Mutex

	// mu guards the rest. It is let go while contents are read, written or copied.
	mu       sync.Mutex
	tree     *tree.Tree
	epoch    uint64
	passed   uint64                   // changes, through the door
	open     map[string]*openSnapshot // by Cause.Key
	captures map[*Inode]*capture
	unsealed map[*Inode]*capture // each with a reference
	debts    []func() error
	pulse    time.Time
	floor    floor
	flusher  flusher
	outside  outside
	mirrored map[Lock]mirroredLock
	shown    showings
	shelf    shelf
	began    bool // this process has written to the journal
	unsynced bool // the way back from a destructive change is not on the disk yet
	closed   bool
}

// Open takes the history in a locked folder, and repairs what a crash left unfinished.
func Open(folder *Folder, options Options) (*Store, Recovery, error) {
	s := &Store{
		options: options, folder: folder, reserve: &folder.reserve, epoch: 1,
		open: map[string]*openSnapshot{}, captures: map[*Inode]*capture{}, unsealed: map[*Inode]*capture{}, mirrored: map[Lock]mirroredLock{},
		shown:   showings{files: map[*Inode]showing{}},
		tender:  tender{summon: newSignal(), twins: twinFinder{summon: newSignal()}},
		summer:  summer{summon: newSignal(), pending: map[string]int64{}, awaited: map[*Inode]bool{}},
		flusher: flusher{summon: newSignal()},
		settler: settler{wake: newSignal(), stop: make(chan struct{})},
	}
	s.SetPolicy(options.Policy)
	if s.options.boot == "" {
		var err error
		if s.options.boot, err = bootOf(folder); err != nil {
			return nil, Recovery{}, err
		}
	}
	var recovery Recovery
	err := s.openParts()
	if err == nil {
		err = s.exclusively(func() (err error) {
			recovery, err = s.recover()
			return err
		})
	}
	if err != nil {
		return nil, recovery, errors.Join(err, s.closeParts())
	}
	s.nets.losses = s.ledger.Losses()
	s.keepReserve()
	s.running.Go(s.keepSettled)
	return s, recovery, nil
}

func (s *Store) openParts() error {
	if err := s.folder.Lock(); err != nil {
		return err
	}
	s.reserve.releaseIfFull()
	// What is in limbo was deleted, and those who had it open are gone.
	if err := s.folder.Root.RemoveAll(path.Join(chronicle, "limbo")); err != nil {
		return err
	}
	var err error
	if s.journal, err = openPart(s, "journal", journal.Open); err != nil {
		return err
	}
	if err := s.readFloor(); err != nil {
		return err
	}
	if s.blobs, err = openPart(s, "blobs", blobs.Open); err != nil {
		return err
	}
	held, err := openPart(s, "held", descriptorOf)
	if err != nil {
		return err
	}
	limbo, err := openPart(s, "limbo", descriptorOf)
	if err != nil {
		return err
	}
	root, err := s.folder.workspace.Open(".")
	if err != nil {
		return err
	}
	s.closers = append(s.closers, root)
	s.tree, err = tree.New(tree.Config{
		Root: int(root.Fd()), Held: int(held.Fd()), Limbo: int(limbo.Fd()), Hidden: FolderName,
		Descriptors: descriptorBudget(), Lender: lender{s},
		Dropped: func(n *Inode) {
			delete(s.captures, n)
			s.shown.drop(n)
			s.summer.dropped(n)
		},
	})
	return err
}

// openPart hands a directory of the chronicle to open, which takes it over.
func openPart[T io.Closer](s *Store, name string, open func(*os.Root) (T, error)) (part T, err error) {
	name = path.Join(chronicle, name)
	if err := s.folder.Root.Mkdir(name, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return part, err
	}
	dir, err := s.folder.Root.OpenRoot(name)
	if err != nil {
		return part, err
	}
	if part, err = open(dir); err != nil {
		return part, fmt.Errorf("open %s: %w", name, err)
	}
	s.closers = append(s.closers, part)
	return part, nil
}

func descriptorOf(dir *os.Root) (*os.File, error) {
	defer dir.Close()
	return dir.Open(".")
}

// partPath leads into the covered directory, which its usual path does not.
func (s *Store) partPath(name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s/%s", s.folder.lock.Fd(), chronicle, name)
}

// descriptorBudget leaves half of the process's descriptors to everything else.
func descriptorBudget() int {
	const reserved, least, most = 64, 4, 1024
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // zero gives the least
	spare := int(min(limit.Cur, reserved+2*most)) - reserved
	return max(spare/2, least)
}

func (s *Store) closeParts() (err error) {
	if s.tree != nil {
		s.tree.Close()
	}
	for _, part := range slices.Backward(s.closers) {
		err = errors.Join(err, part.Close())
	}
	return err
}

// Close ends the open snapshots, and puts everything on the disk. No other call
// may be running.
func (s *Store) Close() error {
	close(s.stop)
	if s.outside.watcher != nil {
		s.outside.watcher.Wake()
	}
	s.running.Wait()
	s.keepReserve()
	s.reserve.releaseIfFull()
	err := s.exclusively(func() error { return cmp.Or(s.noticeOutside(), s.endAll()) })
	if err == nil && s.began {
		s.sumLast()
		err = s.flush()
	}
	orderly := err == nil // without Closed, the next start recovers
	err = errors.Join(err, s.exclusively(func() error {
		s.saveNets()
		s.closed = true
		if !s.began || !orderly {
			return nil
		}
		// Without the sync, a power cut could leave Closed and lose what is before it.
		if err := s.sync(); err != nil {
			return err
		}
		return s.signOff()
	}))
	err = errors.Join(err, s.Settle())
	if flushErr := s.ledger.Flush(1, 0); flushErr != nil {
		slog.Warn("the index will be rebuilt at the next start", "cause", flushErr)
	}
	return errors.Join(err, s.closeParts())
}

// exclusively runs f while nothing else changes or looks up a file.
func (s *Store) exclusively(f func() error) error {
	s.door.Lock()
	defer s.door.Unlock()
	return s.locked(f)
}

func (s *Store) locked(f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	return f()
}

func (s *Store) anchor(kind journal.Kind, at time.Time) *journal.Record {
	return &journal.Record{Kind: kind, Time: at.UnixNano(), Anchor: journal.Anchor{
		Boot: s.options.boot, Held: s.heldSize.Load(), Summed: s.summer.done.Load(), Flushed: s.flushedUpTo(), Strict: s.policy.Load().Strict,
	}}
}

// append writes a record that is true as it stands.
func (s *Store) append(r *journal.Record) error {
	if err := s.write(r); err != nil {
		return err
	}
	s.ledger.Add(r)
	return nil
}

// write begins with Opened, so that a process which only reads leaves no trace.
func (s *Store) write(r *journal.Record) error {
	if !s.began {
		opened := s.anchor(journal.Opened, time.Now())
		if err := s.journal.Append(opened); err != nil {
			return err
		}
		s.ledger.Add(opened)
		// If it were lost, a power cut would go unnoticed.
		if err := s.journal.Sync(); err != nil {
			return err
		}
		s.began = true
	}
	s.stir()
	if err := s.payDebts(); err != nil {
		return err
	}
	return s.journal.Append(r)
}

// sync puts the way back on the disk. A record names only bytes already stored.
// So: bytes, then records.
func (s *Store) sync() error {
	if err := s.blobs.Sync(); err != nil {
		return fmt.Errorf("sync the saved contents: %w", err)
	}
	if err := s.journal.Sync(); err != nil {
		return fmt.Errorf("sync the journal: %w", err)
	}
	return s.syncCopies()
}

// lender keeps the tree's brief changes of mode in the journal.
type lender struct{ *Store }

func (l lender) Lend(path string, mode uint32) error {
	if err := l.append(&journal.Record{Kind: journal.Lend, Path: path, Mode: mode}); err != nil || !l.policy.Load().Strict {
		return err
	}
	err := l.journal.Sync()
	if err != nil {
		l.Return(path, mode, true)
	}
	return err
}

func (l lender) Return(path string, mode uint32, narrowed bool) {
	if narrowed {
		l.journal.Owe(journal.Return)
		return
	}
	l.owe(func() error { return l.takeBackLoan(&journal.Record{Path: path, Mode: mode}) })
}
