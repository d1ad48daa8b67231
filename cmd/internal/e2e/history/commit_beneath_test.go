package history

import (
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// Git goes through the mount even from a shell beneath it, so the edit and the accident are two commands.
func TestAnAccidentJustAfterACommitIsTheLastCommand(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Sh(harness.Monorepo)
	beneath := w.MountOver()
	beneath.Sh("echo edited >lib/code")
	w.Sh("git commit -qam third")
	w.AwaitBaseline()
	beneath.Sh("rm -rf lib .git")

	if said := w.Run("undo"); strings.Contains(said, "((") {
		t.Error(said)
	}
	w.Holds("lib/code", "edited\n")
	harness.Mentions(t, w.Sh("git fsck; git log -1"), "third")
}
