// Package chat owns the loop of the built-in agent: what the model is told, and what it
// is asked next. It runs in a sealed process, and does everything through one stream.
package chat

import (
	"context"
	"errors"
	"io"
	"slices"

	"parallax/ipc"
)

type loop struct {
	stream ipc.Chat_ConverseClient
	brief  *ipc.LoopBrief
	system *ipc.ChatMessage

	messages  []*ipc.ChatMessage
	counted   tokenCount
	unflushed bool // something has been said since memory was last flushed
}

// A turnError ends a turn, and not the chat.
type turnError string

func (s turnError) Error() string { return string(s) }

// Run holds a conversation to its end. It calls seal once it is connected, and before it has read anything.
func Run(ctx context.Context, client ipc.ChatClient, seal func() error) error {
	stream, err := client.Converse(ctx)
	if err != nil {
		return err
	} else if err := seal(); err != nil {
		return err
	}
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	l := &loop{stream: stream, brief: first.Brief, system: systemMessage(first.Brief), messages: first.Brief.Messages}
	var last turnError
	for {
		reply, err := l.ask(&ipc.LoopRequest{Request: &ipc.LoopRequest_Wait{Wait: &ipc.LoopWait{Error: string(last)}}})
		if err != nil {
			return err
		} else if reply.End {
			return l.end()
		}
		err = l.turn(reply.Message)
		last, _ = errors.AsType[turnError](err)
		if err != nil && last == "" {
			return err
		}
	}
}

// ask returns the reply even with a turnError.
func (l *loop) ask(request *ipc.LoopRequest) (*ipc.LoopReply, error) {
	if err := l.stream.Send(request); err != nil && !errors.Is(err, io.EOF) { // Recv says why it ended
		return nil, err
	}
	reply, err := l.stream.Recv()
	if reply.GetContextTokens() > 0 {
		l.shrink(reply.ContextTokens)
	}
	if err == nil && reply.Error != "" {
		err = turnError(reply.Error)
	}
	return reply, err
}

// add has messages stored before they count as said.
func (l *loop) add(messages ...*ipc.ChatMessage) error {
	_, err := l.ask(&ipc.LoopRequest{Request: &ipc.LoopRequest_Keep{Keep: &ipc.LoopKeep{Messages: messages}}})
	if err == nil {
		l.messages = append(l.messages, messages...)
	}
	return err
}

// turn goes on until the model calls no tool.
func (l *loop) turn(prompt *ipc.ChatMessage) error {
	if err := l.add(append(l.unanswered(), prompt)...); err != nil {
		return err
	}
	for {
		message, err := l.complete()
		if message.GetText() != "" || len(message.GetCalls()) > 0 {
			if err := l.add(message); err != nil {
				return err
			}
			l.unflushed = true
		} else if err == nil {
			return turnError("the model gave an empty answer, as some do when chat.context_tokens is more than they take in")
		}
		if err != nil || len(message.Calls) == 0 {
			return err
		}
		for _, call := range message.Calls {
			reply, err := l.ask(&ipc.LoopRequest{Request: &ipc.LoopRequest_Call{Call: call}})
			if err != nil {
				return err
			} else if err := l.add(reply.Message); err != nil {
				return err
			}
		}
	}
}

// unanswered returns results for the calls that a crash left without. Servers refuse a conversation that lacks any.
func (l *loop) unanswered() (results []*ipc.ChatMessage) {
	answered := 0
	for _, m := range slices.Backward(l.messages) {
		if m.Role == "tool" {
			answered++
			continue
		}
		for _, call := range m.Calls[min(answered, len(m.Calls)):] {
			results = append(results, &ipc.ChatMessage{Role: "tool", Call: call.Id, Text: "The chat ended before this call had a result. It may or may not have been carried out."})
		}
		break
	}
	return results
}

// complete compacts the conversation when it is nearly too long, or the model says that it is.
func (l *loop) complete() (*ipc.ChatMessage, error) {
	for overflowed := false; ; overflowed = true {
		if overflowed || l.tokens() > l.brief.ContextTokens*4/5 {
			if err := untilItFits(l.compact); err != nil {
				return nil, err
			}
		}
		messages := append([]*ipc.ChatMessage{l.system}, l.messages...)
		reply, err := l.ask(&ipc.LoopRequest{Request: &ipc.LoopRequest_Complete{Complete: &ipc.LoopComplete{Messages: messages}}})
		switch {
		case reply.GetOverflow() && overflowed:
			return nil, turnError(reply.Error + ", even compacted; lower chat.context_tokens, or shorten the prompt or the memory files")
		case reply.GetOverflow():
			l.shrink(min(l.brief.ContextTokens, l.tokens()) * 3 / 4)
			continue
		case reply.GetTokens() > 0:
			l.counted = tokenCount{reply.Tokens, len(l.messages) + 1}
		}
		return reply.GetMessage(), err
	}
}

// end leaves what was learned to later sessions.
func (l *loop) end() error {
	if l.unflushed && !l.brief.Otr {
		err := untilItFits(func() error { _, err := l.review(l.messages, false); return err })
		if err != nil && !errors.As(err, new(turnError)) {
			return err
		}
	}
	if err := l.stream.CloseSend(); err != nil {
		return err
	} else if _, err := l.stream.Recv(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
