package home

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// openRegular does not wait for a pipe that lies in a file's place.
func openRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: name, Err: errors.New("not a regular file")}
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

func openDir(root *os.Root, name string) (*os.File, error) {
	return root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

// subRoot ends in a dot, since OpenRoot would wait for a pipe.
func subRoot(root *os.Root, name string) (*os.Root, error) { return root.OpenRoot(name + "/.") }

// replace has create make a thing beside name, and moves it there.
func replace(root *os.Root, name string, create func(temporary string) error) error {
	temporary := filepath.Join(filepath.Dir(name), ".parallax-"+rand.Text())
	err := create(temporary)
	if err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		_ = root.Remove(temporary) // it may not have been made
	}
	return err
}

func replaceWithLink(root *os.Root, name, target string) error {
	return replace(root, name, func(temporary string) error { return root.Symlink(target, temporary) })
}

// replaceWithFile shares the blocks of a file, where the filesystem can.
func replaceWithFile(root *os.Root, name string, contents io.Reader, mode fs.FileMode) error {
	return replace(root, name, func(temporary string) error {
		file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, contents)
		return errors.Join(err, file.Close())
	})
}

// unlink, unlike Remove, removes no folder.
func unlink(root *os.Root, name string) error {
	dir, err := openDir(root, filepath.Dir(name))
	if err != nil {
		return err
	}
	defer dir.Close()
	return syscall.Unlinkat(int(dir.Fd()), filepath.Base(name))
}

func isLink(info fs.FileInfo) bool { return info.Mode()&fs.ModeSymlink != 0 }

func ignore(err error, harmless ...error) error {
	for _, other := range harmless {
		if errors.Is(err, other) {
			return nil
		}
	}
	return err
}
