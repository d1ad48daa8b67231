package home

import (
	"errors"
	"os"
	"path/filepath"
)

// Show makes a file or folder of the user's appear at name. It yields to what Put, Link and Mkdir
// have placed, so it comes after them. A folder that the home has too shows the entries of both,
// unless the session may write the user's: then what it makes there must reach the user.
func (h *Home) Show(name, target string, writable bool) error {
	if covered, err := h.makeWay(filepath.Dir(name), filepath.Dir(target)); covered || err != nil {
		return err
	}
	return h.show(name, target, writable)
}

// makeWay makes the folders down to dir, unless a link to the user's folder already leads there.
func (h *Home) makeWay(dir, target string) (covered bool, err error) {
	if isDir, placed := h.placed[dir]; placed {
		return !isDir, nil
	} else if covered, err := h.makeWay(filepath.Dir(dir), filepath.Dir(target)); covered || err != nil {
		return covered, err
	} else if present, _ := h.root.Readlink(dir); present == target {
		return true, nil
	}
	return false, h.makeDir(dir)
}

func (h *Home) show(name, target string, writable bool) error {
	needed, placed := h.placed[name]
	if placed && !needed {
		return nil
	}
	if info, err := h.root.Lstat(name); !needed && (writable || err != nil || !info.IsDir()) {
		return h.link(name, target)
	}
	var err error
	entries, _ := os.ReadDir(target) // what cannot be listed has nothing to show
	for _, entry := range entries {
		err = errors.Join(err, h.show(filepath.Join(name, entry.Name()), filepath.Join(target, entry.Name()), writable))
	}
	return err
}
