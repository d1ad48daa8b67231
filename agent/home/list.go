package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// labelEnding is that of the file beside a home that names its project, out of its sessions' reach.
const labelEnding = ".project"

// Label records whose home this is, and that it is used now.
func (h *Home) Label(project string) error {
	return os.WriteFile(h.path+labelEnding, []byte(project), 0o600)
}

// A Listed home is one of those in a folder.
type Listed struct {
	Path, Agent string
	// Project is empty, and Used is zero, if the label is gone.
	Project string
	Used    time.Time
	// Size is the room that it takes on the disk, without the user's files to which it links.
	Size int64
}

// List returns the homes in dir, by name.
func List(dir string) (all []Listed, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if !entry.IsDir() || strings.HasSuffix(entry.Name(), ".bases") {
			continue
		}
		l := Listed{Path: filepath.Join(dir, entry.Name())}
		_, l.Agent, _ = strings.Cut(entry.Name(), ".")
		if info, err := os.Stat(l.Path + labelEnding); err == nil {
			project, _ := os.ReadFile(l.Path + labelEnding) // it is then unknown
			l.Project, l.Used = string(project), info.ModTime()
		}
		l.Size = sizeOf(l.Path)
		all = append(all, l)
	}
	return all, nil
}

func sizeOf(dir string) (size int64) {
	const block = 512
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Sys().(*syscall.Stat_t).Blocks * block
			}
		}
		return nil // what cannot be listed does not count
	})
	return size
}
