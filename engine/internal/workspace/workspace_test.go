package workspace_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/event"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/workspace"
	"parallax/engine/internal/workspace/workspacetest"
	"parallax/ipc"
)

var must = workspacetest.Must

// use opens a workspace and its history, and closes it again.
func use(dir string, mode workspace.Mode) (id string, _ error) {
	w, err := workspace.Open(dir, mode, func(string) {})
	if err != nil {
		return "", err
	}
	_, err = w.History()
	return w.Dir.Folder.ID, errors.Join(err, w.Close())
}

func TestACopyIsObeyedOnlyOnceItIsAdopted(t *testing.T) {
	dir := workspacetest.Dir(t)
	if _, err := use(dir, workspace.ForCommand); !errors.Is(err, cow.ErrNoStore) {
		t.Fatalf("a command on an empty project gave %v", err)
	}
	original, err := use(dir, workspace.ForMount)
	must(t, err)
	copied := filepath.Join(t.TempDir(), "copy")
	must(t, exec.Command("cp", "-a", dir, copied).Run())
	if _, err := use(copied, workspace.ForMount); !strings.Contains(fit.Error(err), "not one that you made there") {
		t.Fatalf("mounting the copy gave %v", err)
	}
	adopted, err := use(copied, workspace.ForAdoption)
	must(t, err)
	for path, want := range map[string]string{dir: original, copied: adopted} {
		if id, err := use(path, workspace.ForCommand); id != want || err != nil || adopted == original {
			t.Errorf("%s has the id %q, want %q: %v", path, id, want, err)
		}
	}
}

func TestSettingsAreAuditedOnceAndOutlastAnInvalidFile(t *testing.T) {
	w, _ := workspacetest.Open(t)
	changed := w.Settings.Changed()
	for _, text := range []string{"chronicle: {max_snapshots: 77}", "chronicle: {max_snapshots: 77} # again", "chronicle: ["} {
		must(t, os.WriteFile(w.Dir.Files().Workspace.Path, []byte(text), 0o600))
		must(t, w.ReloadSettings())
		if got, entries := w.Settings.Retention().MaxSnapshots, workspacetest.Entries(t, w, "config"); got != 77 || len(entries) != 1 {
			t.Errorf("after %q, %d is in force, and the log has %q", text, got, entries)
		}
	}
	select {
	case <-changed:
	default:
		t.Error("nobody was told of the change")
	}
	if preview, err := w.Settings.Preview(); preview != nil || err != nil {
		t.Errorf("an invalid file would put %v in force: %v", preview, err)
	}
}

func TestADeletedStateDirectoryIsWrittenAgain(t *testing.T) {
	w, _ := workspacetest.Open(t)
	listener, token, err := w.Endpoint.Listen(func(string) {})
	must(t, err)
	defer listener.Close()
	digest, err := w.State.Digest("contents")
	must(t, err)
	stateDir := w.State.Path()
	must(t, os.RemoveAll(stateDir))

	must(t, w.Log.Record(event.Moved("a", "b")))
	saved, err := ipc.ReadToken(stateDir)
	must(t, err)
	report, err := audit.Verify(w.Log.Place())
	must(t, err)
	again, err := w.State.Digest("contents")
	must(t, err)
	if repairs := workspacetest.Entries(t, w, "state.repaired"); saved != token || again != digest || len(report.Breaks) > 0 || len(repairs) != 1 {
		t.Errorf("the token or the digest changed, or the chain has the breaks %v and the repairs %q", report.Breaks, repairs)
	}
}

func TestNothingUsesADrainedWorkspace(t *testing.T) {
	w, _ := workspacetest.Open(t)
	waiting, cancel := w.UntilClosing(t.Context())
	defer cancel()
	w.Drain()
	<-waiting.Done()
	if err := w.Use(func() error { return nil }); !errors.Is(err, apierror.ErrStopping) {
		t.Errorf("using it gave %v", err)
	}
}
