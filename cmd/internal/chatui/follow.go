package chatui

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/console"
	"parallax/ipc"
)

// quitAfter is how long after a Ctrl-C that had no effect another one ends the chat.
const quitAfter = 2 * time.Second

// An until says for how long to follow a chat, short of its end.
type until int

const (
	untilPaused until = iota
	untilAnswered
)

// A follower shows a session's events, and asks about its requests one at a time.
type follower struct {
	*chat
	asked     *ipc.Approval
	held      []*ipc.ChatEvent // they would bury the question
	cooldown  <-chan time.Time // after a request has vanished
	cancelled time.Time
}

func (c *chat) follow(end until) (*ipc.ChatPause, error) {
	defer c.screen.endLine()
	f, s := &follower{chat: c}, c.session
	for {
		for ; f.asked == nil && len(f.held) > 0; f.held = f.held[1:] {
			if pause := f.held[0].GetPause(); pause != nil {
				return pause, nil
			}
			c.screen.show(f.held[0])
		}
		if end == untilAnswered && len(s.requests) == 0 {
			return nil, nil
		}
		f.askNext()
		select {
		case <-f.cooldown:
			f.cooldown = nil
		case <-f.keys():
			f.takeKeys()
		case sig := <-c.signals:
			f.cancelled = cmp.Or(f.cancelled, time.Now())
			if sig != unix.SIGINT || time.Since(f.cancelled) > quitAfter {
				s.ended = true
				return nil, endedBy(sig)
			}
			f.interrupt()
		case said := <-s.crash:
			s.ended = true
			return nil, console.Failed(`"parallax chat --continue" goes on with the conversation`, "the agent's loop has ended: %.2000s", strings.TrimSpace(said))
		case event, open := <-s.events:
			if !open {
				s.ended = true
				return nil, s.failure
			}
			f.receive(event)
		}
	}
}

func (f *follower) receive(event *ipc.ChatEvent) {
	a := event.GetApproval()
	if a == nil || f.terminal == nil {
		f.held = append(f.held, event)
		return
	}
	f.session.note(a)
	if a.Settled && f.asked.GetVerdict().GetAction() == a.Verdict.Action {
		f.screen.endLine()
		console.Notice(a.Verdict.Action + " no longer waits")
		f.asked, f.cooldown = nil, time.After(console.ApprovalCooldown)
	}
}

// note keeps the list of the session's requests up to date.
func (s *session) note(a *ipc.Approval) {
	s.requests = slices.DeleteFunc(s.requests, func(other *ipc.Approval) bool { return other.Verdict.Action == a.Verdict.Action })
	if !a.Settled {
		s.requests = append(s.requests, a)
	}
}

func (f *follower) askNext() {
	if f.asked != nil {
		return
	} else if len(f.session.requests) == 0 || f.cooldown != nil {
		if f.Prompt == "" {
			f.terminal.set(typeAhead)
		}
		return
	}
	f.asked = f.session.requests[0]
	f.screen.endLine()
	if f.terminal.mode != cooked {
		f.terminal.take()
		f.terminal.set(cooked)
	}
	_ = console.DropTyped() // an answer counts only if it is typed after the question; a terminal that fails here gives none
	fmt.Fprint(os.Stderr, console.DescribeApproval(f.asked), console.ApprovalQuestion)
	f.screen.midLine = true
}

// keys leaves what is typed during "chat -p" to the shell.
func (f *follower) keys() <-chan struct{} {
	if f.asked != nil || f.terminal != nil && f.terminal.mode == typeAhead && !f.terminal.gone {
		return f.terminal.ready
	}
	return nil
}

func (f *follower) takeKeys() {
	if f.asked == nil {
		if f.terminal.take() {
			f.terminal.suspend()
		}
		return
	}
	line, open := console.TypedLine()
	request := console.ParseAnswer(line)
	if !open {
		request = &ipc.AnswerRequest{}
	} else if request == nil {
		if line != "" {
			fmt.Fprint(os.Stderr, console.ApprovalQuestion)
		}
		return
	}
	request.Action, f.screen.midLine = f.asked.Verdict.Action, !open
	if _, err := f.Client.Answer(f.ctx, request); err != nil {
		console.Notice(ipc.AsError(err).Message)
	}
	f.asked, f.session.requests = nil, f.session.requests[1:]
}

// interrupt also drops what was typed ahead, and the questions: those of the proxy are left to time out.
func (f *follower) interrupt() {
	f.session.send(&ipc.ChatInput{Input: &ipc.ChatInput_Cancel{Cancel: true}})
	f.asked, f.session.requests = nil, nil
	if f.terminal != nil {
		f.terminal.typed = nil
	}
}
