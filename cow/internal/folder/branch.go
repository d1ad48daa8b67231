package folder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/tree"
)

const originVersion = 1

// UpperDir has the files of a branch. It lies beside the branch's workspace, where the mount does not hide it from the origin.
const UpperDir = Name + "-files"

// An Origin says which branch of which store a workspace is.
type Origin struct {
	Version int    `json:"version"`
	Store   string `json:"store"`
	Branch  string `json:"branch"` // its id
	Name    string `json:"name"`
}

// Origin returns nil unless the store is that of a branch. Its files then lie in UpperDir.
func (f *Folder) Origin() (*Origin, error) {
	data, err := f.Root.ReadFile(OriginFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	origin := new(Origin)
	if err == nil {
		err = json.Unmarshal(data, origin)
	}
	if err == nil && origin.Version != originVersion {
		err = ErrNewer
	}
	if err != nil {
		return nil, fmt.Errorf("read %s/%s: %w", Name, OriginFile, err)
	}
	return origin, nil
}

// upperLink is for a workspace that is not mounted yet, as the way leads through it.
func (f *Folder) upperLink() string { return f.Link() + "/../../" + UpperDir }

// OpenUpper opens the files of a branch.
func (f *Folder) OpenUpper() (*os.File, error) {
	workspace, err := f.Workspace.Open(".")
	if err != nil {
		return nil, err
	}
	defer workspace.Close()
	return os.OpenFile(fmt.Sprintf("/proc/self/fd/%d/../%s", workspace.Fd(), UpperDir), os.O_RDONLY|unix.O_DIRECTORY, 0)
}

// BecomeBranch gives a new store one hollow directory, with a mode, for its files.
func (f *Folder) BecomeBranch(origin Origin, mode fs.FileMode) error {
	if err := os.Mkdir(f.upperLink(), 0o700); err != nil {
		return err
	}
	if err := unix.Setxattr(f.upperLink(), tree.HollowMark, []byte("."), 0); err != nil {
		return fmt.Errorf("a branch needs a filesystem with extended attributes: %w", err)
	}
	if err := os.Chmod(f.upperLink(), mode); err != nil {
		return err
	}
	return f.SetOrigin(origin)
}

// SetOrigin replaces that of a branch.
func (f *Folder) SetOrigin(origin Origin) error {
	origin.Version = originVersion
	data, err := json.Marshal(origin)
	if err != nil {
		return err
	}
	return f.Replace(OriginFile, append(data, '\n'))
}

// HasBranches reports whether a branch has ever been made of the store.
func (f *Folder) HasBranches() bool { return f.Has(BranchesFile) }
