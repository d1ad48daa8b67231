package workspace

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"parallax/audit"
	"parallax/engine/internal/state"
	"parallax/internal/atomicfile"
	"parallax/ipc"
)

// saltName is a file of the state directory. Without it, a digest in the audit log confirms no guess.
const saltName = "digest.salt"

// A State is the directory that a user keeps for a store, outside the workspace.
type State struct {
	home string // where commands look for it
	root atomic.Pointer[os.Root]

	mu   sync.Mutex
	salt []byte // nil until it is needed
}

func openState(id string) (*State, error) {
	home, err := state.Dir(id)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(home)
	if err != nil {
		return nil, err
	}
	s := &State{home: home}
	s.root.Store(root)
	return s, nil
}

// Root returns the directory. It changes when a daemon has to make the directory again.
func (s *State) Root() *os.Root { return s.root.Load() }

// Path returns where the directory is now, or should be made again.
func (s *State) Path() string {
	dir, err := s.Root().Open(".")
	if err != nil {
		return s.home
	}
	defer dir.Close()
	path, exists := pathOf(dir)
	if !exists {
		return s.home
	}
	return path
}

// Digest stands for contents in the audit log.
func (s *State) Digest(contents string) (string, error) {
	key, err := s.currentSalt()
	if err != nil {
		return "", fmt.Errorf("keep the salt of digests: %w", err)
	}
	mac := hmac.New(sha256.New, key)
	_, _ = io.WriteString(mac, contents)
	return hex.EncodeToString(mac.Sum(nil)), nil
}

func (s *State) currentSalt() ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.salt != nil {
		return s.salt, nil
	}
	value, err := s.Root().ReadFile(saltName)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(value) == 0 {
		value = []byte(rand.Text())
		err = atomicfile.Write(s.Root(), saltName, value)
	}
	if err == nil {
		s.salt = value
	}
	return value, err
}

// saveSalt writes the salt again, so that the digests in the audit log can still be checked.
func (s *State) saveSalt() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.salt == nil {
		return nil
	}
	return atomicfile.Write(s.Root(), saltName, s.salt)
}

func (s *State) dropSalt() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.salt = nil
	if err := s.Root().Remove(saltName); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

var neededState = slices.Concat(state.Files, audit.StateFiles, ipc.Files)

// missing lists the files that find does not find, or that are not the daemon's own.
func (s *State) missing(find func(name string) (fs.FileInfo, error)) (missing []string) {
	for _, name := range neededState {
		found, err := find(name)
		own, lost := s.Root().Lstat(name)
		if errors.Is(lost, fs.ErrNotExist) || lost == nil && (err != nil || !os.SameFile(found, own)) {
			missing = append(missing, name)
		}
	}
	return missing
}
