package state

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"parallax/internal/atomicfile"
)

const resumeName = "resume.json"

// A Resume says that a workspace is to be mounted again, and how. It exists from a mount
// until the user unmounts.
type Resume struct {
	AllowOther bool `json:"allow_other,omitempty"`
	// Automatic says that the latest mount was not made by the user.
	Automatic bool `json:"automatic,omitempty"`
	// Revivals are the latest attempts to bring back a dead mount.
	Revivals []time.Time `json:"revivals,omitempty"`
	// Problem is why the latest attempt failed.
	Problem string `json:"problem,omitempty"`
}

// LoadResume returns nil for a store that is not to be mounted again. A file that cannot
// be parsed still says that it is, and gives the default options.
func LoadResume(id string) *Resume {
	dir, err := Dir(id)
	if err != nil {
		return nil
	}
	data, err := os.ReadFile(filepath.Join(dir, resumeName))
	if err != nil {
		return nil
	}
	var resume Resume
	if json.Unmarshal(data, &resume) != nil {
		return &Resume{}
	}
	return &resume
}

// Save replaces what is kept for a store, all at once.
func (r *Resume) Save(id string) error {
	dir, err := Dir(id)
	if err != nil {
		return err
	}
	return r.SaveIn(dir)
}

// SaveIn is Save, wherever the store's directory is.
func (r *Resume) SaveIn(dir string) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return atomicfile.WritePath(filepath.Join(dir, resumeName), append(data, '\n'))
}

// DropResume says that a store is not to be mounted again.
func DropResume(id string) error {
	dir, err := Dir(id)
	if err != nil {
		return err
	}
	return DropResumeIn(dir)
}

// DropResumeIn is DropResume, wherever the store's directory is.
func DropResumeIn(dir string) error {
	err := os.Remove(filepath.Join(dir, resumeName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
