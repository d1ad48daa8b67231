package commands

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// copyProgram puts a copy of parallax into a folder of the scratch folder.
func copyProgram(w *harness.Workspace, dir string) string {
	program, err := exec.LookPath("parallax")
	w.Check(err)
	w.Check(os.MkdirAll(w.Outside(dir), 0o755))
	copied := filepath.Join(w.Outside(dir), "parallax")
	succeeds(w, "cp", program, copied)
	return copied
}

func succeeds(w *harness.Workspace, argv ...string) harness.Outcome {
	o := w.Start(w.Scratch, argv...).Wait()
	if o.Code != 0 {
		w.Check(fmt.Errorf("%v", o))
	}
	return o
}

// awkward is the name of a folder that needs quoting everywhere.
const awkward = `it's a "b\in" $x 100%`

// The PATH of a login shell lacks parallax, as on Debian before the end of ~/.profile.
const barePath = "PATH=/usr/bin:/bin"

func TestALoginMountsAgainAndItsShellFollows(t *testing.T) {
	for _, dialect := range harness.Shells {
		shell := dialect.Argv[0]
		t.Run(shell, func(t *testing.T) {
			w := harness.New(t)
			w.ShIn(w.Outside("home"), `printf 'case $- in *i*) ;; *) return ;; esac' >.bashrc; echo '. ~/.bashrc' >.profile
				mkdir zsh; echo 'ZDOTDIR=~/zsh; skip_global_compinit=1' >.zshenv`)
			succeeds(w, "env", "SHELL=/bin/"+shell, copyProgram(w, "home/"+awkward), "setup", "--yes")
			w.Mount()

			w.Signal(unix.SIGTERM)
			if o := succeeds(w, "env", barePath, shell, "-l", "-c", "true"); o.Stdout+o.Stderr != "" {
				t.Errorf("a login was not silent: %v", o)
			}
			w.Follow()

			w.Signal(unix.SIGTERM)
			dialect.Argv = []string{"env", barePath, shell, "-l"}
			term := harness.OpenTerminal(t, w, dialect)
			term.Enter(0, "cd project && echo one >captured")
			w.Follow()
			expectInLog(t, w, "captured")
			term.Enter(0, "parallax unmount --all")
			succeeds(w, "env", barePath, shell, "-l", "-c", "true")
			if w.Mounted() {
				t.Error("a login mounted what the user had unmounted")
			}
		})
	}
}

func TestStartFilesWorkAfterParallaxIsUninstalled(t *testing.T) {
	w := harness.New(t)
	program := copyProgram(w, "bin")
	succeeds(w, program, "setup", "--yes", "bash", "zsh", "fish")
	w.Check(os.Remove(program))
	for _, shell := range []string{"sh", "bash", "zsh", "fish"} {
		if o := succeeds(w, "env", barePath, shell, "-l", "-c", "true"); o.Stdout+o.Stderr != "" {
			t.Error(o)
		}
	}
}

func TestSetupAsks(t *testing.T) {
	w := harness.New(t)
	term := harness.OpenTerminal(t, w, harness.Shells[0])
	for i, c := range []struct {
		answer string
		code   int
	}{{"", 1}, {"n", 1}, {"y", 0}} {
		go func() {
			harness.Soon(func() bool { return strings.Count(term.Screen(), "[y/N]") > i })
			fmt.Fprintln(term.Keyboard, c.answer)
		}()
		term.Enter(c.code, "parallax setup bash")
		if _, err := os.Stat(w.Outside("home/.bashrc")); (err == nil) != (c.code == 0) {
			t.Fatalf("after the answer %q: %v", c.answer, err)
		}
	}
	term.Enter(0, "parallax setup bash") // with nothing to change, there is no question
}

func TestTheUnitOfSetupMountsAgain(t *testing.T) {
	w := harness.New(t)
	w.Check(os.MkdirAll(w.Outside("run/systemd"), 0o700))
	w.Env = append(w.Env, "XDG_RUNTIME_DIR="+w.Outside("run"))
	before := w.ManifestOf(w.Outside("home"))
	program := copyProgram(w, "my bin")
	succeeds(w, program, "setup", "--yes", "fish")
	harness.Mentions(t, succeeds(w, program, "setup", "fish").Stdout, "Nothing to change")
	unit, err := os.ReadFile(w.Outside("home/.config/systemd/user/default.target.wants/parallax-resume.service"))
	w.Check(err)

	w.Mount()
	w.Signal(unix.SIGTERM)
	settings := regexp.MustCompile(`(?m)^Environment=(.*)\nExecStart=:(.*)$`).FindSubmatch(unit)
	if settings == nil {
		t.Fatalf("the unit is:\n%s", unit)
	}
	w.ShIn(w.Scratch, fmt.Sprintf("env -i %s %s %s", barePath, settings[1], settings[2]))
	w.Follow()

	succeeds(w, program, "setup", "--remove", "--yes")
	w.Same("after --remove", before.WithoutTimes(), w.ManifestOf(w.Outside("home")).WithoutTimes())
}

func TestAShellInASessionMountsNothing(t *testing.T) {
	w := harness.New(t)
	other := w.Another("other")
	succeeds(w, "parallax", "setup", "--yes", "bash")
	other.Mount()
	other.Signal(unix.SIGTERM)
	w.Mount()
	if o := w.Try("run", "--", "bash", "-c", ". ~/.bashrc 2>&1"); o.Code != 0 || o.Stdout != "" || other.Mounted() {
		t.Errorf("mounted: %v, after %v", other.Mounted(), o)
	}
	for _, command := range []string{"list", "unmount --all"} {
		harness.FailsSaying(t, w.Try("run", "--", "sh", "-c", "parallax "+command), "cannot be used inside a session")
	}
}
