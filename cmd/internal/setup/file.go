package setup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

var (
	errReadOnly = errors.New("it is read-only")
	errDangling = errors.New("it is a symlink that leads nowhere")
	errNotAFile = errors.New("it is not a regular file")
	errChanged  = errors.New("it has changed since it was read")
)

// A file is one of the user's, as it was read.
type file struct {
	path, text     string
	exists, isLink bool
	err            error // why it must be left alone
}

func readFile(path string) file {
	_, noLink := os.Readlink(path)
	f := file{path: path, isLink: noLink == nil}
	info, err := os.Stat(path)
	f.exists = f.isLink || !errors.Is(err, fs.ErrNotExist)
	switch {
	case !f.exists:
	case errors.Is(err, fs.ErrNotExist):
		f.err = errDangling
	case err != nil:
		f.err = err
	case !info.Mode().IsRegular():
		f.err = errNotAFile
	default:
		text, err := os.ReadFile(path)
		f.text, f.err = string(text), err
		// Root could write to it anyway, but its mode says what the user wants.
		if err == nil && (info.Mode()&0o222 == 0 || unix.Access(path, unix.W_OK) != nil) {
			f.err = errReadOnly
		}
	}
	return f
}

// marker says what has to be made to write the file.
func (f file) marker() (m marker) {
	m.file = !f.exists
	for dir := filepath.Dir(f.path); m.file && isMissing(dir); dir = filepath.Dir(dir) {
		m.folders++
	}
	return m
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// unchanged is asked after the user has taken their time to answer.
func (f file) unchanged() error {
	now := readFile(f.path)
	if now.text != f.text || now.exists != f.exists {
		return errChanged
	}
	return nil
}

func (f file) write(text string, added, removed []string) Change {
	change := Change{Path: f.path, Action: Edit, Added: added, Removed: removed, Err: f.err}
	if !f.exists {
		change.Action = Create
	}
	change.apply = func() error {
		if err := f.unchanged(); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
			return err
		}
		return f.overwrite(text)
	}
	return change
}

// overwrite works in place, which keeps links, owner and attributes. It leaves the bytes before the
// first difference alone, so that no failure can cost the user those.
func (f file) overwrite(text string) error {
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	same := 0
	for same < min(len(text), len(f.text)) && text[same] == f.text[same] {
		same++
	}
	put := func(text string) error {
		if _, err := out.WriteAt([]byte(text[same:]), int64(same)); err != nil {
			return err
		}
		return errors.Join(out.Truncate(int64(len(text))), out.Sync())
	}
	err = put(text)
	if err != nil { // half a line would break every shell
		err = errors.Join(err, put(f.text))
	}
	return errors.Join(err, out.Close())
}

// remove also takes away the folders that were made for the file, if they are empty.
func (f file) remove(made marker, lines []string) Change {
	return Change{Path: f.path, Action: Delete, Removed: lines, Err: f.err, apply: func() error {
		if err := f.unchanged(); err != nil {
			return err
		}
		if err := os.Remove(f.path); err != nil {
			return err
		}
		dir := filepath.Dir(f.path)
		for n := made.folders; n > 0 && unix.Rmdir(dir) == nil; n-- {
			dir = filepath.Dir(dir)
		}
		return nil
	}}
}
