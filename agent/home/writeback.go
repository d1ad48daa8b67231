package home

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A writableFile is one of the user's that the session may write, as it was at the start.
type writableFile struct {
	name, target string
	info         fs.FileInfo
}

func (h *Home) noteWritable(name, target string) {
	path, _ := filepath.EvalSymlinks(target) // then it has no info
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		h.writable = append(h.writable, writableFile{name, path, info})
	}
}

// WriteBack is for the end of a session. Programs that save by renaming have replaced the link to
// a file that the user opened for writing, and believe that they have changed that file.
func (h *Home) WriteBack() (err error) {
	for _, file := range h.writable {
		if info, missing := h.root.Lstat(file.name); missing != nil || !info.Mode().IsRegular() {
			continue
		} else if h.isCopy(file.name) { // which lacks its secrets, and was put there for another session
			continue
		} else if failure := h.writeBack(file); failure != nil {
			err = errors.Join(err, fmt.Errorf("the session's version of %s stays in %s: %w", file.target, filepath.Join(h.path, file.name), failure))
		}
	}
	return err
}

// writeBack writes in place, which is all that the session was allowed. Its version goes last, so a crash loses nothing.
func (h *Home) writeBack(file writableFile) error {
	own, ownInfo, err := openRegular(h.root, file.name)
	if err != nil {
		return err
	}
	defer own.Close()
	users, err := os.OpenFile(file.target, os.O_WRONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer users.Close()
	if now, err := users.Stat(); err != nil || !os.SameFile(now, file.info) || !changeTime(now).Equal(changeTime(file.info)) {
		return errors.New("that file has changed too")
	}
	size, err := io.CopyN(users, own, ownInfo.Size())
	if err != nil {
		return err
	} else if err := errors.Join(users.Truncate(size), users.Sync()); err != nil {
		return err
	}
	return replaceWithLink(h.root, file.name, file.target)
}
