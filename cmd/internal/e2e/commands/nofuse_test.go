package commands

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// parallaxAlone returns a folder that holds parallax and no other program.
func parallaxAlone(w *harness.Workspace) string {
	self, err := exec.LookPath("parallax")
	w.Check(err)
	w.Check(os.Mkdir(w.Outside("bin"), 0o755))
	w.Check(os.Link(self, w.Outside("bin/parallax")))
	return w.Outside("bin")
}

// asOrdinaryUser returns the start of a command line that drops root, if the
// test has it. It then hands the workspace to the user nobody.
func asOrdinaryUser(w *harness.Workspace) []string {
	if os.Geteuid() != 0 {
		return nil
	}
	w.ShIn(w.Scratch, `chown 65534:65534 . project home tmp`)
	return []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}
}

// expectNoMount runs a mount command that must fail and leave the project alone.
func expectNoMount(t *testing.T, w *harness.Workspace, argv ...string) (stderr string) {
	t.Helper()
	before := w.Manifest()
	o := w.Start(w.Scratch, argv...).Wait()
	if o.Code != 1 || strings.Count(o.Stderr, "hint:") != 1 {
		t.Errorf("want exit 1 and one error with a hint, got %v", o)
	}
	if w.Mounted() {
		t.Error("something is mounted")
	}
	w.Expect("after the failed mount", before)
	return o.Stderr
}

func TestMountWithoutFusermountSaysWhatToDo(t *testing.T) {
	w := harness.New(t)
	w.Write("file", "text")
	argv := append(asOrdinaryUser(w), "env", "PATH="+parallaxAlone(w), "parallax", "mount", w.Dir)

	// Where /dev/fuse is closed to the user too, either may be named.
	if stderr := expectNoMount(t, w, argv...); !strings.Contains(stderr, "fusermount") && !strings.Contains(stderr, "/dev/fuse") {
		t.Errorf("the error does not name what is missing:\n%s", stderr)
	}
}
