// Package atomicfile replaces files so that a reader, or a power cut, finds the old
// contents or the new, and never a part. The new contents are synced before the rename.
// A symlink in the file's place is replaced, not followed. A crash can leave a
// temporary file behind, named with a dot, the file's name and a random number.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write replaces a file in dir with one that only its owner can read.
func Write(dir *os.Root, name string, data []byte) error {
	return write(name, data, renameio.WithRoot(dir))
}

// WritePath is Write, for a file that is reached by its path.
func WritePath(path string, data []byte) error {
	return write(path, data, renameio.WithTempDir(filepath.Dir(path)))
}

// Rewrite is WritePath, but a file that exists keeps its permissions.
func Rewrite(path string, data []byte) error {
	return write(path, data, renameio.WithTempDir(filepath.Dir(path)), renameio.WithExistingPermissions())
}

func write(name string, data []byte, options ...renameio.Option) error {
	file, err := renameio.NewPendingFile(name, options...)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}

// SyncDir makes the renames in dir last. Until then a power cut can bring an old file back.
func SyncDir(dir *os.Root) error {
	file, err := dir.Open(".")
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
