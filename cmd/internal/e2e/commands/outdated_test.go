package commands

import (
	"os"
	"regexp"
	"strings"
	"testing"
	_ "unsafe" // for go:linkname

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// release is what the linker sets in a real build. A variable of the environment saves building one.
//
//go:linkname release parallax/engine.release
var release string

func init() { release = os.Getenv("TEST_RELEASE") }

func mountRelease(w *harness.Workspace, number string) {
	w.Env = append(w.Env, "TEST_RELEASE=0.10.0")
	succeeds(w, "env", "TEST_RELEASE="+number, copyProgram(w, "other"), "mount", w.Dir)
	w.Follow()
}

func TestCommandsNameAnOlderDaemonAndHowToRestartIt(t *testing.T) {
	w := harness.New(t)
	mountRelease(w, "0.9.0")
	var said string
	for _, args := range [][]string{{"list"}, {"mount"}, {"doctor"}, {"run", "true"}, {"status", "--json"}, {"log"}} {
		said = w.Start(w.Dir, append([]string{"parallax"}, args...)...).Wait().Stderr
		if strings.Count(said, "is older than this command: version 0.9.0") != 1 {
			t.Fatalf("%v said %q", args, said)
		}
	}
	w.ShIn(w.Scratch, regexp.MustCompile(`restart it with "(.*)"`).FindStringSubmatch(said)[1])
	w.Follow()
	if o := w.Try("status"); o.Stderr != "" || list(w)[0].Outdated {
		t.Errorf("after the restart: %v", o)
	}
}

func TestOnlyAnOlderDaemonIsToBeRestarted(t *testing.T) {
	for number, want := range map[string]string{"0.11.0": "^note: .* is newer .* use the parallax that mounted it\n$", "0.10.0": "^$"} {
		t.Run(number, func(t *testing.T) {
			w := harness.New(t)
			mountRelease(w, number)
			if o := w.Try("status"); o.Code != 0 || !regexp.MustCompile(want).MatchString(o.Stderr) {
				t.Error(o)
			}
		})
	}
}

func TestSetupCoversTheMountOfAnOlderDaemon(t *testing.T) {
	w := harness.New(t)
	mountRelease(w, "0.9.0")
	w.ShIn(w.Scratch, "rm state/parallax/stores/*/resume.json") // the first release writes none
	succeeds(w, "parallax", "setup", "--yes")
	w.Signal(unix.SIGTERM)
	succeeds(w, "parallax", "resume")
	w.Follow()
}

func TestAnotherVersionIsNotAskedWhatItMightIgnore(t *testing.T) {
	w := harness.New(t)
	mountRelease(w, "0.9.0")
	w.InSession("s", func() { w.Did("echo a > a; echo b > b") })
	for _, line := range []string{
		"undo 1 a", "undo 1..", "undo 1h", "undo 1 --session s", "undo --session last", "undo -p", "undo --merge", "undo --files-only",
		"diff --session s", "diff 1 *.go", "show 1..", "log --since 1h", "sessions",
	} {
		w.Refuses(1, "hint: the daemon of "+w.Dir+" is older", strings.Fields(line)...)
	}
	w.Holds("b", "b\n")
	for _, line := range []string{"diff 1 -- a", "diff 1h", "show 1", "log a --session s", "undo 1 --dry-run", "undo --dry-run", "undo --session s"} {
		if o := w.Try(strings.Fields(line)...); o.Code != 0 {
			t.Error(o)
		}
	}
}
