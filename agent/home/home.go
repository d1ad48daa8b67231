// Package home owns the folder that a project's sessions have as their home.
//
// Sessions control all that is in it, and several may use it at once, while the code here runs
// unconfined. So it goes in only through os.Root, never reads where a symlink there leads, and
// puts each thing in place with one call. What a session has made is set aside, never deleted.
package home

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A Home is one supervisor's hold on a private home. It is not for concurrent use.
type Home struct {
	path string
	root *os.Root
	// What this supervisor has placed: true for a folder that it needs, false for a file or a link.
	placed map[string]bool
}

// Name is that of a project's home among the others. It needs no quotes in a shell or a #! line.
func Name(project string) string {
	const longest = 24
	plain := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, filepath.Base(project))
	sum := sha256.Sum256([]byte(project))
	return fmt.Sprintf("%s-%x", plain[:min(len(plain), longest)], sum[:6])
}

// Open makes the home at path, unless it exists.
func Open(path string) (*Home, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	} else if err := os.Chmod(path, 0o700); err != nil { // a session may have changed it
		return nil, err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	return &Home{path: path, root: root, placed: map[string]bool{".": true}}, nil
}

// Close lets go of the home, which stays.
func (h *Home) Close() error { return h.root.Close() }

// Path is where the home lies.
func (h *Home) Path() string { return h.path }

// Mkdir makes name a folder of the home's own, and each folder above it.
func (h *Home) Mkdir(name string) error {
	if h.placed[name] {
		return nil
	} else if !filepath.IsLocal(name) {
		return fmt.Errorf("%q is not a name in the home", name)
	} else if err := h.Mkdir(filepath.Dir(name)); err != nil {
		return err
	}
	err := h.makeDir(name)
	h.placed[name] = err == nil
	return err
}

func (h *Home) makeDir(name string) error {
	info, err := h.root.Lstat(name)
	switch {
	case err != nil:
		err = nil
	case info.IsDir():
		return nil
	case isLink(info):
		err = syscallIn(h.root, name, syscall.Unlinkat) // which spares a folder that another supervisor has just made
	default:
		err = h.setAside(name)
	}
	if err := ignore(err, fs.ErrNotExist, syscall.EISDIR); err != nil {
		return err
	}
	return ignore(h.root.Mkdir(name, 0o700), fs.ErrExist)
}

// Link makes name a symlink to target.
func (h *Home) Link(name, target string) error {
	if err := h.Mkdir(filepath.Dir(name)); err != nil {
		return err
	}
	h.placed[name] = false
	return h.link(name, target)
}

func (h *Home) link(name, target string) error {
	present, err := h.root.Readlink(name)
	if err == nil && present == target {
		return nil
	} else if errors.Is(err, syscall.EINVAL) {
		if err := h.setAside(name); err != nil {
			return err
		}
	}
	return h.replace(name, func(temporary string) error { return h.root.Symlink(target, temporary) })
}

// Put makes name a file with these contents, in place of any file or link.
func (h *Home) Put(name string, contents []byte) error {
	if err := h.Mkdir(filepath.Dir(name)); err != nil {
		return err
	}
	h.placed[name] = false
	switch info, err := h.root.Lstat(name); {
	case err != nil:
	case info.IsDir():
		if err := h.setAside(name); err != nil {
			return err
		}
	case info.Mode().IsRegular() && h.holds(name, contents):
		return nil
	}
	return h.replace(name, func(temporary string) error {
		file, err := h.root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = file.Write(contents)
		return errors.Join(err, file.Close())
	})
}

func (h *Home) holds(name string, contents []byte) bool {
	file, err := h.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may be a pipe by now
	if err != nil {
		return false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return false
	}
	present, err := io.ReadAll(io.LimitReader(file, int64(len(contents))+1))
	return err == nil && bytes.Equal(present, contents)
}

// replace has create make a thing beside name, and moves it there.
func (h *Home) replace(name string, create func(temporary string) error) error {
	temporary := filepath.Join(filepath.Dir(name), ".parallax-"+rand.Text())
	err := create(temporary)
	if err == nil {
		err = h.root.Rename(temporary, name)
	}
	if err != nil {
		_ = h.root.Remove(temporary) // it may not have been made
	}
	return err
}

// setAside moves what a session has made out of the way.
func (h *Home) setAside(name string) error {
	return ignore(h.root.Rename(name, name+".aside-"+strings.ToLower(rand.Text()[:6])), fs.ErrNotExist)
}

func syscallIn(root *os.Root, name string, call func(dir int, name string) error) error {
	dir, err := root.OpenFile(filepath.Dir(name), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	return call(int(dir.Fd()), filepath.Base(name))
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
