package harness

import (
	"errors"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/manifest"
)

// Manifest describes the project as it is now. On a mount, that also fills the
// kernel's caches.
func (w *Workspace) Manifest() manifest.Manifest {
	w.t.Helper()
	w.last = w.ManifestOf(w.Dir)
	return w.last
}

// ManifestOf describes any directory.
func (w *Workspace) ManifestOf(dir string) manifest.Manifest {
	w.t.Helper()
	w.progress()
	m, err := manifest.Take(dir)
	w.Check(err)
	return m
}

// Same ends the test if two manifests differ.
func (w *Workspace) Same(when string, want, got manifest.Manifest) {
	w.t.Helper()
	if diff := manifest.Diff(want, got); diff != "" {
		w.t.Fatalf("%s, the tree differs (-want +got):\n%s", when, diff)
	}
}

// Expect ends the test unless the project is exactly as in want.
func (w *Workspace) Expect(when string, want manifest.Manifest) {
	w.t.Helper()
	// By name first: a listing can refresh stale entries and so hide them.
	stale := w.lookUp(want)
	w.Same(when, want, w.Manifest())
	if stale != nil {
		w.t.Fatalf("%s, lookups disagree with listings:\n%v", when, stale)
	}
}

// lookUp checks that the names in want exist, and those seen last no longer do.
func (w *Workspace) lookUp(want manifest.Manifest) error {
	var errs []error
	wanted := make(map[string]manifest.Entry, len(want))
	for _, e := range want {
		wanted[e.Path] = e
		if _, err := os.Lstat(w.Path(e.Path)); err != nil {
			errs = append(errs, err)
		}
	}
	for _, e := range w.last {
		parent := wanted[path.Dir(e.Path)]
		if _, ok := wanted[e.Path]; ok || !parent.IsDir() || parent.Unreadable {
			continue
		}
		if _, err := os.Lstat(w.Path(e.Path)); !errors.Is(err, os.ErrNotExist) {
			errs = append(errs, errors.Join(errors.New(e.Path+" should be gone"), err))
		}
	}
	return errors.Join(errs...)
}

// RoundTrip rolls back to id, which must give want. It then takes that rollback
// back, and takes that back too, so the project ends as in want.
func (w *Workspace) RoundTrip(id ID, want manifest.Manifest) {
	w.t.Helper()
	present := w.Manifest()
	if manifest.Diff(want, present) == "" {
		w.t.Fatal("there is nothing to roll back")
	}
	id = w.Rollback(id).ID
	w.Expect("after the rollback", want)
	id = w.Rollback(id).ID
	w.Expect("after taking the rollback back", present)
	w.Rollback(id)
	w.Expect("after taking that back too", want)
}

// Write gives a file in the project new contents, and makes its parents.
func (w *Workspace) Write(name, contents string) {
	w.t.Helper()
	w.progress()
	w.Check(os.MkdirAll(filepath.Dir(w.Path(name)), 0o755))
	w.Check(os.WriteFile(w.Path(name), []byte(contents), 0o644))
}

// Read returns the contents of a file in the project.
func (w *Workspace) Read(name string) string {
	w.t.Helper()
	w.progress()
	contents, err := os.ReadFile(w.Path(name))
	w.Check(err)
	return string(contents)
}

// Holds fails the test unless a file in the project has these contents.
func (w *Workspace) Holds(name, want string) {
	w.t.Helper()
	if got := w.Read(name); got != want {
		w.t.Errorf("%s holds %.200q, want %.200q", name, got, want)
	}
}

// Stat describes a name in the project, without following a symlink.
func (w *Workspace) Stat(name string) (st unix.Stat_t) {
	w.t.Helper()
	if err := unix.Lstat(w.Path(name), &st); err != nil {
		w.t.Fatalf("lstat %s: %v", name, err)
	}
	return st
}
