package covered

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow"
)

func TestWorkspaceIsReachedOnlyFromBeneath(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// The covered tree lies elsewhere, so an answer from the workspace's own path would show.
	scratch, beneath := t.TempDir(), t.TempDir()
	root := scratch + "/project"
	check(errors.Join(
		os.MkdirAll(root+"/mounted", 0o700), os.Symlink("project", scratch+"/way"),
		os.Mkdir(beneath+"/"+cow.FolderName, 0o700), os.Symlink(root, beneath+"/link")))
	top, err := os.Open(beneath)
	check(err)
	defer top.Close()
	f := (&Tree{Top: top}).At(root)

	if entries, err := f.ReadDir(root); err != nil || len(entries) != 1 || entries[0].Name() != "link" {
		t.Errorf("the root lists %v, %v", entries, err)
	}
	for name, want := range map[string]string{root + "/link": root, scratch + "/way": "project"} {
		if target, err := f.Readlink(name); target != want {
			t.Errorf("%s leads to %q, %v", name, target, err)
		}
	}
	for name, want := range map[string]error{
		root + "/mounted": fs.ErrNotExist, scratch + "/way": unix.ENOTDIR, scratch + "/way/mounted": unix.ENOTDIR, root + "/link/mounted": unix.ENOTDIR,
	} {
		if _, err := f.ReadDir(name); !errors.Is(err, want) {
			t.Errorf("listing %s gave %v, want %v", name, err, want)
		}
	}

	var st unix.Stat_t
	check(unix.Stat(scratch, &st))
	f.Mount.Store(st.Dev)
	if _, err := f.ReadDir(scratch); !errors.Is(err, unix.EXDEV) {
		t.Errorf("listing the mount under another path gave %v", err)
	}
}
