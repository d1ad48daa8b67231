package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// A sandboxed workspace is a mounted one, in which the test runs sessions.
type sandboxed struct{ shielded }

func newSandboxed(t *testing.T) sandboxed {
	w := sandboxed{newShielded(t)}
	w.Mount()
	return w
}

// atEachABI runs a test on the kernel's own Landlock, and as on older ones.
func atEachABI(t *testing.T, test func(t *testing.T, w sandboxed)) {
	for _, abi := range []string{"0", "6", "4", "3"} {
		t.Run("max_abi="+abi, func(t *testing.T) {
			w := newSandboxed(t)
			w.Run("config", "set", "sandbox.max_abi", abi)
			test(t, w)
		})
	}
}

func (w sandboxed) startSession(script string, flags ...string) *harness.Process {
	w.t.Helper()
	return w.Spawn(slices.Concat([]string{"run"}, flags, []string{"--", "sh", "-euc", script})...)
}

// inSession runs a script, of which every line must succeed.
func (w sandboxed) inSession(script string, flags ...string) harness.Outcome {
	w.t.Helper()
	const fails = `fails() { if "$@"; then echo "did not fail: $*" >&2; exit 9; fi; }` + "\n"
	o := w.startSession(fails+script, flags...).Wait()
	if o.Code != 0 {
		w.t.Fatal(o)
	}
	return o
}

// plant makes a file beside the project, and returns its path.
func (w sandboxed) plant(name, text string) string {
	w.t.Helper()
	w.Check(os.MkdirAll(filepath.Dir(w.Outside(name)), 0o755))
	w.Check(os.WriteFile(w.Outside(name), []byte(text), 0o755))
	return w.Outside(name)
}

func (w sandboxed) mentions(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestRunIsOneSessionThatCanBeUndone(t *testing.T) {
	w := newSandboxed(t)
	w.Sh("echo old >kept; echo old >gone")
	o := w.inSession(`echo new >kept; rm gone; echo out
		PARALLAX_SESSION=other sh -c 'echo x >claimed'
		(env -i setsid sh -c 'echo x >orphan' &); until test -s orphan; do sleep 0.01; done`, "--name", "coder")
	if o.Stdout != "out\n" {
		t.Error(o)
	}
	w.mentions(o.Stderr, "session coder: 2 created, 1 modified, 1 deleted", fmt.Sprintf("parallax -C %s undo --session coder", w.Dir))
	w.mentions(w.Run("audit", "--session", "coder"), "sandbox.started", `held=["read","write"`, "sandbox.exited", "session.ended")
	w.Run("undo", "--session", "coder")
	if got := w.Sh("ls; cat kept gone"); got != "gone\nkept\nold\nold\n" {
		t.Errorf("after the undo: %q", got)
	}
	if left, _ := os.ReadDir(w.Outside("tmp")); len(left) > 0 {
		t.Errorf("the session left %v", left)
	}
}
