package rpc

import (
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/auditindex"
	"parallax/ipc"
)

// maxWatchers leaves the user most of their inotify instances.
const maxWatchers = 16

type watchStream = grpc.ServerStreamingServer[ipc.WatchEvent]

func (s *auditService) Watch(request *ipc.WatchRequest, stream watchStream) (err error) {
	defer s.watchers.Add(-1)
	if s.watchers.Add(1) > maxWatchers {
		return &ipc.Error{Code: codes.ResourceExhausted, Message: fmt.Sprintf("%d streams of events are open, which is the limit", maxWatchers), Hint: "close a page, or another reader"}
	}
	ctx, cancel := s.workspace.UntilClosing(stream.Context())
	defer cancel()

	var watcher *auditindex.Watcher
	var sent int
	err = s.withIndex(func(log *auditindex.View) (err error) {
		sent = log.Lines()
		if request.After != nil {
			sent = min(sent, int(max(*request.After, 0)))
		}
		watcher, err = auditindex.NewWatcher(s.workspace.Dir.Folder.Root)
		return err
	})
	if err != nil {
		return err
	}
	defer watcher.Close()
	for grown := true; err == nil; {
		if grown {
			err = s.sendLastSnapshot(stream)
		}
		if err == nil {
			sent, err = s.sendEntries(stream, sent)
		}
		if err == nil {
			grown, err = watcher.Wait(ctx)
		}
	}
	if s.workspace.Closing().Err() != nil {
		return apierror.ErrStopping
	}
	return err
}

func (s *auditService) sendLastSnapshot(stream watchStream) error {
	event := &ipc.WatchEvent_LastSnapshot{}
	err := s.workspace.UseHistory(func(store *cow.Store) error {
		event.LastSnapshot = store.Index.LastID()
		return nil
	})
	if err != nil {
		return err
	}
	return stream.Send(&ipc.WatchEvent{Event: event})
}

// sendEntries sends the entries after a line, and returns the last line. It reads them
// in batches, so that no lock waits for the caller.
func (s *auditService) sendEntries(stream watchStream, sent int) (int, error) {
	for {
		var batch []*ipc.AuditEntry
		err := s.withIndex(func(log *auditindex.View) error {
			sent = min(sent, log.Lines()) // it may have been cut
			for size := 0; sent < log.Lines() && size < maxPageBytes/8; sent++ {
				if e, ok, err := log.Entry(sent + 1); err != nil {
					return err
				} else if ok {
					batch, size = append(batch, entryMessage(e)), size+len(e.Raw)
				}
			}
			return nil
		})
		if err != nil || len(batch) == 0 {
			return sent, err
		}
		for _, entry := range batch {
			if err := stream.Send(&ipc.WatchEvent{Event: &ipc.WatchEvent_Entry{Entry: entry}}); err != nil {
				return sent, err
			}
		}
	}
}
