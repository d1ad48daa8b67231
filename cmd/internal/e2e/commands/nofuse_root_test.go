//go:build root

package commands

import (
	"os"
	"slices"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestMountWithoutAccessToTheFuseDeviceSaysWhatToDo(t *testing.T) {
	w := harness.New(t)
	w.Write("file", "text")
	w.Check(os.WriteFile(w.Outside("closed"), nil, 0o600))
	argv := slices.Concat(
		[]string{"unshare", "--mount", "--propagation=private", "sh", "-ec", `mount --bind closed /dev/fuse; exec "$@"`, "sh"},
		asOrdinaryUser(w),
		[]string{parallaxAlone(w) + "/parallax", "mount", w.Dir},
	)
	if stderr := expectNoMount(t, w, argv...); !strings.Contains(stderr, "/dev/fuse") {
		t.Errorf("the error does not name the device:\n%s", stderr)
	}
}

func TestRootNeedsNoFusermount(t *testing.T) {
	w := harness.New(t)
	w.Env = append(w.Env, "PATH="+parallaxAlone(w))
	w.Mount()
	empty, mark := w.Manifest(), w.Mark()
	w.Write("file", "text")
	w.RoundTrip(mark, empty)
}
