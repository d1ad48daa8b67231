package memory

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow"
)

func TestLetterCaseCountsOnlyWhereTheFilesystemSaysSo(t *testing.T) {
	for _, folds := range []bool{false, true} {
		f := NewFiles("/w", []string{"docs/AGENTS.md"}, func() []string { return nil }, func(path string) (string, error) {
			if folds && strings.EqualFold(path, "/w/"+cow.FolderName) {
				return "", unix.EINVAL
			}
			return "", unix.ENOENT
		})
		for path, want := range map[string]bool{"USER.md": true, "user.md": folds, "docs/agents.md": true, "docs/USER.md": false} {
			if f.Is(path) != want {
				t.Errorf("where cases fold is %v, %s is memory: %v", folds, path, !want)
			}
		}
	}
}
