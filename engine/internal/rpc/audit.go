package rpc

import (
	"cmp"
	"context"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/audit"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/auditindex"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/history"
	"parallax/ipc"
)

// auditService reads the audit log: as a stream, in pages, and as the timeline.
type auditService struct {
	*backend
	index    auditindex.Index
	watchers atomic.Int32
}

// catchUp brings the audit log up to date with the refusals, and the snapshots that have closed.
func (s *auditService) catchUp() error {
	w := s.workspace
	if gone := w.CheckStore(); gone != nil {
		if w.Log.Exists() {
			return nil
		}
		return gone // or a log that was removed along with its store would read as an empty one
	}
	if err := w.Dir.UndoGitClean(); err != nil || s.daemon == nil {
		return err
	}
	s.daemon.Pipeline.Guard.FlushRefusals()
	return s.daemon.Store.Checkpoint()
}

func (s *auditService) Audit(request *ipc.AuditRequest, stream grpc.ServerStreamingServer[ipc.AuditEntry]) error {
	if err := s.workspace.Use(s.catchUp); err != nil {
		return err
	}
	ctx, cancel := s.workspace.UntilClosing(stream.Context())
	defer cancel()

	filter, listed := audit.Filter{Types: request.Types, Session: request.Session}, false
	err := audit.Read(ctx, s.workspace.Log.Place(), filter, request.Follow, func(e audit.Entry) error {
		listed = true
		return stream.Send(entryMessage(e))
	})
	if err == nil && !listed {
		err = history.CheckSession(ctx, s.workspace, request.Session)
	}
	if err != nil && s.workspace.Closing().Err() != nil {
		return apierror.ErrStopping
	}
	return err
}

func entryMessage(e audit.Entry) *ipc.AuditEntry {
	entry := &ipc.AuditEntry{Line: int64(e.Line), Raw: e.Raw}
	if e.Seq != 0 {
		entry.Seq, entry.Time, entry.Type, entry.Session, entry.Data = e.Seq, timestamppb.New(e.Time), fit.Text(e.Type), fit.Text(e.Session), e.Data
	}
	return entry
}

// withIndex is Workspace.Use, for work on the index of the audit log.
func (s *auditService) withIndex(work func(*auditindex.View) error) error {
	return s.workspace.Use(func() error {
		if err := s.workspace.Dir.UndoGitClean(); err != nil {
			return err
		}
		return s.index.Read(s.workspace.Dir.Folder.Root, work)
	})
}

// pageSize bounds what is read under one lock.
func pageSize(asked uint32) int { return int(min(cmp.Or(asked, 100), 1000)) }

// maxPageBytes ends a page early, as an entry may take a megabyte.
const maxPageBytes = 8 << 20

func (s *auditService) AuditPage(_ context.Context, request *ipc.AuditPageRequest) (*ipc.AuditPageReply, error) {
	if err := s.workspace.Use(s.catchUp); err != nil {
		return nil, err
	}
	reply, filter := &ipc.AuditPageReply{}, audit.Filter{Types: request.Types, Session: request.Session}
	return reply, s.withIndex(func(log *auditindex.View) error {
		number, size := log.Lines(), 0
		if request.Before > 0 {
			number = min(number, int(request.Before)-1)
		}
		for ; number > 0; number-- {
			if !log.Selects(filter, number) {
				continue
			} else if len(reply.Entries) == pageSize(request.Limit) || size > maxPageBytes {
				reply.Next = int64(number) + 1
				break
			}
			if e, ok, err := log.Entry(number); err != nil {
				return err
			} else if ok {
				reply.Entries, size = append(reply.Entries, entryMessage(e)), size+len(e.Raw)
			}
		}
		return nil
	})
}

func (s *auditService) Verify(context.Context, *ipc.VerifyRequest) (*ipc.VerifyReply, error) {
	var report audit.Report
	err := s.workspace.Use(func() (err error) {
		err = s.catchUp()
		if err == nil {
			report, err = audit.Verify(s.workspace.Log.Place())
		}
		return err
	})
	reply := &ipc.VerifyReply{Entries: int64(report.Entries), Checkpointed: report.Checkpointed, Notes: texts(report.Notes)}
	for _, b := range report.Breaks {
		reply.Breaks = append(reply.Breaks, &ipc.Break{Line: int64(b.Line), Reason: fit.Text(b.Reason)})
	}
	return reply, err
}
