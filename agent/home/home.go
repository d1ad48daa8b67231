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
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A Home is one supervisor's hold on a private home. It is not for concurrent use.
type Home struct {
	path string
	root *os.Root
	top  *os.File // for the lock
	// What this supervisor has placed: true for a folder that it needs, false for a file or a link.
	placed map[string]bool
	shown  map[string]string // the targets of the links that Show has made
	ways   map[string]bool   // and the folders
	alone  bool

	writable []writableFile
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
	top, err := root.Open(".")
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return &Home{path: path, root: root, top: top, placed: map[string]bool{".": true}, shown: map[string]string{}, ways: map[string]bool{}}, nil
}

// Close lets go of the home, which stays.
func (h *Home) Close() error { return errors.Join(h.top.Close(), h.root.Close()) }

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
		err = unlink(h.root, name) // which spares a folder that another supervisor has just made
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
	} else if errors.Is(err, syscall.EINVAL) && !h.isCopy(name) {
		if err := h.setAside(name); err != nil {
			return err
		}
	}
	return replaceWithLink(h.root, name, target)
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
	return replaceWithFile(h.root, name, bytes.NewReader(contents), 0o600)
}

func (h *Home) holds(name string, contents []byte) bool {
	file, _, err := openRegular(h.root, name)
	if err != nil {
		return false
	}
	defer file.Close()
	present, err := io.ReadAll(io.LimitReader(file, int64(len(contents))+1))
	return err == nil && bytes.Equal(present, contents)
}

// setAside moves what a session has made out of the way.
func (h *Home) setAside(name string) error {
	return ignore(h.root.Rename(name, name+".aside-"+strings.ToLower(rand.Text()[:6])), fs.ErrNotExist)
}

// Enter begins a session in the home. If it is the only one, others wait here until it has furnished the home.
func (h *Home) Enter() {
	if h.alone = syscall.Flock(int(h.top.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil; !h.alone {
		h.share()
	}
}

// Alone reports whether Enter found no other session.
func (h *Home) Alone() bool { return h.alone }

// IfAlone does work unless another session uses the home by now. One that starts meanwhile waits.
func (h *Home) IfAlone(work func() error) error {
	defer h.share()
	if syscall.Flock(int(h.top.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return nil //nolint:nilerr // as said
	}
	return work()
}

// share marks the home as in use. A session can take the lock too, so the wait has an end.
func (h *Home) share() {
	const patience = 30 * time.Second
	for began := time.Now(); time.Since(began) < patience; time.Sleep(2 * time.Millisecond) {
		if !errors.Is(syscall.Flock(int(h.top.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
			return
		}
	}
}

// note is where a supervisor keeps something for the next. A session can forge it.
func note(subject string) string { return ".parallax/" + strings.ReplaceAll(subject, "/", "_") }

func (h *Home) recall(subject string, value any) bool {
	file, _, err := openRegular(h.root, note(subject))
	if err != nil {
		return false
	}
	defer file.Close()
	return json.NewDecoder(io.LimitReader(file, 16<<20)).Decode(value) == nil
}

func (h *Home) remember(subject string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return h.Put(note(subject), text)
}
