package rpc

import (
	"context"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/cow"
	"parallax/engine/internal/event"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/history"
	"parallax/engine/internal/session"
	"parallax/ipc"
	"parallax/shield"
)

// historyService makes marks, and reads snapshots and their contents.
type historyService struct{ *backend }

const maxMessage = 4096

func (s *historyService) Mark(ctx context.Context, request *ipc.MarkRequest) (*ipc.MarkReply, error) {
	if len(request.Message) > maxMessage {
		return nil, &ipc.Error{Code: codes.InvalidArgument, Message: fmt.Sprintf("the message is longer than %d bytes", maxMessage), Hint: "shorten it"}
	}
	caller, err := s.caller(ctx)
	if err != nil {
		return nil, err
	}
	message, cause := shield.Redact(request.Message), cow.Cause{Command: "parallax snapshot"}
	if caller != nil { // or it could pass for a mark that the owner means to roll back to
		message, cause.Session = caller.Name+": "+message, caller.Name
	}
	reply := &ipc.MarkReply{}
	return reply, s.workspace.UseHistory(func(store *cow.Store) error {
		return s.mount().Flushed(func() (err error) {
			reply.Id, err = store.Mark(cause, message)
			return err
		})
	})
}

func (s *historyService) Log(request *ipc.LogRequest, stream grpc.ServerStreamingServer[ipc.Snapshot]) error {
	caller, err := s.caller(stream.Context())
	if err != nil {
		return err
	}
	name, err := history.SessionNamed(s.workspace, request.Session)
	if err != nil {
		return err
	}
	listed := false
	query := history.Query{Session: name, Pathspecs: strs(request.Pathspecs), First: request.First, Since: timeOf(request.Since), Before: request.Before, Limit: int(request.Limit)}
	err = history.Each(s.workspace, query, func(snapshot cow.Snapshot) error {
		listed = true
		return stream.Send(shownTo(caller, snapshotMessage(snapshot)))
	})
	if err != nil || listed {
		return err
	}
	return history.CheckSession(stream.Context(), s.workspace, name)
}

// shownTo keeps from a session what others typed.
func shownTo(caller *session.Session, m *ipc.Snapshot) *ipc.Snapshot {
	if caller != nil && m.Session != caller.Name {
		m.Prompt, m.Command, m.Via, m.Message = "", shield.Redact(m.Command), shield.Redact(m.Via), shield.Redact(m.Message)
	}
	return m
}

func snapshotMessage(s cow.Snapshot) *ipc.Snapshot {
	message := &ipc.Snapshot{
		Id: s.ID, Time: timestamppb.New(s.Time), Kind: s.Kind.String(), Open: s.End == 0,
		Session: fit.Text(s.Session), Command: fit.Text(s.Command), Via: fit.Text(s.Via), Pid: int32(s.PID), Message: fit.Text(s.Message), Target: s.Target,
		Created: int64(s.Created), Modified: int64(s.Modified), Deleted: int64(s.Deleted), Renamed: int64(s.Renamed),
		MorePlaces: s.More, UndoneBy: s.UndoneBy, PartlyUndone: s.PartlyUndone,
	}
	label := event.LabelOf(s)
	message.Action, message.Intent, message.Prompt = label.Action, string(label.Type), label.Prompt
	for _, place := range s.Places {
		message.Places = append(message.Places, []byte(place))
	}
	return message
}

func (s *historyService) Resolve(_ context.Context, request *ipc.ResolveRequest) (*ipc.ResolveReply, error) {
	reply := &ipc.ResolveReply{}
	return reply, s.workspace.UseHistory(func(store *cow.Store) (err error) {
		id := request.GetId()
		switch reference := request.Reference.(type) {
		case *ipc.ResolveRequest_Mark:
			id, err = store.Index.Marked(reference.Mark)
		case *ipc.ResolveRequest_Time:
			id, err = store.History.SnapshotSince(reference.Time.AsTime())
			if id == cow.Now {
				return err
			}
		}
		if err != nil {
			return err
		}
		snapshot, err := store.Index.Snapshot(id)
		if err != nil {
			return err
		}
		found := []cow.Snapshot{snapshot}
		err = store.Index.MarkUndone(found)
		reply.Snapshot = snapshotMessage(found[0])
		return err
	})
}
