package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// A shellDialect is what the tests must say differently to each shell.
type shellDialect struct {
	argv   []string // starts it without anyone's settings
	setup  string   // what a user's settings would have done
	load   string   // runs the output of "parallax %s"
	status string
}

var shellDialects = []shellDialect{
	{[]string{"bash", "--norc", "--noprofile"}, "set -u", `eval "$(parallax %s bash)"`, "$?"},
	{[]string{"zsh", "--no-rcs"}, "setopt nounset autopushd; autoload -Uz compinit; compinit -u -D", `eval "$(parallax %s zsh)"`, "$?"},
	{[]string{"fish", "--no-config"}, "true", "parallax %s fish | source", "$status"},
}

// A terminal is an interactive shell that a test types into.
type terminal struct {
	shellDialect
	t        *testing.T
	w        *harness.Workspace
	keyboard *os.File
	lines    int
}

// inEachShell runs a test in a shell that has loaded the output of a parallax command, and is inside the project.
func inEachShell(t *testing.T, command string, test func(*testing.T, *harness.Workspace, *terminal)) {
	for _, dialect := range shellDialects {
		t.Run(dialect.argv[0], func(t *testing.T) {
			w := harness.New(t)
			term := openTerminal(t, w, dialect)
			term.enter(0, dialect.setup)
			term.enter(0, fmt.Sprintf(dialect.load, command))
			term.enter(0, "cd project")
			test(t, w, term)
		})
	}
}

func openTerminal(t *testing.T, w *harness.Workspace, dialect shellDialect) *terminal {
	master, slave := openPTY(w)
	defer slave.Close()
	screen, err := os.Create(w.Outside("screen"))
	w.Check(err)
	go io.Copy(screen, master) //nolint:errcheck // it ends with an error when the terminal closes

	// Without this folder, fish starts a job that reads every manual page.
	w.Check(os.MkdirAll(w.Outside("home/.local/share/fish/generated_completions"), 0o755))
	shell := exec.Command(dialect.argv[0], dialect.argv[1:]...)
	shell.Dir, shell.Env = w.Scratch, append(slices.Clone(w.Env), "TERM=vt100", "SCRATCH="+w.Scratch)
	shell.Stdin, shell.Stdout, shell.Stderr = slave, slave, slave
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	w.Check(shell.Start())
	term := &terminal{shellDialect: dialect, t: t, w: w, keyboard: master}
	t.Cleanup(func() {
		_ = shell.Process.Kill()
		_ = shell.Wait()
		master.Close()
		screen.Close()
		if t.Failed() {
			t.Logf("the terminal showed:\n%q", term.screen())
		}
	})
	return term
}

func openPTY(w *harness.Workspace) (master, slave *os.File) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	w.Check(err)
	master = os.NewFile(uintptr(fd), "/dev/ptmx")
	w.Check(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	w.Check(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 50, Col: 200}))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	w.Check(err)
	slave, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	w.Check(err)
	return master, slave
}

func (term *terminal) screen() string {
	text, _ := os.ReadFile(term.w.Outside("screen"))
	return strings.ReplaceAll(string(text), "\x00", "")
}

// enter types a line, and waits for it to end with that exit code.
func (term *terminal) enter(code int, line string) {
	term.t.Helper()
	term.lines++
	name := fmt.Sprint("status", term.lines)
	_, err := fmt.Fprintf(term.keyboard, "%s; echo %s >$SCRATCH/%s\n", line, term.status, name)
	term.w.Check(err)
	var got []byte
	if !soon(func() bool { got, _ = os.ReadFile(term.w.Outside(name)); return len(got) > 0 }) {
		term.t.Fatalf("%q did not end", line)
	}
	if string(got) != fmt.Sprintln(code) {
		term.t.Fatalf("%q gave exit code %s, want %d", line, strings.TrimSpace(string(got)), code)
	}
}

func expectInLog(t *testing.T, w *harness.Workspace, text string) {
	t.Helper()
	if log := w.Run("log"); !strings.Contains(log, text) {
		t.Errorf("%q is not in the log:\n%s", text, log)
	}
}

func TestShellFollowsItsOwnMount(t *testing.T) {
	inEachShell(t, "shell-init", func(t *testing.T, w *harness.Workspace, term *terminal) {
		// One line, so that no prompt comes between the mount and the write.
		term.enter(0, "parallax mount . 2>$SCRATCH/warnings && echo one >captured")
		expectInLog(t, w, "captured")
		if warnings, err := os.ReadFile(w.Outside("warnings")); err != nil || len(warnings) > 0 {
			t.Errorf("mount warned of a shell that follows it: %s (%v)", warnings, err)
		}
		term.enter(2, "parallax status surplus")
		term.enter(2, "parallax unmount . surplus")

		term.enter(0, "parallax unmount && echo two >plain")
		if w.Mounted() {
			t.Fatal("the project is still mounted")
		}
		w.Holds("captured", "one\n")
		w.Holds("plain", "two\n")

		// Stepping out and in must not count as a visit.
		term.enter(0, "cd - && test -d project")
		if term.argv[0] == "zsh" {
			term.enter(0, "(( $#dirstack == 2 ))")
		}
		w.Verify()
	})
}

func TestShellUnmountsFromASubdirectory(t *testing.T) {
	inEachShell(t, "shell-init", func(t *testing.T, w *harness.Workspace, term *terminal) {
		term.enter(0, "mkdir 'a b' && cd 'a b' && parallax mount .. && echo one >captured")
		expectInLog(t, w, "a b/")
		term.enter(0, "parallax unmount .. && echo two >plain")
		if w.Mounted() {
			t.Fatal("the project is still mounted")
		}
		w.Holds("a b/plain", "two\n")
	})
}

func TestShellFollowsAMountMadeElsewhere(t *testing.T) {
	inEachShell(t, "shell-init", func(t *testing.T, w *harness.Workspace, term *terminal) {
		w.Mount()
		if term.argv[0] == "bash" {
			term.enter(0, "true") // it has a hook before a prompt, and none before a command
		}
		term.enter(0, "echo one >captured")
		expectInLog(t, w, "captured")
	})
}

func TestShellCompletion(t *testing.T) {
	for _, command := range []string{"completion", "shell-init"} {
		t.Run(command, func(t *testing.T) {
			inEachShell(t, command, func(t *testing.T, w *harness.Workspace, term *terminal) {
				term.enter(0, "cd ..")
				term.enter(0, "parallax moun\tproj\t")
				if !w.Mounted() {
					t.Fatal("a command and a directory were not completed")
				}
				term.enter(0, "parallax -C project snaps\t--mess\tcompleted")
				expectInLog(t, w, "mark: completed")
				term.enter(0, "parallax completion zs\t>/dev/null")
			})
		})
	}
}
