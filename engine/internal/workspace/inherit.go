package workspace

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"parallax/engine/internal/config"
	"parallax/engine/internal/policy"
	"parallax/engine/internal/state"
	"parallax/internal/atomicfile"
)

// A branch has its project's settings and policy. The project's mount hides those files, so its
// daemon shares copies in its state directory, which the branches watch. Each keeps what it last
// found there in its own store, so that the loss of a state directory lifts no rule.

const sharedPrefix = "shared-"

var sharedNames = []string{config.FileName, policy.FileName}

// sharedByOrigin returns the path of a file that the project of a branch shares, or "".
func (d *Dir) sharedByOrigin(name string) string {
	if d.Origin == nil {
		return ""
	}
	dir, err := state.Dir(d.Origin.Store)
	if err != nil {
		return ""
	}
	return filepath.Join(dir, sharedPrefix+name)
}

// beginSharing comes before a branch is listed.
func (s *Settings) beginSharing() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shares = true
	return s.share()
}

// passOn brings the files from a project to its branches: each side does its half.
func (s *Settings) passOn() error {
	if s.dir.Origin != nil {
		return s.inherit()
	} else if s.shares || s.dir.Folder.HasBranches() {
		return s.share()
	}
	return nil
}

func (s *Settings) share() error {
	settings := s.dir.Files().Workspace
	for name, file := range map[string]config.File{config.FileName: settings, policy.FileName: policy.Beside(settings)} {
		text, err := file.Text()
		if err != nil { // loading reports it, and the branches keep what they have
			continue
		}
		if err := writeIfDifferent(s.state.Root(), sharedPrefix+name, text); err != nil {
			return err
		}
	}
	return nil
}

func (s *Settings) inherit() error {
	for _, name := range sharedNames {
		text, err := os.ReadFile(s.dir.sharedByOrigin(name))
		if err == nil {
			err = writeIfDifferent(s.dir.Folder.Root, name, text)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// writeIfDifferent leaves a file alone if it can, as each write makes a daemon look again.
func writeIfDifferent(dir *os.Root, name string, text []byte) error {
	if old, err := dir.ReadFile(name); err == nil && bytes.Equal(old, text) {
		return nil
	}
	return atomicfile.Write(dir, name, text)
}
