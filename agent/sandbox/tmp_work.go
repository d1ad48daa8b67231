package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallax/internal/fspath"
)

// What a session leaves in a temporary folder ends with it, unless it may be work. That moves to
// a new folder beside the scratch directory, and not to the name that the session gave it: in
// the real /tmp, a name such as node_modules would count for every project below.

const keptPrefix = "parallax-kept-"

// ownFolders names the folder of a scratch directory that stands for each shared one.
var ownFolders = map[string]string{"/tmp": "tmp-shared", "/var/tmp": "tmp-var", sharedMemory: "tmp-memory"}

// workspaceLink leads to the session's workspace. Off the record there is none, and nothing is kept.
func (s scratch) workspaceLink() string { return s.inScratch("workspace") }

// keepWork moves work out of the scratch directory, and tells where it is.
func (s scratch) keepWork(notice func(string)) error {
	workspace, _ := os.Readlink(s.workspaceLink())
	if workspace == "" {
		return nil
	}
	err := s.keep(s.tmp(), "$TMPDIR", holdsWorktree, notice) // tests leave whole repositories there
	for shared, own := range ownFolders {
		isWork := holdsCheckout
		if liesDirectlyIn(workspace, shared) { // so ../x is there, which nobody takes for a temporary file
			isWork = holdsData
		}
		err = errors.Join(err, s.keep(s.inScratch(own), shared, isWork, notice))
	}
	return err
}

func liesDirectlyIn(workspace, dir string) bool {
	return filepath.Dir(workspace) == fspath.Resolve(dir)
}

func (s scratch) keep(dir, seenAs string, isWork func(path string) bool, notice func(string)) error {
	_ = os.Chmod(dir, 0o700) // the session may have closed it, or had no such folder
	entries, _ := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !isWork(filepath.Join(dir, e.Name())) })
	if len(entries) == 0 {
		return nil
	}
	kept, err := os.MkdirTemp(filepath.Dir(s.path), keptPrefix)
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range entries {
		err = errors.Join(err, moveEntry(filepath.Join(dir, entry.Name()), filepath.Join(kept, entry.Name())))
		names = append(names, seenAs+"/"+entry.Name())
	}
	const mostNamed = 5
	if len(names) > mostNamed {
		names = append(names[:mostNamed], fmt.Sprint("and ", len(names)-mostNamed, " more"))
	}
	notice(fmt.Sprintf("a session's %s ends with it, so its work there is now in %s: %s", seenAs, kept, strings.Join(names, ", ")))
	return err
}

// moveEntry also moves a read-only folder, whose ".." the kernel must change.
func moveEntry(from, to string) error {
	if info, err := os.Lstat(from); err == nil && info.IsDir() {
		_ = os.Chmod(from, info.Mode()|0o200) // or else the rename fails
	}
	return os.Rename(from, to)
}

// holdsData passes over the empty files and folders on which a view has mounted. What cannot be read may hold some.
func holdsData(path string) (found bool) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if found = err != nil; !found && entry.Type().IsRegular() {
			info, err := entry.Info()
			found = err != nil || info.Size() > 0
		}
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

func holdsCheckout(path string) bool { return len(dotGits(path)) > 0 }

func holdsWorktree(path string) bool {
	return slices.ContainsFunc(dotGits(path), func(dotGit fs.FileInfo) bool { return dotGit.Mode().IsRegular() })
}

// dotGits looks in a folder and one level down, as for "$(mktemp -d)/copy".
func dotGits(dir string) (found []fs.FileInfo) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	folders := []string{dir}
	entries, _ := os.ReadDir(dir) // it may be closed
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, filepath.Join(dir, entry.Name()))
		}
	}
	for _, folder := range folders {
		if info, err := os.Lstat(filepath.Join(folder, ".git")); err == nil {
			found = append(found, info)
		}
	}
	return found
}
