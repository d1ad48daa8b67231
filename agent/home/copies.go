package home

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
)

// copiesFile lists the copies of the user's files that the last session was given.
const copiesFile = ".parallax-copies"

// copies returns that list.
func (h *Home) copies() []string {
	const maxList = 1 << 20
	file, _, err := openRegular(h.root, copiesFile)
	if err != nil {
		return nil
	}
	defer file.Close()
	list, _ := io.ReadAll(io.LimitReader(file, maxList)) // at worst, a copy stays
	return strings.Split(string(list), "\x00")
}

// isCopy reports whether a file was given to a session, and not made by one.
func (h *Home) isCopy(name string) bool {
	info, err := h.root.Lstat(name)
	return err == nil && info.Mode().IsRegular() && slices.Contains(h.copies(), name)
}

// KeepCopies removes the copies that an earlier session was given, and this one is not.
func (h *Home) KeepCopies(names []string) (err error) {
	earlier := h.copies()
	if earlier == nil && len(names) == 0 {
		return nil
	}
	for _, name := range earlier {
		if info, missing := h.root.Lstat(name); missing == nil && !info.IsDir() && !slices.Contains(names, name) {
			err = errors.Join(err, ignore(h.root.Remove(name), fs.ErrNotExist))
		}
	}
	return errors.Join(err, h.Put(copiesFile, []byte(strings.Join(names, "\x00"))))
}
