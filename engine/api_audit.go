package engine

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/audit"
	"parallax/engine/internal/trail"
	"parallax/ipc"
)

// text makes what was read from a file fit for a string field.
func text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// catchUp brings the audit log up to date with the refusals, and the snapshots that have closed.
func (s *server) catchUp() error {
	if s.checkStore() != nil {
		return s.checkAuditLog()
	}
	if err := s.undoGitClean(); err != nil || s.daemon == nil {
		return err
	}
	s.daemon.pipeline.Flush()
	return s.store.Settle()
}

func (s *server) Audit(request *ipc.AuditRequest, stream grpc.ServerStreamingServer[ipc.AuditEntry]) error {
	if err := s.use(s.catchUp); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()

	filter, listed := audit.Filter{Types: request.Types, Session: request.Session}, false
	err := audit.Read(ctx, s.auditPlace(), filter, request.Follow, func(e audit.Entry) error {
		listed = true
		return stream.Send(entryMessage(e))
	})
	if err == nil && !listed {
		err = s.checkSession(ctx, request.Session)
	}
	if err != nil && s.closing.Err() != nil {
		return errStopping
	}
	return err
}

func entryMessage(e audit.Entry) *ipc.AuditEntry {
	entry := &ipc.AuditEntry{Line: int64(e.Line), Raw: e.Raw}
	if e.Seq != 0 {
		entry.Seq, entry.Time, entry.Type, entry.Session, entry.Data = e.Seq, timestamppb.New(e.Time), text(e.Type), text(e.Session), e.Data
	}
	return entry
}

// withTrail is use, for work on the index of the audit log.
func (s *server) withTrail(work func(*trail.View) error) error {
	return s.use(func() error {
		if err := s.undoGitClean(); err != nil {
			return err
		}
		return s.web.trail.Read(s.folder.Root, work)
	})
}

// pageSize bounds what is read under one lock.
func pageSize(asked uint32) int { return int(min(cmp.Or(asked, 100), 1000)) }

// maxPageBytes ends a page early, as an entry may take a megabyte.
const maxPageBytes = 8 << 20

func (s *server) AuditPage(_ context.Context, request *ipc.AuditPageRequest) (*ipc.AuditPageReply, error) {
	if err := s.use(s.catchUp); err != nil {
		return nil, err
	}
	reply, filter := &ipc.AuditPageReply{}, audit.Filter{Types: request.Types, Session: request.Session}
	return reply, s.withTrail(func(log *trail.View) error {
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

func (s *server) Verify(context.Context, *ipc.VerifyRequest) (*ipc.VerifyReply, error) {
	var report audit.Report
	err := s.use(func() (err error) {
		err = s.catchUp()
		if err == nil {
			report, err = audit.Verify(s.auditPlace())
		}
		return err
	})
	reply := &ipc.VerifyReply{Entries: int64(report.Entries), Checkpointed: report.Checkpointed}
	for _, b := range report.Breaks {
		reply.Breaks = append(reply.Breaks, &ipc.Break{Line: int64(b.Line), Reason: text(b.Reason)})
	}
	for _, note := range report.Notes {
		reply.Notes = append(reply.Notes, text(note))
	}
	return reply, err
}
