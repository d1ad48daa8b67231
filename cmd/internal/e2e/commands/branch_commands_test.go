package commands

import (
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestBranchNewAndPath(t *testing.T) {
	w := harness.New(t)
	w.Sh(`echo one >file`)
	w.Mount()
	b := w.Branch("try")
	b.Sh(`test "$(cat file)" = one; echo two >file`)
	w.Sh(`test "$(cat file)" = one`)
	w.Refuses(1, "exists already", "branch", "new", "try")
}
