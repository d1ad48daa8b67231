package engine

import (
	"context"
	"errors"
	"fmt"

	"parallax/cow"
	"parallax/engine/internal/chat"
	"parallax/engine/internal/memory"
	"parallax/engine/internal/pipeline"
	"parallax/internal/fspath"
	"parallax/internal/textfile"
	"parallax/ipc"
	"parallax/shield"
)

const eventChat = "chat.opened"

type chatData struct {
	Conversation string `json:"conversation"`
	Model        string `json:"model"`
	Resumed      bool   `json:"resumed,omitempty"`
}

// newChat makes the chat of a confined session, which can have but one.
func (s *server) newChat(b *sandbox, resume string) (_ *chat.Chat, err error) {
	settings, p := s.config().Chat, s.daemon.pipeline
	c := &chat.Chat{
		Engine: chatEngine{p, s, b.name, p.Gauge(b.name)}, Worker: b.worker, MaxSteps: settings.MaxSteps,
		Brief: &ipc.LoopBrief{Workspace: []byte(s.path()), Otr: b.otr, ContextTokens: int64(settings.Context)},
	}
	if c.Model, err = s.chatModel(); err != nil {
		return nil, err
	}
	conversation := chat.NewConversation(s.state())
	if resume != "" {
		if conversation, err = chat.OpenConversation(s.state(), resume); err != nil {
			return nil, err
		}
	}
	c.Brief.Messages, c.Brief.Memory = conversation.Messages, s.memoryFor(b.name)
	c.Prepare()
	err = errors.Join(p.Inherit(b.name, conversation.Level), p.Note(b.name, eventChat, chatData{conversation.ID, settings.Model, resume != ""}))
	if err == nil && !b.chat.CompareAndSwap(nil, c) {
		err = failure("open another session", "the session %s has had its chat", b.name)
	}
	if err != nil || b.otr {
		return c, errors.Join(err, conversation.Close())
	}
	c.Conversation = conversation
	return c, nil
}

func (e *engine) chatModel() (*chat.Model, error) {
	c := e.config().Chat
	if c.URL == "" || c.Model == "" {
		return nil, failure(`run "parallax config set --user chat.url URL" and the same for chat.model; chat.key_file or chat.key_env says where the key is`,
			"no model is set for the chat")
	} else if c.KeyFile != "" && fspath.Within(keyPath(c.Endpoint), e.path()) {
		return nil, failure("move it out, and set chat.key_file again", "the key file %s lies in the workspace, where the agent could read it", keyPath(c.Endpoint))
	}
	var key string
	err := e.withSettings(func(s *settings) (err error) {
		if key, err = readKey(s, c.Endpoint); err != nil {
			return failure("a variable is read when the workspace is mounted; a file in chat.key_file at each chat", "the model's key is missing: %v", err)
		}
		return e.appointJudges(s) // so that they mask the key as it is now
	})
	return chat.NewModel(c.URL, c.Model, key, c.Timeout), err
}

// memoryFor returns the memory files that exist, and that a session may read.
func (e *engine) memoryFor(session string) (files []*ipc.MemoryFile) {
	p, seen := e.daemon.pipeline, map[string]bool{}
	for _, name := range p.Memory().Names() {
		path, err := p.Memory().Target(name)
		if err != nil || seen[path] {
			continue
		}
		seen[path] = true
		if raw, err := e.readSmall(path); err == nil && len(raw) > 0 && p.Read(session, path) == nil {
			decoded := textfile.Decode(raw)
			files = append(files, &ipc.MemoryFile{Name: name, Text: text(p.WithoutKeys(string(first(decoded, memory.MaxFile))))})
		}
	}
	return files
}

// A chatEngine is the pipeline, for one session.
type chatEngine struct {
	*pipeline.Pipeline
	server  *server
	session string
	level   func() shield.Level
}

func (c chatEngine) Level() shield.Level { return c.level() }

func (c chatEngine) Turn(prompt string) error {
	return c.server.use(func() error { return c.Pipeline.Turn(c.session, prompt) })
}

func (c chatEngine) Raises(path string) bool { return c.Pipeline.Raises(c.session, path) }

func (c chatEngine) Watch(ctx context.Context, tell func(*ipc.Approval) error) error {
	return c.server.approvals(ctx, c.session, true, tell)
}

func (c chatEngine) Flush(ctx context.Context, flush *ipc.MemoryFlush) (*ipc.MemoryReply, error) {
	return c.server.flushMemory(ctx, c.session, flush)
}

func (c chatEngine) Screen(ctx context.Context, task *ipc.Task, output string) (warning string, err error) {
	err = c.server.use(func() (err error) {
		warning, err = c.Pipeline.Screen(ctx, c.session, task.Tool, shield.Type(task.Intent.Type), output)
		return err
	})
	return warning, err
}

func (c chatEngine) Perform(ctx context.Context, in *ipc.Intent, work func() error) (_ *ipc.ChatOutcome, warning string, err error) {
	outcome := &ipc.ChatOutcome{}
	err = c.server.use(func() error {
		deed, err := c.Pipeline.Perform(ctx, c.session, intentOf(in), func(*cow.Cause) error { return work() })
		outcome.Verdict, outcome.Error = verdictMessage(deed.Ruling), text(errorText(deed.Failure))
		if err != nil || deed.Snapshot == 0 {
			return err
		}
		if s, err := c.server.store.Snapshot(deed.Snapshot); err == nil && s.Created+s.Modified+s.Deleted+s.Renamed > 0 {
			outcome.Snapshot = deed.Snapshot
		}
		if loss := c.server.lossOf(c.session, deed.Snapshot); loss != nil {
			warning = fmt.Sprintf("This call deleted %d and overwrote %d files that the session had not created. If that was not meant, "+
				"do not rebuild them: \"/chronicle undo %d\" brings them back.", loss.Deleted, loss.Overwritten, loss.Snapshot)
		}
		return nil
	})
	return outcome, warning, err
}
