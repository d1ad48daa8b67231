package harness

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
)

// A Shell is what the tests must say differently to each shell.
type Shell struct {
	Argv   []string // starts it without anyone's settings
	setup  string   // what a user's settings would have done
	load   string   // runs the output of "parallax %s"
	status string
}

// Shells are those that parallax supports. The first is bash.
var Shells = []Shell{
	{[]string{"bash", "--norc", "--noprofile"}, "set -u", `eval "$(parallax %s bash)"`, "$?"},
	{[]string{"zsh", "--no-rcs"}, "setopt nounset autopushd; autoload -Uz compinit; compinit -u -D", `eval "$(parallax %s zsh)"`, "$?"},
	{[]string{"fish", "--no-config"}, "true", "parallax %s fish | source", "$status"},
}

// A Terminal is an interactive shell that a test types into.
type Terminal struct {
	Shell
	t        *testing.T
	w        *Workspace
	Keyboard *os.File
	lines    int
}

// InEachShell runs a test in a shell that has loaded the output of a parallax command, and is inside the project.
func InEachShell(t *testing.T, command string, test func(*testing.T, *Workspace, *Terminal)) {
	for _, dialect := range Shells {
		t.Run(dialect.Argv[0], func(t *testing.T) {
			w := New(t)
			term := OpenTerminal(t, w, dialect)
			term.Enter(0, dialect.setup)
			term.Enter(0, fmt.Sprintf(dialect.load, command))
			term.Enter(0, "cd project")
			test(t, w, term)
		})
	}
}

// OpenTerminal starts an interactive shell in the scratch folder.
func OpenTerminal(t *testing.T, w *Workspace, dialect Shell) *Terminal {
	master, slave := OpenPTY(w)
	defer slave.Close()
	screen, err := os.Create(w.Outside("screen"))
	w.Check(err)
	go io.Copy(screen, master) //nolint:errcheck // it ends with an error when the terminal closes

	// Without this folder, fish starts a job that reads every manual page.
	w.Check(os.MkdirAll(w.Outside("home/.local/share/fish/generated_completions"), 0o755))
	shell := exec.Command(dialect.Argv[0], dialect.Argv[1:]...)
	shell.Dir, shell.Env = w.Scratch, append(slices.Clone(w.Env), "TERM=vt100", "SCRATCH="+w.Scratch)
	shell.Stdin, shell.Stdout, shell.Stderr = slave, slave, slave
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	w.Check(shell.Start())
	term := &Terminal{Shell: dialect, t: t, w: w, Keyboard: master}
	t.Cleanup(func() {
		_ = shell.Process.Kill()
		_ = shell.Wait()
		master.Close()
		screen.Close()
		if t.Failed() {
			t.Logf("the terminal showed:\n%q", term.Screen())
		}
	})
	return term
}

// OpenPTY returns the two ends of a new pseudo-terminal.
func OpenPTY(w *Workspace) (master, slave *os.File) {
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

// Screen returns all that the terminal has shown.
func (term *Terminal) Screen() string {
	text, _ := os.ReadFile(term.w.Outside("screen"))
	return strings.ReplaceAll(string(text), "\x00", "")
}

// Enter types a line, and waits for it to end with that exit code.
func (term *Terminal) Enter(code int, line string) {
	term.t.Helper()
	term.lines++
	name := fmt.Sprint("status", term.lines)
	_, err := fmt.Fprintf(term.Keyboard, "%s; echo %s >$SCRATCH/%s\n", line, term.status, name)
	term.w.Check(err)
	var got []byte
	if !Soon(func() bool { got, _ = os.ReadFile(term.w.Outside(name)); return len(got) > 0 }) {
		term.t.Fatalf("%q did not end", line)
	}
	if string(got) != fmt.Sprintln(code) {
		term.t.Fatalf("%q gave exit code %s, want %d", line, strings.TrimSpace(string(got)), code)
	}
}
