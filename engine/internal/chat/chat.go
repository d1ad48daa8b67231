// Package chat owns the engine's side of the built-in agent: the model and its key, the
// tools that it is offered, the stored conversations, and the replies to the loop.
//
// The loop reads what the model and the tools say, so it is not trusted. It is told nothing
// but by a reply, and can do nothing but by a request.
package chat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"

	"parallax/internal/modelapi"
	"parallax/ipc"
	"parallax/shield"
)

// An Engine acts for the chat's session.
type Engine interface {
	// Turn announces a prompt.
	Turn(prompt string) error
	// Perform calls work if Shield allows the intent. It returns what the agent should be warned of.
	Perform(ctx context.Context, in *ipc.Intent, work func() error) (_ *ipc.ChatOutcome, warning string, _ error)
	Screen(ctx context.Context, task *ipc.Task, output string) (warning string, _ error)
	Flush(ctx context.Context, flush *ipc.MemoryFlush) (*ipc.MemoryReply, error)
	// Watch tells of each request of the session as it begins to wait and as it is resolved, until ctx ends.
	Watch(ctx context.Context, tell func(*ipc.Approval) error) error
	// Raises reports whether reading a file would raise the session's level.
	Raises(path string) bool
	Level() shield.Level
	WithoutKeys(text string) string
}

// A Chat is one session of the built-in agent.
type Chat struct {
	Engine       Engine
	Model        *Model
	Worker       *Worker
	Brief        *ipc.LoopBrief
	Conversation *Conversation // nil off the record
	MaxSteps     int

	token   ipc.Token
	claimed atomic.Bool
	loops   chan ipc.Chat_ConverseServer
	done    chan struct{}

	showing  sync.Mutex
	terminal ipc.Chat_OpenChatServer
	turn     turn
	steps    int // completions in this turn
	asides   int // and those that the user does not see
}

// A turn is a prompt, or the end, with all that follows from it.
type turn struct {
	ctx    context.Context
	cancel context.CancelFunc
	input  *ipc.ChatInput
}

// Prepare comes before any other call.
func (c *Chat) Prepare() {
	c.token, c.loops, c.done = ipc.NewToken(), make(chan ipc.Chat_ConverseServer, 1), make(chan struct{})
}

// Admits reports whether a call comes from this chat's loop.
func (c *Chat) Admits(ctx context.Context) bool { return c.token.Admits(ctx) }

// Converse lends the loop's stream to Run.
func (c *Chat) Converse(stream ipc.Chat_ConverseServer) error {
	if c.claimed.Swap(true) {
		return &ipc.Error{Code: codes.PermissionDenied, Message: "the chat has had its loop", Hint: `"parallax chat" starts one`}
	}
	c.loops <- stream
	<-c.done
	return nil
}

// Run returns once the loop has ended, or ctx or the terminal's call has.
func (c *Chat) Run(ctx context.Context, terminal ipc.Chat_OpenChatServer) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { close(c.done) }) // which ends the loop's stream, and so any wait for it
	started := &ipc.ChatStarted{Model: c.Model.client.Model, LoopToken: string(c.token), Messages: c.Brief.Messages}
	c.terminal = terminal
	if c.Conversation != nil {
		started.Conversation = c.Conversation.ID
	}
	c.show(&ipc.ChatEvent{Event: &ipc.ChatEvent_Started{Started: started}})
	var loop ipc.Chat_ConverseServer
	select {
	case loop = <-c.loops:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer context.AfterFunc(loop.Context(), cancel)()
	watching.Go(func() {
		_ = c.Engine.Watch(ctx, func(a *ipc.Approval) error { // it fails only as the chat or the engine ends
			c.show(&ipc.ChatEvent{Event: &ipc.ChatEvent_Approval{Approval: a}})
			return nil
		})
	})
	turns := make(chan turn, 1)
	go listen(ctx, terminal, turns)
	for reply := (&ipc.LoopReply{Brief: c.Brief}); ; {
		if err := loop.Send(reply); err != nil {
			return c.ended(err)
		}
		request, err := loop.Recv()
		if err != nil {
			return c.ended(err)
		} else if reply, err = c.answer(ctx, request, turns); err != nil {
			return c.ended(err)
		}
	}
}

func (c *Chat) ended(cause error) error {
	if c.turn.input.GetEnd() && errors.Is(cause, io.EOF) {
		return nil
	}
	return &ipc.Error{Code: codes.FailedPrecondition, Message: "the chat has ended early: " + ipc.AsError(cause).Message, Hint: `"parallax chat --continue" goes on with it`}
}

// listen gives each turn its context at once, so that no cancellation can overtake it.
func listen(ctx context.Context, terminal ipc.Chat_OpenChatServer, turns chan<- turn) {
	for next := (turn{cancel: func() {}}); ; {
		input, err := terminal.Recv()
		if err != nil { // the call has ended, or the terminal has no more to say
			input = &ipc.ChatInput{Input: &ipc.ChatInput_End{End: true}}
		}
		if input.GetCancel() {
			next.cancel()
			continue
		}
		next.input = input
		next.ctx, next.cancel = context.WithCancel(ctx)
		select {
		case turns <- next:
		case <-ctx.Done():
		}
		if err != nil {
			return
		}
	}
}

func (c *Chat) answer(ctx context.Context, request *ipc.LoopRequest, turns <-chan turn) (*ipc.LoopReply, error) {
	if wait := request.GetWait(); wait != nil {
		return c.wait(ctx, wait, turns)
	} else if c.turn.ctx == nil {
		return nil, errors.New("its loop acted before any prompt")
	}
	switch r := request.Request.(type) {
	case *ipc.LoopRequest_Complete:
		return c.complete(r.Complete), nil
	case *ipc.LoopRequest_Call:
		return &ipc.LoopReply{Message: &ipc.ChatMessage{Role: "tool", Call: r.Call.Id, Text: c.call(r.Call)}}, nil
	case *ipc.LoopRequest_Flush:
		c.remember(r.Flush)
		return &ipc.LoopReply{}, nil
	case *ipc.LoopRequest_Keep:
		return c.keep(r.Keep), nil
	}
	return nil, errors.New("its loop made an unknown request")
}

func (c *Chat) wait(ctx context.Context, wait *ipc.LoopWait, turns <-chan turn) (*ipc.LoopReply, error) {
	pause := &ipc.ChatPause{Error: wait.Error, Cancelled: c.turn.ctx != nil && c.turn.ctx.Err() != nil, Stored: c.Conversation != nil && c.Conversation.size > 0}
	c.show(&ipc.ChatEvent{Event: &ipc.ChatEvent_Pause{Pause: pause}})
	select {
	case c.turn = <-turns:
	case <-ctx.Done():
		return nil, errors.New("its session or its loop is gone")
	}
	c.steps, c.asides = 0, 0
	if c.turn.input.GetEnd() {
		return &ipc.LoopReply{End: true}, nil
	}
	text := c.turn.input.GetPrompt()
	return &ipc.LoopReply{Message: &ipc.ChatMessage{Role: "user", Text: text}}, c.Engine.Turn(text)
}

func (c *Chat) complete(request *ipc.LoopComplete) *ipc.LoopReply {
	const spareAsides = 16 // for a transcript that must be halved until it fits
	if !request.Aside {
		c.steps++
	} else {
		c.asides++
	}
	if request.Aside && c.asides == 1 && c.turn.input.GetEnd() {
		c.notice("asking the model for notes for later sessions; Ctrl-C skips that")
	}
	if c.steps > c.MaxSteps || c.asides > c.MaxSteps+spareAsides {
		return &ipc.LoopReply{Error: fmt.Sprintf("the agent has taken the %d steps of chat.max_steps; tell it to go on, if it should", c.MaxSteps)}
	}
	tools, show := offered(c.Brief.Otr), func(text string) { c.show(&ipc.ChatEvent{Event: &ipc.ChatEvent_Text{Text: text}}) }
	if request.Aside {
		tools, show = nil, func(string) {}
	}
	a, err := c.Model.complete(c.turn.ctx, prompt{request.Messages, tools}, show, c.notice)
	reply := &ipc.LoopReply{Message: &ipc.ChatMessage{Role: "assistant", Text: a.Text(), Model: c.Model.client.Model}, Tokens: a.TotalTokens}
	if told := c.Model.window.tokens; told > 0 && told < c.Brief.ContextTokens {
		c.notice(fmt.Sprintf("the server gives the model only %d tokens, so the conversation is compacted to fit; OLLAMA_CONTEXT_LENGTH raises that", told))
		c.Brief.ContextTokens, reply.ContextTokens = told, told
	}
	switch {
	case err != nil:
		reply.Error, reply.Overflow = valid(c.Engine.WithoutKeys(err.Error())), errors.Is(err, modelapi.ErrOverflow)
		return reply
	case request.Aside:
		reply.Message.Text = modelapi.WithoutThoughts(a.Text())
	case a.Finish == "length" || a.Finish == "model_length":
		c.notice("the answer was cut off at the model's limit")
	}
	reply.Message.Reasoning, reply.Message.Extra = a.Reasoning()
	for _, call := range a.Calls {
		reply.Message.Calls = append(reply.Message.Calls, &ipc.ToolCall{Id: call.ID, Tool: call.Tool, Arguments: call.Arguments, Extra: call.Extra})
	}
	return reply
}

func (c *Chat) keep(keep *ipc.LoopKeep) *ipc.LoopReply {
	if keep.Compacted {
		c.notice("the conversation has been compacted")
	}
	if c.Conversation != nil {
		if err := c.Conversation.keep(keep, c.Engine.Level()); err != nil {
			return &ipc.LoopReply{Error: valid("cannot store the conversation: " + err.Error())}
		}
	}
	return &ipc.LoopReply{}
}

// show needs no check: if the terminal is gone, the chat's context ends.
func (c *Chat) show(event *ipc.ChatEvent) {
	c.showing.Lock()
	defer c.showing.Unlock()
	_ = c.terminal.Send(event)
}

func (c *Chat) notice(text string) {
	c.show(&ipc.ChatEvent{Event: &ipc.ChatEvent_Notice{Notice: valid(text)}})
}
