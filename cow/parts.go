package cow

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

const (
	journalDir = chronicle + "/journal"
	blobsDir   = chronicle + "/blobs"
)

// partDirs has each directory before those in it.
var partDirs = []string{".", chronicle, journalDir, blobsDir, heldDir, chronicle + "/limbo"}

// A GoneError reports a part of the store that another process has removed.
type GoneError struct {
	Part string // from the top of the workspace
}

func gone(part string) error { return &GoneError{path.Join(FolderName, part)} }

func (e *GoneError) Error() string {
	switch e.Part {
	case FolderName, FolderName + "/" + chronicle, FolderName + "/" + journalDir:
		return fmt.Sprintf("history is gone: %s was removed", e.Part)
	}
	return fmt.Sprintf("some history is gone: %s was removed", e.Part)
}

// parts is the state of the watch over them. Its lock is taken last.
type parts struct {
	mu       sync.Mutex
	dirs     map[string]fs.FileInfo // nil unless they are watched
	removals *watch.Watcher         // nil where there is no fanotify
	paths    map[watch.Key]string
	looked   time.Time
	missing  error // as of then
	taken    error // a file that no look would miss, so it stands until Close
}

// WatchParts refuses changes from now on while a part of the store is gone.
func (s *Store) WatchParts() error {
	p := &s.parts
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dirs, p.paths = map[string]fs.FileInfo{}, map[watch.Key]string{}
	removals, err := watch.NewForRemovals()
	if err == nil {
		p.removals, s.closers = removals, append(s.closers, removals)
	}
	for _, dir := range partDirs {
		p.add(s.folder, dir)
		p.dirs[dir], err = s.folder.Root.Lstat(dir)
		if err != nil {
			p.dirs = nil
			return err
		}
	}
	shelves, err := fs.ReadDir(s.folder.Root.FS(), heldDir)
	for _, shelf := range shelves {
		p.add(s.folder, path.Join(heldDir, shelf.Name()))
	}
	return err
}

// watchShelf is for one that has just been made.
func (s *Store) watchShelf(shelf *Inode) {
	dir := heldDir + s.tree.Path(shelf)
	s.parts.mu.Lock()
	defer s.parts.mu.Unlock()
	s.parts.add(s.folder, dir)
}

// add falls back on looking, if a part cannot be watched. A shelf's removal shows in its parent.
func (p *parts) add(f *Folder, dir string) {
	if p.removals == nil {
		return
	}
	file, err := f.Root.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err == nil {
		defer file.Close()
		var key watch.Key
		key, err = p.removals.Add(int(file.Fd()))
		p.paths[key] = dir
	}
	if err != nil && path.Dir(dir) != heldDir {
		p.removals = nil
	}
}

// Gone returns a GoneError if WatchParts finds a part missing.
func (s *Store) Gone() error { return s.checkParts(true) }

// checkParts looks only if there is cause to, or if it is to be thorough.
func (s *Store) checkParts(thorough bool) error {
	p := &s.parts
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dirs == nil {
		return nil
	}
	if p.hear() || thorough || p.missing != nil { // what was moved away may be back
		p.missing, p.looked = s.lookForParts(), time.Now()
	}
	if p.missing != nil {
		return p.missing
	}
	return p.taken
}

// hear reports whether anything may have been removed since the last look.
func (p *parts) hear() bool {
	if p.removals == nil {
		return time.Since(p.looked) >= lookPeriod
	} else if p.removals.Quiet() {
		return false
	}
	events, overflow := p.removals.Take()
	for _, event := range events {
		dir := p.paths[event.Dir]
		name := path.Join(dir, event.Base)
		held := dir == heldDir || path.Dir(dir) == heldDir
		// A directory's own event comes from whoever lets go of it last, which may be a child of ours.
		if p.taken == nil && event.Base != "." && (held || name == floorFile) {
			p.taken = gone(name)
		}
	}
	return len(events) > 0 || overflow
}

// lookForParts takes no other failure for a removal: the workspace may have any mode.
func (s *Store) lookForParts() error {
	for _, dir := range partDirs {
		root, name := s.folder.Root, dir
		if dir == "." {
			root, name = s.folder.workspace, FolderName
		}
		info, err := root.Lstat(name)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(info, s.parts.dirs[dir]) {
			return gone(dir)
		}
	}
	if _, err := s.folder.Root.Lstat(formatFile); errors.Is(err, fs.ErrNotExist) {
		return gone(formatFile)
	}
	missing := s.journal.Missing()
	if missing != "" {
		return gone(path.Join(journalDir, missing))
	}
	missing = s.blobs.Missing()
	if missing != "" {
		return gone(path.Join(blobsDir, missing))
	}
	return nil
}
