package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"parallax/internal/fspath"
)

const scratchPrefix = "parallax-run-"

// A scratch is a session's own directory. Its supervisor holds a lock on it, so one
// without a lock has been left by a crash.
type scratch struct {
	path string
	lock *os.File
}

func (s scratch) inScratch(name string) string { return filepath.Join(s.path, name) }

func (s scratch) tmp() string          { return filepath.Join(s.path, "tmp") }
func (s scratch) socketDir() string    { return filepath.Join(s.path, "api") }
func (s scratch) gitSocketDir() string { return filepath.Join(s.path, "git") }
func (s scratch) agentDir() string     { return filepath.Join(s.path, "agent") }

// The places for scratch directories, best first. Unlike /dev/shm, the runtime directory is closed to other sessions.
func ordinaryPlaces() []string { return []string{os.TempDir(), "/tmp"} }
func memoryPlaces() []string   { return []string{os.Getenv("XDG_RUNTIME_DIR"), "/dev/shm"} }

func inMemory(dir string) bool {
	var st unix.Statfs_t
	return unix.Statfs(dir, &st) == nil && (uint32(st.Type) == unix.TMPFS_MAGIC || uint32(st.Type) == unix.RAMFS_MAGIC) && unix.Access(dir, unix.W_OK) == nil
}

func makeScratch(workspace string, otr bool) (s scratch, err error) {
	places, hint := ordinaryPlaces(), "set TMPDIR to a directory that you can write to"
	keepsFor := workspace
	if otr {
		keepsFor = ""
		places, hint = memoryPlaces(), "set XDG_RUNTIME_DIR to a directory of yours on a tmpfs"
	}
	err = errors.New("there is no place for it in memory")
	for _, place := range places {
		if filepath.IsAbs(place) && !fspath.Within(fspath.Resolve(place), workspace) && (!otr || inMemory(place)) {
			s, err = scratchIn(fspath.Resolve(place), keepsFor)
			break
		}
	}
	if err != nil {
		return s, failure(hint, "make the session's temporary directory: %v", err)
	}
	return s, nil
}

// scratchIn makes one that keeps no work if the workspace is "".
func scratchIn(parent, workspace string) (s scratch, err error) {
	for s.lock == nil { // until it is locked, Sweep may take it
		if s.path, err = os.MkdirTemp(parent, scratchPrefix); err != nil {
			return s, err
		}
		s.lock, err = lockOwnDir(s.path)
		if err != nil && !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, fs.ErrNotExist) {
			return s, errors.Join(err, os.Remove(s.path))
		}
	}
	for _, dir := range []string{s.tmp(), s.socketDir(), s.agentDir()} {
		err = errors.Join(err, os.Mkdir(dir, 0o700))
	}
	if workspace != "" {
		err = errors.Join(err, os.Symlink(workspace, s.workspaceLink()))
	}
	if err != nil {
		return s, errors.Join(err, s.remove())
	}
	return s, nil
}

// lockOwnDir locks a directory of this user's.
func lockOwnDir(path string) (*os.File, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	var info fs.FileInfo
	err = unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if err == nil {
		info, err = os.Lstat(path)
	}
	if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		err = fs.ErrPermission
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

// end removes the directory, unless there is work in it that cannot be moved out.
func (s scratch) end(notice func(string)) error {
	if err := s.keepWork(notice); err != nil {
		return errors.Join(fmt.Errorf("%s stays, as a session has left work there: %w", s.path, err), s.lock.Close())
	}
	return s.remove()
}

func (s scratch) remove() error {
	defer s.lock.Close()
	if os.RemoveAll(s.path) == nil {
		return nil
	}
	// Some tools leave directories read-only. The walk follows no symlink.
	_ = filepath.WalkDir(s.path, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal reports it
		}
		return nil
	})
	if err := os.RemoveAll(s.path); err != nil {
		return fmt.Errorf("the temporary directory of a session stays: %w", err)
	}
	return nil
}

// Sweep removes the temporary files that sessions have left in a crash, and tells of the work that it keeps.
func Sweep(notice func(string)) (err error) {
	for _, place := range slices.Compact(append(memoryPlaces(), ordinaryPlaces()...)) {
		err = errors.Join(err, sweepIn(place, notice))
	}
	return err
}

func sweepIn(place string, notice func(string)) (err error) {
	entries, _ := os.ReadDir(place) // it may be unset
	for _, entry := range entries {
		if digits, ours := strings.CutPrefix(entry.Name(), scratchPrefix); !ours || digits == "" || strings.Trim(digits, "0123456789") != "" {
			continue
		}
		s := scratch{path: filepath.Join(place, entry.Name())}
		s.lock, _ = lockOwnDir(s.path)
		if s.lock != nil { // else it is in use, or not ours
			err = errors.Join(err, s.takeBackClaimed(), s.end(notice))
		}
	}
	return err
}
