// Package chatui owns the terminal's side of "parallax chat". It reads prompts and answers,
// shows events, and supervises the processes of the built-in agent.
package chatui

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/agent/sandbox"
	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/printable"
	"parallax/internal/textfile"
	"parallax/ipc"
)

const interrupted = console.ExitStatus(128 + int(unix.SIGINT))

// MaxPrompt is the size of the longest prompt, in bytes.
const MaxPrompt = 1 << 20

// Config says how to hold a chat.
type Config struct {
	Place  engine.Place // mounted
	Client *engine.Client
	// Sandbox has the worker as its command.
	Sandbox sandbox.Options
	// LoopArgs are the arguments with which this program runs the agent's loop.
	LoopArgs []string
	// Conversation is the stored one to go on with, if any.
	Conversation string
	// Prompt, unless it is empty, is the only one.
	Prompt string
	// NameDir has the commands that a summary suggests name the workspace with -C.
	NameDir bool
	// RunCommand runs a command of parallax in this process, for a slash command. A child
	// would not do, since the supervisor reaps every child.
	RunCommand func(ctx context.Context, args []string) error
}

// A chat may have several sessions in turn.
type chat struct {
	Config
	ctx     context.Context
	signals chan os.Signal
	screen  screen

	terminal *terminal // nil without one
	editor   lineEditor
	lines    *bufio.Scanner // of the prompts, without a terminal

	session *session
	preface string // for the model, before the next prompt
}

// Run holds a chat to its end.
func Run(ctx context.Context, config Config) (err error) {
	c := &chat{Config: config, ctx: ctx, signals: make(chan os.Signal, 1)}
	signal.Notify(c.signals, unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGPIPE)
	defer signal.Stop(c.signals)
	c.terminal = openTerminal()
	defer c.terminal.set(cooked)
	if err := c.open(); err != nil {
		return err
	}
	if c.Prompt != "" {
		err = c.turn(c.Prompt)
	} else {
		err = c.converse()
	}
	if failure := c.close(); err == nil {
		err = failure
	}
	if c.Conversation != "" && !c.Sandbox.OTR && c.Prompt == "" {
		fmt.Fprintln(os.Stderr, "  resume   parallax chat --resume", c.Conversation)
	}
	return err
}

// open returns once the agent waits for a prompt.
func (c *chat) open() (err error) {
	c.editor.setRecord(c.Sandbox.OTR)
	c.Sandbox.Workspace = c.Place.Current().Dir
	if err := os.Setenv("PWD", c.Sandbox.Workspace); err != nil {
		return err
	}
	if c.session, err = openSession(c.ctx, c.Config); err != nil {
		return err
	} else if _, err := c.follow(untilPaused); err != nil {
		_ = c.close() // the first failure is the one to explain
		return err
	}
	return nil
}

// close gives the agent the time to flush its memory, if it still can.
func (c *chat) close() (err error) {
	s := c.session
	if s == nil {
		return nil
	}
	if !s.ended {
		s.send(&ipc.ChatInput{Input: &ipc.ChatInput_End{End: true}})
		_, err = c.follow(untilPaused)
	}
	c.session = nil
	s.close(exitTimeout)
	if r := s.result; r != nil {
		r.Code = 0 // the worker's says nothing to the user
		var dir string
		if c.NameDir {
			dir = c.Place.Current().Dir
		}
		console.Summarise(c.ctx, c.Client, r, dir)
	}
	return err
}

func (c *chat) converse() error {
	c.lines = bufio.NewScanner(textfile.NewReader(os.Stdin))
	c.lines.Buffer(nil, MaxPrompt)
	c.greet(c.terminal != nil)
	for {
		line, err := c.readPrompt()
		words := strings.Fields(line)
		switch {
		case errors.Is(err, io.EOF) || slices.Contains([]string{"/exit", "/quit"}, strings.ToLower(strings.TrimSpace(line))):
			return nil
		case err != nil:
			c.session.ended = true
			return err
		case len(words) == 0:
		case isSlashCommand(words[0]):
			err = c.slash(words)
		default:
			err = c.turn(line)
		}
		if c.session == nil || c.session.ended {
			return err
		}
		console.Report(err)
	}
}

func (c *chat) greet(onTerminal bool) {
	started := c.session.started
	if onTerminal {
		fmt.Fprintf(os.Stderr, "%s, in session %s. /help lists the commands; Ctrl-D ends.\n", printable.String(started.Model), c.session.name)
	}
	if n := len(started.Messages); n > 0 {
		console.Notice("going on after " + console.Count(int64(n), "message", "messages"))
		if last := started.Messages[n-1]; last.Role == "assistant" && onTerminal {
			c.screen.text(last.Text)
			c.screen.endLine()
		}
	}
}

// turn returns when the agent has done all that it will for a prompt.
func (c *chat) turn(prompt string) error {
	if len(prompt) > MaxPrompt {
		return console.UsageError("chat", "the prompt is longer than %d MiB", MaxPrompt>>20)
	}
	c.session.send(&ipc.ChatInput{Input: &ipc.ChatInput_Prompt{Prompt: c.preface + strings.ToValidUTF8(prompt, "\ufffd")}})
	c.preface = ""
	pause, err := c.follow(untilPaused)
	if pause.GetStored() {
		c.Conversation = c.session.started.Conversation
	}
	switch {
	case pause.GetCancelled():
		console.Notice("interrupted")
		return interrupted
	case pause.GetError() != "":
		return console.Failed(`"parallax config show" lists the settings under chat`, "%s", pause.Error)
	}
	return err
}
