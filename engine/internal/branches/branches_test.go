package branches

import (
	"os"
	"path/filepath"
	"testing"

	"parallax/cow"
	"parallax/ipc"
)

func TestErasingTakesAllOfABranchAndNothingElse(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	top := filepath.Join(t.TempDir(), "id")
	b := cow.Branch{ID: "id", Dir: filepath.Join(top, "project")}
	for _, dir := range []string{"project/" + cow.FolderName, cow.BranchFilesName, "project" + ipc.BranchHomesSuffix, "found-1"} {
		if err := os.MkdirAll(filepath.Join(top, dir, "inside"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := removeDir(b); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(top); len(left) != 1 || left[0].Name() != "found-1" {
		t.Errorf("what is left is %v (%v), and should be found-1", left, err)
	}
}
