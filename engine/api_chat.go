package engine

import (
	"context"
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/engine/internal/chat"
	"parallax/engine/internal/pipeline"
	"parallax/ipc"
)

func (s *server) OpenChat(stream ipc.Chat_OpenChatServer) error {
	input, err := stream.Recv()
	if err != nil {
		return err
	}
	start := input.GetStart()
	if start == nil {
		return &ipc.Error{Code: codes.InvalidArgument, Message: "a chat's first message must be its start", Hint: `"parallax chat" opens one`}
	}
	var b *sandbox
	var c *chat.Chat
	var ended <-chan struct{}
	err = s.withPipeline(func(p *pipeline.Pipeline) (err error) {
		if b, err = s.sandbox(start.Session); err != nil {
			return err
		}
		if ended, err = p.Ended(b.name); err != nil {
			return err
		}
		c, err = s.newChat(b, start.Conversation)
		return err
	})
	if err != nil {
		return err
	}
	defer b.worker.Dismiss()
	ctx, cancel := s.untilClosing(stream.Context())
	defer cancel()
	go func() {
		select {
		case <-ended:
			cancel()
		case <-ctx.Done():
		}
	}()
	err = c.Run(ctx, stream)
	if c.Conversation != nil {
		err = errors.Join(err, c.Conversation.Close())
	}
	return err
}

// chatOf returns the chat whose loop makes a call, or nil.
func (s *server) chatOf(ctx context.Context) (found *chat.Chat) {
	if s.daemon != nil {
		s.daemon.sandboxes.Range(func(_, b any) bool {
			if c := b.(*sandbox).chat.Load(); c != nil && c.Admits(ctx) {
				found = c
			}
			return found == nil
		})
	}
	return found
}

func (s *server) Converse(stream ipc.Chat_ConverseServer) error {
	if c := s.chatOf(stream.Context()); c != nil {
		return c.Converse(stream)
	}
	return errNoToken
}

func (s *server) Work(stream ipc.Chat_WorkServer) error {
	session, err := s.actingAs(stream.Context(), "")
	if err != nil {
		return err
	}
	var worker *chat.Worker
	if err := s.withSandbox(session, func(b *sandbox) error { worker = b.worker; return nil }); err != nil {
		return err
	}
	return worker.Serve(stream)
}

func (s *server) Conversations(_ *ipc.ConversationsRequest, stream grpc.ServerStreamingServer[ipc.Conversation]) error {
	var all []*ipc.Conversation
	err := s.use(func() (err error) {
		all, err = chat.List(s.state())
		return err
	})
	for i := 0; err == nil && i < len(all); i++ {
		err = stream.Send(all[i])
	}
	return err
}

func (s *server) DeleteConversation(_ context.Context, request *ipc.DeleteConversationRequest) (*ipc.DeleteConversationReply, error) {
	return &ipc.DeleteConversationReply{}, s.use(func() error { return chat.Delete(s.state(), request.Id) })
}
