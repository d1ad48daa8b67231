package restore

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/folder"
	"parallax/cow/internal/mounts"
	"parallax/cow/internal/past"
	"parallax/cow/internal/reserve"
	"parallax/cow/internal/tree"
)

// Records name files by path. They tell of a filesystem that is mounted inside the
// workspace only if it was there when they were written, and otherwise of what it covers.

// knownMounts is what the file holds.
type knownMounts struct {
	Version int `json:"version"`
	// Since has, for each inner mount, the position from which it has been part of the workspace.
	Since map[string]int64 `json:"since"`
}

// NoteMounts makes the filesystems that are now mounted inside the workspace a part of it.
// It comes before any change is captured.
func (r *Restorer) NoteMounts() error {
	return r.Tree.Locked(func() error {
		points, err := mounts.Here(r.Tree.RootFD())
		if err != nil {
			return fmt.Errorf("list the mounts inside the workspace: %w", err)
		}
		old, current := r.readMounts(), knownMounts{Version: 1, Since: map[string]int64{}}
		for _, point := range points {
			id := r.identify(point)
			current.Since[id] = min(old.since(id), r.Journal.End())
		}
		if old != nil && maps.Equal(old.Since, current.Since) {
			return nil
		}
		line, _ := json.Marshal(current) // it has only strings and numbers
		if err := r.Folder.Replace(folder.MountsFile, append(line, '\n')); !reserve.IsFull(err) {
			return err
		}
		return nil // a full disk must not stop a mount, and a rollback leaves alone what it does not know
	})
}

// readMounts returns nil for a store that has never noted any. A damaged file knows none.
func (r *Restorer) readMounts() *knownMounts {
	data, err := r.Folder.Root.ReadFile(folder.MountsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var known knownMounts
	if json.Unmarshal(data, &known) != nil || known.Version != 1 {
		return &knownMounts{}
	}
	return &known
}

// since takes the mounts of a store that has never noted any to have been there all along.
func (k *knownMounts) since(id string) int64 {
	if k == nil {
		return 0
	} else if pos, known := k.Since[id]; known {
		return pos
	}
	return past.Now
}

// identify names the directory or file at a path in a way that lasts through a restart.
func (r *Restorer) identify(path string) string {
	var st unix.Stat_t
	var filesystem unix.Statfs_t
	n := r.Tree.Root
	for base := range strings.SplitSeq(path, "/") {
		child, err := r.Tree.Lookup(tree.Name{Dir: n, Base: base}, &st)
		if err != nil {
			return path
		}
		defer r.Tree.Release(child, 1)
		n = child
	}
	_ = r.Tree.With(n, tree.Locate, func(f *tree.File) error { return unix.Fstatfs(f.FD, &filesystem) }) // some have no id anyway
	return fmt.Sprintf("%08x%08x:%d", uint32(filesystem.Fsid.Val[0]), uint32(filesystem.Fsid.Val[1]), st.Ino)
}

// mountPoints maps each to the position from which records tell of what is found there.
func (r *Restorer) mountPoints() (map[string]int64, error) {
	here, elsewhere, err := mounts.Everywhere(r.Tree.RootFD())
	if err != nil {
		return nil, fmt.Errorf("list the mounts inside the workspace: %w", err)
	}
	points, known := map[string]int64{}, r.readMounts()
	for _, point := range elsewhere {
		points[point] = 0 // we see what it covers
	}
	return points, r.Tree.Locked(func() error {
		for _, point := range here {
			points[point] = known.since(r.identify(point))
		}
		return nil
	})
}
