package engine

import (
	"context"

	"parallax/cow"
	"parallax/engine/internal/memory"
	"parallax/engine/internal/pipeline"
	"parallax/ipc"
)

func (s *server) FlushMemory(ctx context.Context, flush *ipc.MemoryFlush) (*ipc.MemoryReply, error) {
	session, err := s.actingAs(ctx, flush.Session)
	if err != nil {
		return nil, err
	}
	ctx, cancel := s.untilClosing(ctx)
	defer cancel()
	return s.flushMemory(ctx, session, flush)
}

func (s *server) flushMemory(ctx context.Context, session string, flush *ipc.MemoryFlush) (reply *ipc.MemoryReply, err error) {
	err = s.withPipeline(func(p *pipeline.Pipeline) error {
		deed, added, err := p.Remember(ctx, session, flush.File, flush.Notes, s.addNotes)
		reply = &ipc.MemoryReply{Verdict: verdictMessage(deed.Ruling), Added: int32(added), Snapshot: deed.Snapshot}
		return err
	})
	return reply, err
}

// addNotes goes past the mount, which refuses a session's writes to memory, straight to the store's door.
func (e *engine) addNotes(cause *cow.Cause, path string, lines []string) (added int, err error) {
	d := e.daemon
	d.remembering.Lock()
	defer d.remembering.Unlock()
	err = d.whileServing(func() (err error) {
		added, err = memory.Add(e.store, cause, path, lines, d.refresh)
		return err
	})
	return added, err
}
