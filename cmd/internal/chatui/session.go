package chatui

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"parallax/agent/sandbox"
	"parallax/ipc"
)

// exitTimeout is how long a worker has to end, once its chat has.
const exitTimeout = 15 * time.Second

// A session is a confined session, its worker and its loop. This process supervises them.
type session struct {
	name       string
	started    *ipc.ChatStarted
	stream     ipc.Chat_OpenChatClient
	disconnect context.CancelFunc
	events     chan *ipc.ChatEvent
	failure    error // of the stream, once events is closed
	ended      bool  // it can take no more prompts

	requests []*ipc.Approval // that the terminal is to ask about, oldest first

	abort    context.CancelFunc
	finished chan struct{} // closed once the sandbox is gone, and the next two are set
	result   *sandbox.Result
	problem  error

	loop  *os.Process
	crash chan string // what the loop said, if it has ended with a word
}

func openSession(ctx context.Context, config Config) (*session, error) {
	s := &session{events: make(chan *ipc.ChatEvent), finished: make(chan struct{}), crash: make(chan string, 1)}
	ctx, s.abort = context.WithCancel(ctx)
	named := make(chan string, 1)
	config.Sandbox.Background = func(session string) { named <- session }
	go func() {
		defer close(s.finished)
		s.result, s.problem = sandbox.Run(ctx, config.Client, config.Sandbox)
	}()
	select {
	case s.name = <-named:
	case <-s.finished:
		s.abort()
		return nil, cmp.Or(s.problem, errors.New("the chat's worker has ended at once"))
	}
	ctx, s.disconnect = context.WithCancel(ctx)
	if err := s.start(ctx, config); err != nil {
		s.close(0)
		return nil, err
	}
	go func() {
		defer close(s.events)
		for event, err := range ipc.Messages(s.stream, nil) {
			if err != nil {
				s.failure = err
				return
			}
			select {
			case s.events <- event:
			case <-ctx.Done():
			}
		}
	}()
	return s, nil
}

func (s *session) start(ctx context.Context, config Config) (err error) {
	if s.stream, err = config.Client.OpenChat(ctx); err != nil {
		return err
	}
	s.send(&ipc.ChatInput{Input: &ipc.ChatInput_Start{Start: &ipc.ChatStart{Session: s.name, Conversation: config.Conversation}}})
	first, err := s.stream.Recv()
	if err != nil {
		return err
	}
	s.started = first.GetStarted()
	conn, err := config.Place.Socket(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	socket, err := conn.(*net.UnixConn).File()
	if err != nil {
		return err
	}
	defer socket.Close()
	var said strings.Builder
	loop := &exec.Cmd{
		Path: "/proc/self/exe", Args: append([]string{os.Args[0]}, config.LoopArgs...), Dir: "/", Env: []string{"PARALLAX_TOKEN=" + s.started.LoopToken},
		Stderr: &said, ExtraFiles: []*os.File{socket}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := loop.Start(); err != nil {
		return err
	}
	s.loop = loop.Process
	go func() {
		_ = loop.Wait() // the supervisor may be the one to reap it
		if said.Len() > 0 {
			s.crash <- said.String()
		}
	}()
	return nil
}

// send needs no check: a stream that has failed says why where it is read.
func (s *session) send(input *ipc.ChatInput) { _ = s.stream.Send(input) }

// close ends the chat, at which the engine dismisses the worker. After a wait, it ends the session too.
func (s *session) close(timeout time.Duration) {
	s.disconnect()
	defer time.AfterFunc(timeout, s.abort).Stop()
	<-s.finished
	s.abort()
	if s.loop != nil {
		_ = s.loop.Kill() // it has ended by itself, as a rule
	}
}
