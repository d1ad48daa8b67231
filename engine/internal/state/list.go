package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A List is a file in the directory of a store. Each of its items ends with a NUL, and
// several processes may add to it at once.
type List string

// The lists.
const (
	// Folders are those that were named to "mount", as paths from the top of the workspace.
	// Without this list, that was the top itself.
	Folders List = "folders"
	// Borrowers are the stores whose commits this workspace was mounted for. Without this
	// list, the user asked for the mount.
	Borrowers List = "borrowers"
)

// Read returns the items of the list in dir, and whether there is one.
func (l List) Read(dir string) (items []string, exists bool) {
	data, err := os.ReadFile(filepath.Join(dir, string(l)))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 }), !errors.Is(err, fs.ErrNotExist)
}

// Add makes the list if there is none.
func (l List) Add(dir string, items ...string) error {
	file, err := os.OpenFile(filepath.Join(dir, string(l)), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.Join(items, "\x00") + "\x00")
	return errors.Join(err, file.Sync(), file.Close())
}

// Remove does nothing if there is no list.
func (l List) Remove(dir string) error { return os.RemoveAll(filepath.Join(dir, string(l))) }
