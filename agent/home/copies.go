package home

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
)

// copiesFile lists the copies of the user's files that the last session was given.
const copiesFile = ".parallax-copies"

// KeepCopies removes the copies that an earlier session was given, and this one is not.
func (h *Home) KeepCopies(names []string) (err error) {
	const maxList = 1 << 20
	var earlier []byte
	if file, err := h.root.OpenFile(copiesFile, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			earlier, _ = io.ReadAll(io.LimitReader(file, maxList)) // at worst, a copy stays
		}
		_ = file.Close() // it was only read
	} else if len(names) == 0 {
		return nil
	}
	for name := range strings.SplitSeq(string(earlier), "\x00") {
		if info, missing := h.root.Lstat(name); missing == nil && !info.IsDir() && !slices.Contains(names, name) {
			err = errors.Join(err, ignore(h.root.Remove(name), fs.ErrNotExist))
		}
	}
	return errors.Join(err, h.Put(copiesFile, []byte(strings.Join(names, "\x00"))))
}
