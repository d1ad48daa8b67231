package rpc

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/engine/internal/auditindex"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/history"
	"parallax/ipc"
)

func (s *auditService) Authors(context.Context, *ipc.AuthorsRequest) (*ipc.AuthorsReply, error) {
	var authors []auditindex.Author
	err := s.withIndex(func(log *auditindex.View) error {
		authors = log.Authors()
		return nil
	})
	if err != nil {
		return nil, err
	}
	sessions, err := history.Sessions(s.workspace, authors)
	reply := &ipc.AuthorsReply{}
	for _, a := range sessions {
		reply.Authors = append(reply.Authors, &ipc.Author{
			Session: fit.Text(a.Session), Agent: fit.Text(a.Agent), Prompt: a.Prompt, Open: s.atWork(a.Session),
			First: timestamppb.New(a.First), Last: timestamppb.New(a.Last), Snapshots: int64(a.Snapshots), Blocked: int64(a.Blocked),
			Created: int64(a.Created), Modified: int64(a.Modified), Deleted: int64(a.Deleted), Renamed: int64(a.Renamed), Undone: a.Undone(),
		})
	}
	return reply, err
}

func (b *backend) atWork(session string) bool {
	return b.daemon != nil && b.daemon.Pipeline.Sessions.Find(session) != nil && !b.daemon.Agents.HasExited(session)
}
