package chatui

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/console"
)

func endedBy(sig os.Signal) error { return console.ExitStatus(128 + int(sig.(unix.Signal))) }

// readPrompt gives up at a signal, after which it cannot be called again.
func (c *chat) readPrompt() (string, error) {
	if c.terminal != nil {
		return c.edit()
	}
	var text string
	done := make(chan error, 1)
	go func() {
		for continued := true; continued; {
			if !c.lines.Scan() {
				done <- cmp.Or(c.lines.Err(), io.EOF)
				return
			}
			text, continued = withLine(text, c.lines.Text())
		}
		done <- nil
	}()
	select {
	case err := <-done:
		return text, err
	case sig := <-c.signals:
		return "", endedBy(sig)
	}
}

func withLine(text, line string) (_ string, continued bool) {
	line, continued = strings.CutSuffix(line, `\`)
	if continued {
		line += "\n"
	}
	return text + line, continued
}

// edit reads a prompt from the terminal. A request that comes meanwhile is asked once the line is empty.
func (c *chat) edit() (string, error) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, unix.SIGWINCH)
	defer signal.Stop(resized)
	e, events := &c.editor, c.session.events
	for {
		c.terminal.set(editing)
		width, height := c.terminal.size()
		var entered bool
		var err error
		c.terminal.typed, entered, err = e.press(c.terminal.typed)
		switch {
		case err != nil || c.terminal.gone:
			fmt.Fprint(os.Stderr, e.leave(width))
			return "", io.EOF
		case entered:
			fmt.Fprint(os.Stderr, e.leave(width))
			if text, whole := e.enter(); whole {
				return text, nil
			}
			continue
		case len(c.session.requests) > 0 && e.empty():
			fmt.Fprint(os.Stderr, e.erase(width))
			if _, err := c.follow(untilAnswered); c.session.ended {
				return "", cmp.Or(err, io.EOF)
			}
			continue
		}
		fmt.Fprint(os.Stderr, e.draw(width, height))
		select {
		case <-resized:
		case <-c.terminal.ready:
			if c.terminal.take() {
				fmt.Fprint(os.Stderr, e.leave(width))
				c.terminal.suspend()
			}
		case event, open := <-events:
			if !open {
				events = nil // the next turn says why
			} else if a := event.GetApproval(); a != nil {
				c.session.note(a)
			}
		case sig := <-c.signals:
			if sig != unix.SIGINT { // here Ctrl-C is a key, so that one was meant for what has ended
				return "", endedBy(sig)
			}
		}
	}
}
