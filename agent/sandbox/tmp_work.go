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
	if !isFolder(dir) {
		return nil
	}
	s.unclose(dir, 0o700)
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
		err = errors.Join(err, s.move(filepath.Join(dir, entry.Name()), filepath.Join(kept, entry.Name())))
		names = append(names, seenAs+"/"+entry.Name())
	}
	const mostNamed = 5
	if len(names) > mostNamed {
		names = append(names[:mostNamed], fmt.Sprint("and ", len(names)-mostNamed, " more"))
	}
	notice(fmt.Sprintf("a session's %s ends with it, so its work there is now in %s: %s", seenAs, kept, strings.Join(names, ", ")))
	return err
}

// isFolder follows no symlink.
func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// unclose adds to the mode of a folder, which the session may have closed. What is then tried there reports a failure.
func (s scratch) unclose(path string, mode fs.FileMode) {
	place, err := s.openPlace()
	if err != nil {
		return
	}
	defer place.Close()
	if info, err := place.Lstat(s.fromPlace(path)); err == nil && info.IsDir() {
		_ = place.Chmod(s.fromPlace(path), info.Mode()|mode)
	}
}

// move also takes a read-only folder, whose ".." the kernel must change.
func (s scratch) move(from, to string) error {
	place, err := s.openPlace()
	if err != nil {
		return err
	}
	defer place.Close()
	s.unclose(from, 0o200)
	return place.Rename(s.fromPlace(from), s.fromPlace(to))
}

// openPlace opens the folder that holds the scratch directory, so that no symlink leads out of it. A session
// that shares that folder, as one without namespaces does /dev/shm, can forge a scratch directory for Sweep.
func (s scratch) openPlace() (*os.Root, error) { return os.OpenRoot(filepath.Dir(s.path)) }

func (s scratch) fromPlace(path string) string {
	name, _ := filepath.Rel(filepath.Dir(s.path), path) // both are absolute
	return name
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
	if !isFolder(dir) {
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
