package covered

import (
	"errors"
	"io"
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

	check(errors.Join(os.WriteFile(beneath+"/.env", []byte("beneath"), 0o600), os.WriteFile(root+"/.env", nil, 0o600), unix.Mkfifo(beneath+"/pipe", 0o600)))
	file, err := f.Open(root + "/.env")
	check(err)
	defer file.Close()
	if text, err := io.ReadAll(file); string(text) != "beneath" {
		t.Errorf("read %q, %v", text, err)
	}
	for _, name := range []string{root, root + "/pipe", root + "/link", root + "/link/.env", scratch + "/way/.env"} {
		if _, err := f.Open(name); err == nil {
			t.Errorf("%s was opened", name)
		}
	}

	var st unix.Stat_t
	check(unix.Stat(scratch, &st))
	f.Mount.Store(st.Dev)
	if _, err := f.ReadDir(scratch); !errors.Is(err, unix.EXDEV) {
		t.Errorf("listing the mount under another path gave %v", err)
	}
}
