package commands

import (
	"os"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func expectInLog(t *testing.T, w *harness.Workspace, text string) {
	t.Helper()
	if log := w.Run("log"); !strings.Contains(log, text) {
		t.Errorf("%q is not in the log:\n%s", text, log)
	}
}

func TestShellFollowsItsOwnMount(t *testing.T) {
	harness.InEachShell(t, "shell-init", func(t *testing.T, w *harness.Workspace, term *harness.Terminal) {
		// One line, so that no prompt comes between the mount and the write.
		term.Enter(0, "parallax mount . 2>$SCRATCH/warnings && echo one >captured")
		expectInLog(t, w, "captured")
		if warnings, err := os.ReadFile(w.Outside("warnings")); err != nil || len(warnings) > 0 {
			t.Errorf("mount warned of a shell that follows it: %s (%v)", warnings, err)
		}
		term.Enter(2, "parallax status surplus")
		term.Enter(2, "parallax unmount . surplus")

		term.Enter(0, "parallax unmount && echo two >plain")
		if w.Mounted() {
			t.Fatal("the project is still mounted")
		}
		w.Holds("captured", "one\n")
		w.Holds("plain", "two\n")

		// Stepping out and in must not count as a visit.
		term.Enter(0, "cd - && test -d project")
		if term.Argv[0] == "zsh" {
			term.Enter(0, "(( $#dirstack == 2 ))")
		}
		w.Verify()
	})
}

func TestShellUnmountsFromASubdirectory(t *testing.T) {
	harness.InEachShell(t, "shell-init", func(t *testing.T, w *harness.Workspace, term *harness.Terminal) {
		term.Enter(0, "mkdir 'a b' && cd 'a b' && parallax mount .. && echo one >captured")
		expectInLog(t, w, "a b/")
		term.Enter(0, "parallax unmount .. && echo two >plain")
		if w.Mounted() {
			t.Fatal("the project is still mounted")
		}
		w.Holds("a b/plain", "two\n")
	})
}

func TestShellFollowsAMountMadeElsewhere(t *testing.T) {
	harness.InEachShell(t, "shell-init", func(t *testing.T, w *harness.Workspace, term *harness.Terminal) {
		w.Mount()
		if term.Argv[0] == "bash" {
			term.Enter(0, "true") // it has a hook before a prompt, and none before a command
		}
		term.Enter(0, "echo one >captured")
		expectInLog(t, w, "captured")
	})
}

func TestShellCompletion(t *testing.T) {
	for _, command := range []string{"completion", "shell-init"} {
		t.Run(command, func(t *testing.T) {
			harness.InEachShell(t, command, func(t *testing.T, w *harness.Workspace, term *harness.Terminal) {
				term.Enter(0, "cd ..")
				term.Enter(0, "parallax moun\tproj\t")
				if !w.Mounted() {
					t.Fatal("a command and a directory were not completed")
				}
				term.Enter(0, "parallax -C project snaps\t--mess\tcompleted")
				expectInLog(t, w, "mark: completed")
				term.Enter(0, "parallax completion zs\t>/dev/null")
			})
		})
	}
}
