package agents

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

// sessionPath leaves out the tools in the real home, which a session with a scratch one cannot read.
func sessionPath(more ...string) string {
	own := filepath.SplitList(os.Getenv("PATH"))[0] // has parallax
	return strings.Join(slices.Concat([]string{own}, more, []string{"/usr/bin", "/bin"}), ":")
}

func newSandboxed(t *testing.T) sandboxed {
	w := sandboxed{newShielded(t)}
	w.Env = append(w.Env, "PATH="+sessionPath())
	w.Mount()
	return w
}

// atEachABI runs a test on the kernel's own Landlock, and as on older ones, with namespaces and without.
func atEachABI(t *testing.T, test func(t *testing.T, w sandboxed)) {
	for _, machine := range [][2]string{{"0", "auto"}, {"0", "off"}, {"6", "auto"}, {"4", "off"}, {"3", "auto"}} {
		abi, namespaces := machine[0], machine[1]
		t.Run("max_abi="+abi+",namespaces="+namespaces, func(t *testing.T) {
			w := newSandboxed(t)
			w.Run("config", "set", "sandbox.namespaces", namespaces)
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

func TestRunIsOneSessionThatCanBeUndone(t *testing.T) {
	w := newSandboxed(t)
	w.Sh("echo old >kept; echo old >gone")
	o := w.inSession(`echo new >kept; rm gone; echo out
		PARALLAX_SESSION=other sh -c 'echo x >claimed'
		(env -i setsid sh -c 'echo x >orphan' &); until test -s orphan; do sleep 0.01; done`, "--name", "coder")
	if o.Stdout != "out\n" {
		t.Error(o)
	}
	w.contains(o.Stderr, "session coder: 2 created, 1 modified, 1 deleted", fmt.Sprintf("parallax -C %s undo --session coder", w.Dir))
	w.contains(w.Run("audit", "--session", "coder"), "sandbox.started", `held=["read","write"`, "sandbox.exited", "session.ended")
	w.Run("undo", "--session", "coder")
	if got := w.Sh("ls; cat kept gone"); got != "gone\nkept\nold\nold\n" {
		t.Errorf("after the undo: %q", got)
	}
	if left, _ := os.ReadDir(w.Outside("tmp")); len(left) > 0 {
		t.Errorf("the session left %v", left)
	}
}

// line waits for a session to write a line to a file of the project.
func (w sandboxed) line(name string) string {
	w.t.Helper()
	var text []byte
	w.eventually("a line in "+name, func() bool {
		text, _ = os.ReadFile(w.Path(name))
		return strings.HasSuffix(string(text), "\n")
	})
	return strings.TrimSpace(string(text))
}

func TestRunMountsIfNeeded(t *testing.T) {
	w := sandboxed{newShielded(t)}
	if o := w.Try("run", "--", "no-such-program"); o.Code != 127 || w.Mounted() {
		t.Fatalf("%v\nmounted: %v", o, w.Mounted())
	}
	o := w.Start(w.Dir, "parallax", "run", "sh", "-c", "echo x >made").Wait()
	if o.Code != 0 || o.Stdout != "" || !w.Mounted() {
		t.Fatal(o)
	}
	if log := w.Log(0); len(log) != 1 || log[0].Created != 1 {
		t.Errorf("history has %+v", log)
	}
}

// Scenario 33.
func TestTheShellIsProtectedAsSoonAsRunEnds(t *testing.T) {
	w := sandboxed{newShielded(t)}
	w.Env = append(w.Env, "PATH="+sessionPath())
	w.Sh(harness.Repository)
	before := w.Manifest()
	w.Sh(`parallax run -- sh -c 'head -c 4M /dev/urandom | tee work > src/work; seq 9000 >> README.md; cksum work README.md src/*' > ../sums
		rm -rf src .git notes.txt work; echo oops > README.md`)
	w.Follow()

	log := w.Log(0)
	w.Rollback(log[slices.IndexFunc(log, func(s harness.Snapshot) bool { return s.Kind == "outside" })].ID)
	w.Sh(`cksum work README.md src/* | cmp - ../sums`)
	w.Rollback(1)
	w.Expect("after the rollback", before)
}

func TestRunRefusesBadOptions(t *testing.T) {
	w := newSandboxed(t)
	for _, c := range []struct {
		code  int
		says  string
		flags []string
	}{
		{2, "contradict", []string{"--offline", "--allow-host", "example.invalid"}},
		{2, "is not a host", []string{"--allow-host", "https://example.invalid/"}},
		{2, "cannot name a session", []string{"--name", "two words"}},
		{1, "no such file", []string{"--read", w.Outside("missing")}},
		{1, "parallax's keys", []string{"--read", w.stateDir()}},
	} {
		if o := w.startSession("echo x >ran", c.flags...).Wait(); o.Code != c.code || !strings.Contains(o.Stderr, c.says) {
			t.Error(o)
		}
	}
	w.Sh("test ! -e ran")
	w.contains(w.inSession("fails parallax run true").Stderr, "cannot start another")
}

func TestRunSummaryNamesWhatWasBlocked(t *testing.T) {
	w := newSandboxed(t)
	w.Sh("echo x >precious")
	w.setPolicy("deny:\n  - name: keep-it\n    path: precious\n")
	w.contains(w.inSession("fails rm precious").Stderr, "refused  access to a file, by the rule keep-it", "nothing changed")
}
