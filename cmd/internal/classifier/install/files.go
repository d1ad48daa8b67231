package install

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
)

// save writes what source gives to path. If sum is not empty, that must be its SHA-256.
func save(path string, source io.Reader, origin, sum string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), source)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return failure("nothing was installed; try again", "copying %s: %v", origin, err)
	}
	if got := fmt.Sprintf("%x", hash.Sum(nil)); sum != "" && got != sum {
		return failure("it is damaged, or not the version that docs/shield.md names; get it again",
			"%s has the wrong checksum: its SHA-256 is %s, not %s", origin, got, sum)
	}
	return nil
}

func copyFile(path, source, sum string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	return save(path, file, source, sum)
}

// firstFile returns the first of paths that is a regular file, or "".
func firstFile(paths ...string) string {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}
