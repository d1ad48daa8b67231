package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/watch"
)

// A process beneath the mount can remove the store. Writes to its open files would go on
// succeeding, with nothing to read them back from. So each change first asks whether the
// parts are in place, which is one look at an empty queue unless something was removed.

// lookPeriod bounds the cost of looking, where the kernel cannot tell of removals.
const lookPeriod = time.Millisecond

// partDirs has each directory before those in it.
var partDirs = []string{".", Chronicle, JournalDir, BlobsDir, HeldDir, LimboDir}

// A GoneError reports a part of the store that another process has removed.
type GoneError struct {
	Part string // from the top of the workspace
}

func gone(part string) error { return &GoneError{path.Join(Name, part)} }

func (e *GoneError) Error() string {
	switch e.Part {
	case Name, Name + "/" + Chronicle, Name + "/" + JournalDir:
		return fmt.Sprintf("history is gone: %s was removed", e.Part)
	}
	return fmt.Sprintf("some history is gone: %s was removed", e.Part)
}

// A Monitor finds out whether parts of the store have been removed.
type Monitor struct {
	folder *Folder

	mu             sync.Mutex
	journal, blobs log
	dirs           map[string]fs.FileInfo // nil unless they are watched
	removals       *watch.Watcher         // nil where there is no fanotify
	paths          map[watch.Key]string
	looked         time.Time
	missing        error // as of then
	taken          error // a file that no look would miss, so it stands until Close
}

// A log knows which of its files should be there.
type log interface{ Missing() string }

// Start makes Check fail from now on while a part of the store is gone.
func (m *Monitor) Start(journal, blobs log) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	dirs := map[string]fs.FileInfo{}
	m.journal, m.blobs, m.paths = journal, blobs, map[watch.Key]string{}
	removals, err := watch.NewForRemovals()
	if err == nil {
		m.removals = removals
	}
	for _, dir := range partDirs {
		m.add(dir)
		if dirs[dir], err = m.folder.Root.Lstat(dir); err != nil {
			return err
		}
	}
	m.dirs = dirs
	shelves, err := fs.ReadDir(m.folder.Root.FS(), HeldDir)
	for _, shelf := range shelves {
		m.add(path.Join(HeldDir, shelf.Name()))
	}
	return err
}

// Stop makes Check pass from now on.
func (m *Monitor) Stop() (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.removals != nil {
		err = m.removals.Close()
	}
	m.dirs, m.removals, m.missing, m.taken = nil, nil, nil, nil
	return err
}

// Add takes a directory for deleted files that has just been made.
func (m *Monitor) Add(shelf string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.add(shelf)
}

// add falls back on looking, if a part cannot be watched. A shelf's removal shows in its parent.
func (m *Monitor) add(dir string) {
	if m.removals == nil {
		return
	}
	file, err := m.folder.Root.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err == nil {
		defer file.Close()
		var key watch.Key
		key, err = m.removals.Add(int(file.Fd()))
		m.paths[key] = dir
	}
	if err != nil && path.Dir(dir) != HeldDir {
		_ = m.removals.Close()
		m.removals = nil
	}
}

// Check returns a GoneError for a part that is missing. It looks only if there is cause to, or if it is to be thorough.
func (m *Monitor) Check(thorough bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.dirs == nil {
		return nil
	}
	if m.hear() || thorough || m.missing != nil { // what was moved away may be back
		m.missing, m.looked = m.lookForParts(), time.Now()
	}
	if m.missing != nil {
		return m.missing
	}
	return m.taken
}

// hear reports whether anything may have been removed since the last look.
func (m *Monitor) hear() bool {
	if m.removals == nil {
		return time.Since(m.looked) >= lookPeriod
	} else if m.removals.Quiet() {
		return false
	}
	events, overflow := m.removals.Take()
	for _, event := range events {
		dir := m.paths[event.Dir]
		name := path.Join(dir, event.Base)
		held := dir == HeldDir || path.Dir(dir) == HeldDir
		// A directory's own event comes from whoever lets go of it last, which may be a child of ours.
		if m.taken == nil && event.Base != "." && (held || name == FloorFile) {
			m.taken = gone(name)
		}
	}
	return len(events) > 0 || overflow
}

// lookForParts takes no other failure for a removal: the workspace may have any mode.
func (m *Monitor) lookForParts() error {
	for _, dir := range partDirs {
		root, name := m.folder.Root, dir
		if dir == "." {
			root, name = m.folder.Workspace, Name
		}
		info, err := root.Lstat(name)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(info, m.dirs[dir]) {
			return gone(dir)
		}
	}
	if _, err := m.folder.Root.Lstat(FormatFile); errors.Is(err, fs.ErrNotExist) {
		return gone(FormatFile)
	}
	missing := m.journal.Missing()
	if missing != "" {
		return gone(path.Join(JournalDir, missing))
	}
	missing = m.blobs.Missing()
	if missing != "" {
		return gone(path.Join(BlobsDir, missing))
	}
	return nil
}
