package audit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

var errIrregular = errors.New("not a regular file")

// openRegular refuses what a cloned store could put in a file's place: a
// symlink would redirect appends, and a FIFO would block for ever.
func openRegular(dir *os.Root, name string, flag int) (*os.File, error) {
	if info, err := dir.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is %w", name, errIrregular)
	}
	return dir.OpenFile(name, flag|syscall.O_NONBLOCK, 0o600)
}

// readState returns at most maxLine bytes of a file, and nil only if it does
// not exist.
func readState(dir *os.Root, name string) ([]byte, error) {
	f, err := openRegular(dir, name, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxLine))
}

// writeState replaces a file durably and atomically.
func writeState(dir *os.Root, name string, data []byte) error {
	tmp := name + ".tmp"
	f, err := openRegular(dir, tmp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, dir.Remove(tmp))
	}
	return renameDurably(dir, tmp, name)
}

func renameDurably(dir *os.Root, from, to string) error {
	if err := dir.Rename(from, to); err != nil {
		return err
	}
	return syncDir(dir)
}

func syncDir(dir *os.Root) error {
	d, err := dir.Open(".")
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

func sizeOf(f *os.File) (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
