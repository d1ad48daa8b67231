package chatui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/console"
)

const slashHelp = `/chronicle               list the latest snapshots
/chronicle show ID       what one changed
/chronicle diff ID       as a patch
/chronicle rollback ID   return to the moment it began
/chronicle undo [ID]     take back just that one, and keep later work
/audit                   this session's entries, and whether the chain is whole
/otr                     go off the record, or back on it
/help                    this text
/exit                    end the chat, as Ctrl-D does

Ctrl-C interrupts the agent or a command. A line that ends in \ goes on in the next.
`

// isSlashCommand lets a prompt begin with a path.
func isSlashCommand(word string) bool {
	return strings.HasPrefix(word, "/") && !strings.ContainsAny(word[1:], "/.")
}

func (c *chat) slash(words []string) error {
	name, args := strings.ToLower(words[0]), words[1:]
	switch {
	case name == "/help":
		_, err := fmt.Print(slashHelp)
		return err
	case name == "/chronicle":
		return c.chronicle(args)
	case name == "/audit" && len(args) > 0:
		return c.parallax("audit", args...)
	case name == "/audit":
		if err := c.parallax("audit", "--session", c.session.name); err != nil {
			return err
		}
		return c.parallax("audit", "--verify")
	case name == "/otr" && len(args) == 0:
		return c.toggleRecord()
	}
	return console.Failed("/help lists the commands", "%s is not a command of the chat", strings.Join(words, " "))
}

// parallax runs a command as the owner, who typed it. A signal ends it.
func (c *chat) parallax(command string, args ...string) error {
	c.terminal.set(cooked)
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- c.RunCommand(ctx, slices.Concat([]string{"-C", c.Place.Current().Dir, command}, args)) }()
	select {
	case err := <-done:
		return err
	case sig := <-c.signals:
		cancel()
		c.session.ended = sig != unix.SIGINT
		if c.session.ended {
			return endedBy(sig)
		} else if <-done == nil {
			return nil
		}
		console.Notice("interrupted")
		return interrupted
	}
}

func (c *chat) chronicle(args []string) error {
	if len(args) == 0 {
		args = []string{"list"}
	}
	switch verb := strings.ToLower(args[0]); verb {
	case "list":
		return c.parallax("log", append([]string{"--no-pager", "--limit", "20"}, args[1:]...)...)
	case "show", "diff": // a pager would be a child, which the supervisor takes for the session's
		return c.parallax(verb, append([]string{"--no-pager"}, args[1:]...)...)
	case "rollback", "undo":
		err := c.parallax(verb, args[1:]...)
		if (err == nil || errors.Is(err, interrupted)) && !slices.Contains(args, "--dry-run") { // one that has begun goes on
			c.preface += fmt.Sprintf("[The user has run %q. Files may differ from what you last saw or wrote.]\n", "parallax "+strings.Join(args, " "))
		}
		return err
	}
	return console.Failed("/help lists the commands", "/chronicle cannot %q", args[0])
}

// toggleRecord goes on in a new session, from the conversation as it is stored.
func (c *chat) toggleRecord() error {
	if err := c.close(); err != nil {
		return err
	}
	c.Sandbox.OTR, c.preface = !c.Sandbox.OTR, ""
	if err := c.open(); err != nil {
		return err
	} else if c.Sandbox.OTR {
		fmt.Fprintln(os.Stderr, "Off the record: the project is read-only, and nothing from here on is kept. /otr returns.")
	} else {
		fmt.Fprintln(os.Stderr, "On the record. What was said off it is gone.")
	}
	return nil
}
