// Package state owns what a user keeps about stores outside of any workspace.
//
// Each store that the user made or adopted has a directory here, named by its id.
// It also holds the store's keys, checkpoint and socket, which others own.
package state

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"parallax/internal/atomicfile"
)

const (
	knownName = "known.json"
	version   = 1
)

// Files are those that this package keeps in the directory of a store.
var Files = []string{knownName}

// Home is $XDG_STATE_HOME/parallax.
func Home() (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home := os.Getenv("HOME")
		if !filepath.IsAbs(home) {
			return "", errors.New("neither XDG_STATE_HOME nor HOME is set to an absolute path")
		}
		base = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(base, "parallax"), nil
}

// Dir is the directory of a store, whether or not it exists.
func Dir(id string) (string, error) {
	home, err := Home()
	return filepath.Join(home, "stores", filepath.Base(id)), err
}

// HomeOf returns the Home that the directory of a store lies in.
func HomeOf(dir string) string { return filepath.Dir(filepath.Dir(dir)) }

// NewID makes the directory for a new store.
func NewID() (string, error) {
	id := strings.ToLower(rand.Text()[:16])
	dir, err := Dir(id)
	if err != nil {
		return "", err
	}
	return id, os.MkdirAll(dir, 0o700)
}

// An Identity tells a directory from a copy of it, and stays when it is moved.
type Identity struct {
	Inode uint64 `json:"inode"`
	Born  int64  `json:"born"` // 0 if the filesystem does not say
}

// Identify returns the identity of a directory.
func Identify(root *os.Root) (Identity, error) {
	dir, err := root.Open(".")
	if err != nil {
		return Identity{}, err
	}
	defer dir.Close()
	var st unix.Statx_t
	if err := unix.Statx(int(dir.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_BTIME, &st); err != nil {
		return Identity{}, err
	}
	if st.Mask&unix.STATX_BTIME == 0 {
		return Identity{Inode: st.Ino}, nil
	}
	return Identity{st.Ino, st.Btime.Sec*1e9 + int64(st.Btime.Nsec)}, nil
}

// Known is what the user knows of a store.
type Known struct {
	Version   int      `json:"version"`
	Path      string   `json:"path"`                 // where it was last seen
	ExactPath []byte   `json:"exact_path,omitempty"` // the same, in the file alone, if it is not UTF-8
	Workspace Identity `json:"workspace"`
	Store     Identity `json:"store"`
	// Replaced says that the store was removed, and this one made in its place.
	Replaced bool `json:"replaced,omitempty"`
	// For a branch, Origin is the store that it was made from, and Branch its name there.
	Origin string `json:"origin,omitempty"`
	Branch string `json:"branch,omitempty"`
}

// ErrUnknown reports a store that this user has neither made nor adopted.
var ErrUnknown = errors.New("unknown store")

// Load returns nil, and no error, if the store was begun here and is not yet described.
func Load(id string) (*Known, error) {
	dir, err := Dir(id)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, knownName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(dir); err != nil {
			return nil, ErrUnknown
		}
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var known Known
	if json.Unmarshal(data, &known) != nil {
		return nil, ErrUnknown // adopting it mends that
	}
	if known.Version > version {
		return nil, fmt.Errorf("%s was written by a newer parallax", path)
	}
	known.Path = cmp.Or(string(known.ExactPath), known.Path)
	return &known, nil
}

// Save replaces the description of a store, all at once.
func Save(id string, known Known) error {
	dir, err := Dir(id)
	if err != nil {
		return err
	}
	return SaveIn(dir, known)
}

// SaveIn is Save, wherever the store's directory is.
func SaveIn(dir string, known Known) error {
	known.Version, known.ExactPath = version, nil
	if !utf8.ValidString(known.Path) {
		known.ExactPath = []byte(known.Path)
	}
	data, err := json.Marshal(known)
	if err != nil {
		return err
	}
	return atomicfile.WritePath(filepath.Join(dir, knownName), append(data, '\n'))
}

// Remove forgets a store that is gone for good.
func Remove(id string) error {
	dir, err := Dir(id)
	if err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// Disown says that a store's workspace has another store now, with the user's consent.
func Disown(id string) error {
	known, err := Load(id)
	if known == nil {
		return err
	}
	known.Workspace = Identity{}
	return Save(id, *known)
}

// StoreOf returns the id of the store that a workspace is known to have had, or "".
func StoreOf(workspace Identity) string {
	// Inode numbers are used again, so without a birth time another directory could match.
	if workspace.Born == 0 {
		return ""
	}
	for _, id := range IDs() {
		if known, _ := Load(id); known != nil && known.Workspace == workspace {
			return id
		}
	}
	return ""
}

// IDs lists the stores that have a directory here.
func IDs() (ids []string) {
	dir, err := Dir(".")
	if err != nil {
		return nil
	}
	stores, _ := os.ReadDir(dir)
	for _, store := range stores {
		ids = append(ids, store.Name())
	}
	return ids
}
