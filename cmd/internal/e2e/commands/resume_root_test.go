//go:build root

package commands

import (
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

func TestAMountComesBackWithItsOptions(t *testing.T) {
	w := harness.New(t)
	w.Env = append(w.Env, "PARALLAX_REVIVE=")
	w.Mount("--allow-other")
	w.Kill()
	awaitRevival(w)
	w.Signal(unix.SIGTERM)
	succeeds(w, "parallax", "resume")
	w.Follow()
	harness.Mentions(t, w.Run("status"), "open to other users")
	harness.FailsSaying(t, w.Try("mount"), "already mounted")
	w.Run("mount", "--allow-other")
}
