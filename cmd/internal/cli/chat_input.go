package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"golang.org/x/sys/unix"
)

func endedBy(sig os.Signal) error { return exitStatus(128 + int(sig.(unix.Signal))) }

// readPrompt gives up at a signal, after which it cannot be called again.
func (t *talker) readPrompt() (string, error) {
	if t.terminal != nil {
		return t.edit()
	}
	var text string
	done := make(chan error, 1)
	go func() {
		for goesOn := true; goesOn; {
			if !t.lines.Scan() {
				done <- cmp.Or(t.lines.Err(), io.EOF)
				return
			}
			text, goesOn = withLine(text, t.lines.Text())
		}
		done <- nil
	}()
	select {
	case err := <-done:
		return text, err
	case sig := <-t.signals:
		return "", endedBy(sig)
	}
}

func withLine(text, line string) (_ string, goesOn bool) {
	line, goesOn = strings.CutSuffix(line, `\`)
	if goesOn {
		line += "\n"
	}
	return text + line, goesOn
}

// edit reads a prompt from the terminal. A request that comes meanwhile is asked once the line is empty.
func (t *talker) edit() (string, error) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, unix.SIGWINCH)
	defer signal.Stop(resized)
	e, events := &t.editor, t.session.events
	for {
		t.terminal.set(editing)
		width, height := t.terminal.size()
		var entered bool
		var err error
		t.terminal.typed, entered, err = e.press(t.terminal.typed)
		switch {
		case err != nil || t.terminal.gone:
			fmt.Fprint(os.Stderr, e.leave(width))
			return "", io.EOF
		case entered:
			fmt.Fprint(os.Stderr, e.leave(width))
			if text, whole := e.enter(); whole {
				return text, nil
			}
			continue
		case len(t.session.requests) > 0 && e.empty():
			fmt.Fprint(os.Stderr, e.erase(width))
			if _, err := t.follow(untilAnswered); t.session.over {
				return "", cmp.Or(err, io.EOF)
			}
			continue
		}
		fmt.Fprint(os.Stderr, e.draw(width, height))
		select {
		case <-resized:
		case <-t.terminal.ready:
			if t.terminal.take() {
				fmt.Fprint(os.Stderr, e.leave(width))
				t.terminal.suspend()
			}
		case event, open := <-events:
			if !open {
				events = nil // the next turn says why
			} else if a := event.GetApproval(); a != nil {
				t.session.note(a)
			}
		case sig := <-t.signals:
			if sig != unix.SIGINT { // here Ctrl-C is a key, so that one was meant for what has ended
				return "", endedBy(sig)
			}
		}
	}
}
