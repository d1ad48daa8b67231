package manifest

import (
	"errors"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// fixture makes a small tree and enters it.
func fixture(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(
		os.WriteFile("a", []byte("same"), 0o644),
		os.WriteFile("b", []byte("same"), 0o644),
		os.Link("a", "a2"),
		os.Link("b", "b2"),
		os.Symlink("a", "link"),
		os.Mkdir("dir", 0o755),
	)
	if err != nil {
		t.Fatal(err)
	}
}

func must(t *testing.T, take func(string) (Manifest, error)) Manifest {
	t.Helper()
	m, err := take(".")
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestEveryFactShowsWithoutTheHelpOfTimes(t *testing.T) {
	for name, change := range map[string]func() error{
		"contents":     func() error { return os.WriteFile("a", []byte("SAME"), 0) },
		"sticky bit":   func() error { return unix.Chmod("dir", 0o1755) },
		"xattr":        func() error { return unix.Setxattr("dir", "user.k", nil, 0) },
		"target":       func() error { return errors.Join(os.Remove("link"), os.Symlink("b", "link")) },
		"link pairs":   func() error { return unix.Renameat2(unix.AT_FDCWD, "a2", unix.AT_FDCWD, "b2", unix.RENAME_EXCHANGE) },
		"nested store": func() error { return os.WriteFile("dir/"+Store, nil, 0o644) },
	} {
		t.Run(name, func(t *testing.T) {
			fixture(t)
			before := must(t, Take)
			if err := change(); err != nil {
				t.Fatal(err)
			}
			if Diff(before.WithoutTimes(), must(t, Take).WithoutTimes()) == "" {
				t.Error("the change does not show")
			}
		})
	}
}

func TestTimesShowAndTheStoreDoesNot(t *testing.T) {
	fixture(t)
	before := must(t, Take)
	if err := errors.Join(os.Mkdir(Store, 0o700), os.Chtimes("a", time.Time{}, time.Unix(1, 1))); err != nil {
		t.Fatal(err)
	}
	after := must(t, Take)
	if Diff(before, after) == "" {
		t.Error("a new mtime does not show")
	}
	if diff := Diff(before.WithoutTimes(), after.WithoutTimes()); diff != "" {
		t.Errorf("more than the mtime shows:\n%s", diff)
	}
}

func TestPryReadsClosedFilesAndClosesThemAgain(t *testing.T) {
	fixture(t)
	open, _ := must(t, Take).Find("a")
	if err := os.Chmod("a", 0); err != nil {
		t.Fatal(err)
	}
	before := must(t, Take)
	if got, want := before.Complete(), os.Geteuid() == 0; got != want {
		t.Errorf("Complete() = %v, want %v", got, want)
	}
	if forced, _ := must(t, TakeForced).Find("a"); forced.Content != open.Content {
		t.Errorf("forced %v, want the contents of %v", forced, open)
	}
	if diff := Diff(before, must(t, Take)); diff != "" {
		t.Errorf("forcing left a trace:\n%s", diff)
	}
}
