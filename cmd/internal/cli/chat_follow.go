package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parallax/ipc"
)

// stubborn is how long after a Ctrl-C that had no effect another one ends the chat.
const stubborn = 2 * time.Second

// An until says for how long to follow a chat, short of its end.
type until int

const (
	untilPaused until = iota
	untilAnswered
)

// A follower shows a session's events, and asks about its requests one at a time.
type follower struct {
	*talker
	asked     *ipc.Approval
	held      []*ipc.ChatEvent // they would bury the question
	calm      <-chan time.Time // the respite after a request that has vanished
	cancelled time.Time
}

func (t *talker) follow(end until) (*ipc.ChatPause, error) {
	defer t.screen.endLine()
	f, s := &follower{talker: t}, t.session
	for {
		for ; f.asked == nil && len(f.held) > 0; f.held = f.held[1:] {
			if pause := f.held[0].GetPause(); pause != nil {
				return pause, nil
			}
			t.screen.show(f.held[0])
		}
		if end == untilAnswered && len(s.requests) == 0 {
			return nil, nil
		}
		f.askNext()
		select {
		case <-f.calm:
			f.calm = nil
		case <-f.keys():
			f.takeKeys()
		case sig := <-t.signals:
			f.cancelled = cmp.Or(f.cancelled, time.Now())
			if sig != unix.SIGINT || time.Since(f.cancelled) > stubborn {
				s.over = true
				return nil, endedBy(sig)
			}
			f.interrupt()
		case said := <-s.crash:
			s.over = true
			return nil, failed(`"parallax chat --continue" goes on with the conversation`, "the agent's loop has ended: %.2000s", strings.TrimSpace(said))
		case event, open := <-s.events:
			if !open {
				s.over = true
				return nil, s.failure
			}
			f.hear(event)
		}
	}
}

func (f *follower) hear(event *ipc.ChatEvent) {
	a := event.GetApproval()
	if a == nil || f.terminal == nil {
		f.held = append(f.held, event)
		return
	}
	f.session.note(a)
	if a.Settled && f.asked.GetVerdict().GetAction() == a.Verdict.Action {
		f.screen.endLine()
		notice(a.Verdict.Action + " no longer waits")
		f.asked, f.calm = nil, time.After(respite)
	}
}

// note keeps the list of the session's requests up to date.
func (s *chatSession) note(a *ipc.Approval) {
	s.requests = slices.DeleteFunc(s.requests, func(other *ipc.Approval) bool { return other.Verdict.Action == a.Verdict.Action })
	if !a.Settled {
		s.requests = append(s.requests, a)
	}
}

func (f *follower) askNext() {
	if f.asked != nil {
		return
	} else if len(f.session.requests) == 0 || f.calm != nil {
		if f.conversing {
			f.terminal.set(holding)
		}
		return
	}
	f.asked = f.session.requests[0]
	f.screen.endLine()
	if f.terminal.mode != asFound {
		f.terminal.take()
		f.terminal.set(asFound)
	}
	_ = dropTyped() // an answer counts only if it is typed after the question; a terminal that fails here gives none
	fmt.Fprint(os.Stderr, describeApproval(f.asked), question)
	f.screen.midLine = true
}

// keys leaves what is typed during "chat -p" to the shell.
func (f *follower) keys() <-chan struct{} {
	if f.asked != nil || f.terminal != nil && f.terminal.mode == holding && !f.terminal.gone {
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
	line, open := typedLine()
	request := parseAnswer(line)
	if !open {
		request = &ipc.AnswerRequest{}
	} else if request == nil {
		if line != "" {
			fmt.Fprint(os.Stderr, question)
		}
		return
	}
	request.Action, f.screen.midLine = f.asked.Verdict.Action, !open
	if _, err := f.client.Answer(f.Context.Context, request); err != nil {
		notice(ipc.AsError(err).Message)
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
