package rpc

import (
	"context"
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/chat"
	"parallax/engine/internal/config"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/memory"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/sandbox"
	"parallax/engine/internal/session"
	"parallax/internal/textfile"
	"parallax/ipc"
)

// chatService is the gRPC service Chat, for the built-in agent.
type chatService struct {
	ipc.UnsafeChatServer
	*backend
}

func (s *chatService) OpenChat(stream ipc.Chat_OpenChatServer) error {
	input, err := stream.Recv()
	if err != nil {
		return err
	}
	start := input.GetStart()
	if start == nil {
		return &ipc.Error{Code: codes.InvalidArgument, Message: "a chat's first message must be its start", Hint: `"parallax chat" opens one`}
	}
	var box *sandbox.Sandbox
	err = s.withSandbox(start.Session, func(found *sandbox.Sandbox) error {
		box = found
		return s.newChat(box, start.Conversation)
	})
	if err != nil {
		return err
	}
	defer box.Worker.Dismiss()
	ctx, cancel := s.workspace.UntilClosing(stream.Context())
	defer cancel()
	defer context.AfterFunc(box.Session.Context(), cancel)()
	c := box.Chat.Load()
	err = c.Run(ctx, stream)
	if c.Conversation != nil {
		err = errors.Join(err, c.Conversation.Close())
	}
	return err
}

const eventChat = "chat.opened"

type chatData struct {
	Conversation string `json:"conversation"`
	Model        string `json:"model"`
	Resumed      bool   `json:"resumed,omitempty"`
}

// newChat gives a confined session its chat, of which it can have only one.
func (s *chatService) newChat(box *sandbox.Sandbox, resume string) error {
	w, owner := s.workspace, box.Session
	if err := owner.Err(); err != nil {
		return err
	}
	settings := w.Settings.Current().Chat
	model, err := s.model(settings)
	if err != nil {
		return err
	}
	conversation := chat.NewConversation(w.State.Root())
	if resume != "" {
		if conversation, err = chat.OpenConversation(w.State.Root(), resume); err != nil {
			return err
		}
	}
	c := &chat.Chat{
		Engine: chatEngine{s.backend, s.daemon.Pipeline, owner}, Model: model, Worker: box.Worker, MaxSteps: settings.MaxSteps,
		Brief: &ipc.LoopBrief{
			Workspace: []byte(w.Dir.Path()), Otr: owner.OffRecord, ContextTokens: int64(settings.Context),
			Messages: conversation.Messages, Memory: s.memoryFor(owner),
		},
	}
	if box.Folder != "." {
		c.Brief.Folder = []byte(box.Folder)
	}
	if !owner.OffRecord {
		c.Conversation = conversation
	}
	c.Prepare()
	err = errors.Join(s.daemon.Pipeline.Inherit(owner, conversation.Level), owner.Note(eventChat, chatData{conversation.ID, settings.Model, resume != ""}))
	if err == nil && !box.Chat.CompareAndSwap(nil, c) {
		err = apierror.Failure("open another session", "the session %s has had its chat", owner.Name)
	}
	if err != nil || owner.OffRecord {
		return errors.Join(err, conversation.Close())
	}
	return nil
}

func (s *chatService) model(c config.Chat) (*chat.Model, error) {
	if c.URL == "" || c.Model == "" {
		return nil, apierror.Failure(`run "parallax config set --user chat.url URL" and the same for chat.model; chat.key_file or chat.key_env says where the key is`,
			"no model is set for the chat")
	}
	key, err := s.daemon.Shielding.ChatKey(c.Endpoint)
	if err != nil {
		return nil, err
	}
	return chat.NewModel(c.URL, c.Model, key, c.Timeout)
}

// memoryFor returns the memory files that exist, and that a session may read.
func (s *chatService) memoryFor(reader *session.Session) (files []*ipc.MemoryFile) {
	p := s.daemon.Pipeline
	cfg, seen := p.Config(), map[string]bool{}
	for _, name := range cfg.Memory.Names() {
		path, err := cfg.Memory.Target(name)
		if err != nil || seen[path] {
			continue
		}
		seen[path] = true
		if raw, err := s.workspace.Dir.ReadSmall(path); err == nil && len(raw) > 0 && p.Read(reader, path) == nil {
			text := string(fit.First(textfile.Decode(raw), memory.MaxFile))
			files = append(files, &ipc.MemoryFile{Name: name, Text: fit.Text(cfg.WithoutKeys(text))})
		}
	}
	return files
}

func (s *chatService) Converse(stream ipc.Chat_ConverseServer) error {
	if s.daemon != nil {
		if c := s.daemon.Sandboxes.ChatOf(stream.Context()); c != nil {
			return c.Converse(stream)
		}
	}
	return errNoToken
}

func (s *chatService) Work(stream ipc.Chat_WorkServer) error {
	var box *sandbox.Sandbox
	err := s.asSession(stream.Context(), "", func(_ *pipeline.Pipeline, caller *session.Session) (err error) {
		box, err = s.daemon.Sandboxes.Get(caller.Name)
		return err
	})
	if err != nil {
		return err
	}
	return box.Worker.Serve(stream)
}

func (s *chatService) Conversations(_ *ipc.ConversationsRequest, stream grpc.ServerStreamingServer[ipc.Conversation]) error {
	var all []*ipc.Conversation
	err := s.workspace.Use(func() (err error) {
		all, err = chat.List(s.workspace.State.Root())
		return err
	})
	for i := 0; err == nil && i < len(all); i++ {
		err = stream.Send(all[i])
	}
	return err
}

func (s *chatService) DeleteConversation(_ context.Context, request *ipc.DeleteConversationRequest) (*ipc.DeleteConversationReply, error) {
	return &ipc.DeleteConversationReply{}, s.workspace.Use(func() error { return chat.Delete(s.workspace.State.Root(), request.Id) })
}
