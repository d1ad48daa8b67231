package fs

import (
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestPOSIXSuitePassesInABranch(t *testing.T) {
	passPOSIXSuite(t, harness.MountedWith(t, "true").Branch("x"))
}

func TestReadingABranchChangesNothingThatTarNotices(t *testing.T) {
	x := harness.MountedWith(t, "mkdir -p a/b/c; echo text >a/b/c/file").Branch("x")
	if got := x.Sh("tar cf ~/all.tar . && tar xOf ~/all.tar"); got != "text\n" {
		t.Errorf("the archive has %q", got)
	}
}
