package chatui

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// A terminalMode says who handles the keys.
type terminalMode int

const (
	cooked    terminalMode = iota // the kernel, by lines: for questions and slash commands
	typeAhead                     // nobody yet, but Ctrl-C is a signal: the kernel would cut a long line, and split a paste
	editing                       // the editor
)

// A terminal keeps what has been typed until the editor takes it.
type terminal struct {
	found *unix.Termios
	mode  terminalMode
	ready chan struct{} // says that there may be something to read
	typed []byte
	gone  bool

	escaped time.Time // when the last read came, if it had nothing but Esc
}

// openTerminal returns nil if there is none.
func openTerminal() *terminal {
	found, err := unix.IoctlGetTermios(unix.Stdin, unix.TCGETS)
	if err != nil || !term.IsTerminal(unix.Stderr) {
		return nil
	}
	t := &terminal{found: found, ready: make(chan struct{})}
	go func() { // it reads nothing, so that no key is out of the reach of DropTyped
		for ; ; t.ready <- struct{}{} {
			readable(-1)
		}
	}()
	return t
}

func readable(milliseconds int) bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, milliseconds)
	return n > 0
}

// set needs no check: a terminal that has gone says so where it is read.
func (t *terminal) set(mode terminalMode) {
	if t == nil || mode == t.mode {
		return
	}
	settings, brackets := *t.found, "\x1b[?2004l"
	if mode != cooked {
		settings.Iflag &^= unix.ICRNL | unix.INLCR | unix.IGNCR
		settings.Lflag &^= unix.ICANON | unix.ECHO | unix.IEXTEN
		settings.Cc[unix.VMIN], settings.Cc[unix.VTIME], settings.Cc[unix.VSUSP] = 1, 0, 0 // Ctrl-Z is a key, as the shell must get the terminal back as it was
		brackets = "\x1b[?2004h"
	}
	if mode == editing {
		settings.Lflag &^= unix.ISIG
	}
	_ = unix.IoctlSetTermios(unix.Stdin, unix.TCSETS, &settings)
	t.mode = mode
	fmt.Fprint(os.Stderr, brackets)
}

// take reads what there is, and reports whether that has Ctrl-Z in it.
func (t *terminal) take() (suspend bool) {
	var buf [4096]byte
	for !t.gone && readable(0) {
		n, err := os.Stdin.Read(buf[:])
		t.gone = err != nil
		suspend = t.keep(string(buf[:n]), time.Now()) || suspend
	}
	return suspend
}

// keep drops an Esc that was a key of its own, which would take the next keys for the rest of a sequence.
func (t *terminal) keep(keys string, now time.Time) (suspend bool) {
	const esc, ctrlZ, longestGap = "\x1b", "\x1a", 250 * time.Millisecond
	if !t.escaped.IsZero() && now.Sub(t.escaped) > longestGap {
		t.typed = bytes.TrimRight(t.typed, esc)
	}
	t.escaped = time.Time{}
	if strings.Trim(keys, esc) == "" {
		t.escaped = now
	}
	t.typed = append(t.typed, strings.ReplaceAll(keys, ctrlZ, "")...)
	return strings.Contains(keys, ctrlZ)
}

// suspend returns when the shell has continued the job.
func (t *terminal) suspend() {
	defer t.set(t.mode)
	t.set(cooked)
	_ = unix.Kill(0, unix.SIGTSTP)     // without a shell, it has no effect
	time.Sleep(100 * time.Millisecond) // another thread may be the one to take it
}

func (t *terminal) size() (width, height int) {
	width, height, _ = term.GetSize(unix.Stderr)
	if width <= 0 || height <= 0 {
		return 80, 24
	}
	return width, height
}
