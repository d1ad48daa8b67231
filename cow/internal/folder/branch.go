package folder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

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

// BecomeBranch gives a new store one hollow directory, like the top of the project, for its files.
func (f *Folder) BecomeBranch(origin Origin, top *os.File) error {
	if err := os.Mkdir(f.upperLink(), 0o700); err != nil {
		return err
	}
	if err := unix.Setxattr(f.upperLink(), tree.HollowMark, []byte("."), 0); err != nil {
		return fmt.Errorf("a branch needs a filesystem with extended attributes: %w", err)
	}
	if err := imitate(top, f.upperLink()); err != nil {
		return fmt.Errorf("give the branch the attributes of the project's directory: %w", err)
	}
	return f.SetOrigin(origin)
}

// imitate gives dir what new files inherit from model, and its other attributes. Like
// the rest of a branch, it does without those that only root could set.
func imitate(model *os.File, dir string) error {
	var st unix.Stat_t
	if err := unix.Fstat(int(model.Fd()), &st); err != nil {
		return err
	}
	xattrs, err := tree.XattrsAt(fmt.Sprintf("/proc/self/fd/%d/.", model.Fd()))
	failures := []error{err, unix.Chown(dir, -1, int(st.Gid))}
	for _, x := range xattrs {
		if x.Name != tree.HollowMark {
			failures = append(failures, unix.Setxattr(dir, x.Name, []byte(x.Value), 0))
		}
	}
	failures = slices.DeleteFunc(failures, func(err error) bool { return errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.ENOTSUP) })
	return errors.Join(append(failures, unix.Chmod(dir, st.Mode&0o7777))...)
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
