// Package workspacetest opens workspaces for tests that need no mount.
package workspacetest

import (
	"context"
	"testing"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/workspace"
)

// Dir returns an empty project, and gives the test a state directory and user's settings of its own.
func Dir(t *testing.T) string {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	return t.TempDir()
}

// Open returns a new workspace as a daemon has it, with history open, until the test ends.
func Open(t *testing.T) (*workspace.Workspace, *cow.Store) {
	t.Helper()
	w, err := workspace.Open(Dir(t), workspace.ForMount, func(string) {})
	Must(t, err)
	t.Cleanup(func() { Must(t, w.Close()) })
	store, err := w.History()
	Must(t, err)
	return w, store
}

// Entries returns the data of the audit entries of a type.
func Entries(t *testing.T, w *workspace.Workspace, kind string) (data []string) {
	t.Helper()
	Must(t, w.Log.Each(context.Background(), func(e audit.Entry) { data = append(data, string(e.Data)) }, kind))
	return data
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
