package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"parallax/agent/sandbox"
	"parallax/engine"
	"parallax/internal/printable"
	"parallax/internal/textfile"
	"parallax/ipc"
)

const interrupted = exitStatus(128 + int(unix.SIGINT))

// A talker is the terminal's side of a chat, which may have several sessions in turn.
type talker struct {
	*cli.Context
	place   engine.Place
	client  *engine.Client
	options sandbox.Options
	signals chan os.Signal
	screen  chatScreen

	conversing bool          // and not working on the one prompt of -p
	terminal   *chatTerminal // nil without one
	editor     lineEditor
	lines      *bufio.Scanner // of the prompts, without a terminal

	session      *chatSession
	conversation string // the stored one, once there is one
	aside        string // for the model, before the next prompt
}

func talk(c *cli.Context, options sandbox.Options) (err error) {
	t := &talker{Context: c, options: options, signals: make(chan os.Signal, 1), conversation: strings.ToValidUTF8(c.String("resume"), "?")}
	prompt, err := onlyPrompt(c)
	if err != nil {
		return err
	} else if err := t.connect(); err != nil {
		return err
	}
	defer t.client.Close()
	signal.Notify(t.signals, unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGPIPE)
	defer signal.Stop(t.signals)
	t.terminal, t.conversing = openChatTerminal(), prompt == ""
	defer t.terminal.set(asFound)
	if err := t.open(); err != nil {
		return err
	}
	if prompt != "" {
		err = t.turn(prompt)
	} else {
		err = t.converse()
	}
	if failure := t.close(); err == nil {
		err = failure
	}
	if t.conversation != "" && !t.options.OTR && prompt == "" {
		fmt.Fprintln(os.Stderr, "  resume   parallax chat --resume", t.conversation)
	}
	return err
}

func (t *talker) connect() error {
	self, err := os.Executable()
	if err != nil {
		return err
	} else if t.place, err = enterWorkspace(t.Context, self); err != nil {
		return err
	} else if err := os.Chdir(t.place.Dir); err != nil {
		return err
	} else if t.client, err = engine.Connect(t.place, notice); err != nil {
		return err
	}
	t.options.Command = []string{self, workerName}
	if !t.Bool("continue") {
		return nil
	}
	all, err := conversations(t.Context.Context, t.client)
	if err == nil && len(all) == 0 {
		err = failed(`"parallax chat" starts one`, "this workspace has no conversation to go on with")
	} else if err == nil {
		t.conversation = all[0].Id
	}
	return err
}

// open returns once the agent waits for a prompt.
func (t *talker) open() (err error) {
	t.editor.setRecord(t.options.OTR)
	t.options.Workspace = t.place.Current().Dir
	if err := os.Setenv("PWD", t.options.Workspace); err != nil {
		return err
	}
	if t.session, err = openChatSession(t.Context.Context, t.place, t.client, t.options, t.conversation); err != nil {
		return err
	} else if _, err := t.follow(untilPaused); err != nil {
		_ = t.close() // the first failure is the one to explain
		return err
	}
	return nil
}

// close gives the agent the time to flush its memory, if it still can.
func (t *talker) close() (err error) {
	s := t.session
	if s == nil {
		return nil
	}
	if !s.over {
		s.send(&ipc.ChatInput{Input: &ipc.ChatInput_End{End: true}})
		_, err = t.follow(untilPaused)
	}
	t.session = nil
	s.close(leavePatience)
	if r := s.result; r != nil {
		r.Code = 0 // the worker's says nothing to the user
		summarise(t.Context, t.place, r)
	}
	return err
}

func (t *talker) converse() error {
	t.lines = bufio.NewScanner(textfile.NewReader(os.Stdin))
	t.lines.Buffer(nil, maxPrompt)
	t.greet(t.terminal != nil)
	for {
		line, err := t.readPrompt()
		words := strings.Fields(line)
		switch {
		case errors.Is(err, io.EOF) || slices.Contains([]string{"/exit", "/quit"}, strings.ToLower(strings.TrimSpace(line))):
			return nil
		case err != nil:
			t.session.over = true
			return err
		case len(words) == 0:
		case isSlashCommand(words[0]):
			err = t.slash(words)
		default:
			err = t.turn(line)
		}
		if t.session == nil || t.session.over {
			return err
		}
		exitCode(err)
	}
}

func (t *talker) greet(onTerminal bool) {
	started := t.session.started
	if onTerminal {
		fmt.Fprintf(os.Stderr, "%s, in session %s. /help lists the commands; Ctrl-D ends.\n", printable.String(started.Model), t.session.name)
	}
	if n := len(started.Messages); n > 0 {
		notice("going on after " + count(int64(n), "message", "messages"))
		if last := started.Messages[n-1]; last.Role == "assistant" && onTerminal {
			t.screen.text(last.Text)
			t.screen.endLine()
		}
	}
}

// turn returns when the agent has done all that it will for a prompt.
func (t *talker) turn(prompt string) error {
	if len(prompt) > maxPrompt {
		return usageError("chat", "the prompt is longer than %d MiB", maxPrompt>>20)
	}
	t.session.send(&ipc.ChatInput{Input: &ipc.ChatInput_Prompt{Prompt: t.aside + strings.ToValidUTF8(prompt, "\ufffd")}})
	t.aside = ""
	pause, err := t.follow(untilPaused)
	if pause.GetStored() {
		t.conversation = t.session.started.Conversation
	}
	switch {
	case pause.GetCancelled():
		notice("interrupted")
		return interrupted
	case pause.GetError() != "":
		return failed(`"parallax config show" lists the settings under chat`, "%s", pause.Error)
	}
	return err
}
