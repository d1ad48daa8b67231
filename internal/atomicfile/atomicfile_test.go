package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantFile(t *testing.T, path, text string, mode fs.FileMode) {
	t.Helper()
	data, readErr := os.ReadFile(path)
	info, statErr := os.Lstat(path)
	check(t, readErr, statErr)
	if string(data) != text || info.Mode() != mode {
		t.Errorf("%s holds %q with mode %v, want %q and %v", path, data, info.Mode(), text, mode)
	}
}

func TestOnlyRewriteKeepsPermissions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	check(t, Rewrite(path, []byte("new")))
	wantFile(t, path, "new", 0o600)
	check(t, os.Chmod(path, 0o664), Rewrite(path, []byte("shared")))
	wantFile(t, path, "shared", 0o664)
	check(t, WritePath(path, []byte("private")))
	wantFile(t, path, "private", 0o600)
}

func TestWriteGoesByDescriptorAndFollowsNoSymlink(t *testing.T) {
	top := t.TempDir()
	before, after := filepath.Join(top, "before"), filepath.Join(top, "after")
	check(t, os.Mkdir(before, 0o700))
	dir, err := os.OpenRoot(before)
	check(t, err)
	defer dir.Close()
	check(t, os.Rename(before, after), dir.WriteFile("target", []byte("kept"), 0o600), dir.Symlink("target", "link"))
	check(t, Write(dir, "link", []byte("new")), SyncDir(dir))
	wantFile(t, filepath.Join(after, "link"), "new", 0o600)
	wantFile(t, filepath.Join(after, "target"), "kept", 0o600)
}

func TestAFailureLeavesNoTemporaryFile(t *testing.T) {
	top := t.TempDir()
	check(t, os.Mkdir(filepath.Join(top, "dir"), 0o700))
	if WritePath(filepath.Join(top, "dir"), nil) == nil {
		t.Error("a file replaced a directory")
	}
	if left, err := os.ReadDir(top); len(left) != 1 {
		t.Errorf("the directory holds %v (%v)", left, err)
	}
}
