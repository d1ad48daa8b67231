package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAnOpenDirectoryIsFoundWhereverItGoes(t *testing.T) {
	scratch, err := filepath.EvalSymlinks(t.TempDir())
	if err = errors.Join(err, os.Mkdir(scratch+"/first", 0o700)); err != nil {
		t.Fatal(err)
	}
	dir, err := os.Open(scratch + "/first")
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()

	moved := scratch + "/second (deleted)"
	if err := errors.Join(os.Rename(scratch+"/first", moved), os.Mkdir(scratch+"/first", 0o700)); err != nil {
		t.Fatal(err)
	}
	if path, exists := pathOf(dir); path != moved || !exists {
		t.Errorf("it is at %q: %v", path, exists)
	}
	if err := os.Remove(moved); err != nil {
		t.Fatal(err)
	}
	if path, exists := pathOf(dir); exists {
		t.Errorf("once removed, it is at %q", path)
	}
}
