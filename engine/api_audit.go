package engine

import (
	"context"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/audit"
	"parallax/ipc"
)

// text makes what was read from a file fit for a string field.
func text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// catchUp brings the audit log up to date with the refusals, and the snapshots that have closed.
func (s *server) catchUp() error {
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

	filter := audit.Filter{Types: request.Types, Session: request.Session}
	err := audit.Read(ctx, s.auditPlace(), filter, request.Follow, func(e audit.Entry) error {
		entry := &ipc.AuditEntry{Line: int64(e.Line), Raw: e.Raw}
		if e.Seq != 0 {
			entry.Seq, entry.Time, entry.Type, entry.Session, entry.Data = e.Seq, timestamppb.New(e.Time), text(e.Type), text(e.Session), e.Data
		}
		return stream.Send(entry)
	})
	if err != nil && s.closing.Err() != nil {
		return errStopping
	}
	return err
}

func (s *server) Verify(context.Context, *ipc.VerifyRequest) (*ipc.VerifyReply, error) {
	var report audit.Report
	err := s.use(func() (err error) {
		if err = s.catchUp(); err == nil {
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
