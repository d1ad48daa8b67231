package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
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

func (t *talker) slash(words []string) error {
	name, args := strings.ToLower(words[0]), words[1:]
	switch {
	case name == "/help":
		_, err := fmt.Print(slashHelp)
		return err
	case name == "/chronicle":
		return t.chronicle(args)
	case name == "/audit" && len(args) > 0:
		return t.parallax("audit", args...)
	case name == "/audit":
		if err := t.parallax("audit", "--session", t.session.name); err != nil {
			return err
		}
		return t.parallax("audit", "--verify")
	case name == "/otr" && len(args) == 0:
		return t.toggleRecord()
	}
	return failed("/help lists the commands", "%s is not a command of the chat", strings.Join(words, " "))
}

// parallax runs a command as the owner, who typed it. A signal ends it.
func (t *talker) parallax(command string, args ...string) error {
	t.terminal.set(asFound)
	ctx, cancel := context.WithCancel(t.Context.Context)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- runArguments(ctx, slices.Concat([]string{"-C", t.place.Current().Dir, command}, args)) }()
	select {
	case err := <-done:
		return err
	case sig := <-t.signals:
		cancel()
		t.session.over = sig != unix.SIGINT
		if t.session.over {
			return endedBy(sig)
		} else if <-done == nil {
			return nil
		}
		notice("interrupted")
		return interrupted
	}
}

func (t *talker) chronicle(args []string) error {
	if len(args) == 0 {
		args = []string{"list"}
	}
	switch verb := strings.ToLower(args[0]); verb {
	case "list":
		return t.parallax("log", append([]string{"--limit", "20"}, args[1:]...)...)
	case "show", "diff":
		return t.parallax(verb, args[1:]...)
	case "rollback", "undo":
		err := t.parallax(verb, args[1:]...)
		if (err == nil || errors.Is(err, interrupted)) && !slices.Contains(args, "--dry-run") { // one that has begun goes on
			t.aside += fmt.Sprintf("[The user has run %q. Files may differ from what you last saw or wrote.]\n", "parallax "+strings.Join(args, " "))
		}
		return err
	}
	return failed("/help lists the commands", "/chronicle cannot %q", args[0])
}

// toggleRecord goes on in a new session, from the conversation as it is stored.
func (t *talker) toggleRecord() error {
	if err := t.close(); err != nil {
		return err
	}
	t.options.OTR, t.aside = !t.options.OTR, ""
	if err := t.open(); err != nil {
		return err
	} else if t.options.OTR {
		fmt.Fprintln(os.Stderr, "Off the record: the project is read-only, and nothing from here on is kept. /otr returns.")
	} else {
		fmt.Fprintln(os.Stderr, "On the record. What was said off it is gone.")
	}
	return nil
}
