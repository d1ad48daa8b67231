package audit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"parallax/internal/atomicfile"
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
	if err := atomicfile.Write(dir, name, data); err != nil {
		return err
	}
	return atomicfile.SyncDir(dir)
}

func sizeOf(f *os.File) (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
