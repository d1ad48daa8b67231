package rest

import (
	"context"
	"net/http"
	"time"

	"parallax/ipc"
)

type snapshot struct {
	ID         uint64    `json:"id"`
	Time       time.Time `json:"time"`
	Session    string    `json:"session"`
	Command    string    `json:"command"`
	Kind       string    `json:"kind" enum:"command mark rollback undo outside"`
	Open       bool      `json:"open" doc:"It may still grow."`
	Via        string    `json:"via,omitempty" doc:"What a long-lived command ran to make the first change."`
	PID        int32     `json:"pid,omitempty"`
	Message    string    `json:"message,omitempty" doc:"Of a mark."`
	Target     uint64    `json:"target,omitempty" doc:"Of a rollback or an undo."`
	Created    int64     `json:"created"`
	Modified   int64     `json:"modified"`
	Deleted    int64     `json:"deleted"`
	Renamed    int64     `json:"renamed"`
	Places     []path    `json:"places" doc:"Where the changes are. A directory ends in a slash."`
	MorePlaces bool      `json:"more_places,omitempty"`
	Action     string    `json:"action,omitempty" doc:"The id of the announced intent behind it."`
	Intent     string    `json:"intent,omitempty" doc:"The type of that intent."`
	Prompt     string    `json:"prompt,omitempty" doc:"The user's, that the agent was working on."`
}

func snapshotOf(s *ipc.Snapshot) snapshot {
	return snapshot{
		s.Id, s.Time.AsTime(), s.Session, s.Command, s.Kind, s.Open, s.Via, s.Pid, s.Message, s.Target,
		s.Created, s.Modified, s.Deleted, s.Renamed, convert(s.Places, pathOf), s.MorePlaces, s.Action, s.Intent, s.Prompt,
	}
}

type snapshotsRequest struct {
	Before  id     `query:"before" doc:"Only those with lower ids."`
	Limit   limit  `query:"limit"`
	Session string `query:"session"`
	Path    path   `query:"path" doc:"Only those that changed this file or folder, under any of its names."`
}

type snapshotPage struct {
	Snapshots []snapshot `json:"snapshots"`
	Next      uint64     `json:"next,omitempty" doc:"Pass it as before. The last page has none."`
}

func (s *Server) snapshots(ctx context.Context, in snapshotsRequest) (page snapshotPage, _ error) {
	size := in.Limit.size()
	found, err := collect(s.engine.Log(ctx, &ipc.LogRequest{Limit: size + 1, Before: uint64(in.Before), Session: in.Session, Path: in.Path.bytes()}))
	if len(found) > int(size) {
		found, page.Next = found[:size], found[size-1].Id
	}
	page.Snapshots = convert(found, snapshotOf)
	return page, err
}

type snapshotRequest struct {
	ID id `path:"id"`
}

// snapshot goes through Log, which a session's token opens.
func (s *Server) snapshot(ctx context.Context, in snapshotRequest) (snapshot, error) {
	found, err := collect(s.engine.Log(ctx, &ipc.LogRequest{Limit: 1, Before: uint64(in.ID) + 1}))
	if err != nil {
		return snapshot{}, err
	} else if len(found) == 0 || found[0].Id != uint64(in.ID) {
		return snapshot{}, refuse(http.StatusNotFound, "GET "+prefix+"/snapshots lists those that are kept", "there is no snapshot %d", in.ID)
	}
	return snapshotOf(found[0]), nil
}

type markRequest struct {
	Message string `json:"message,omitempty"`
}

type mark struct {
	ID uint64 `json:"id"`
}

func (s *Server) mark(ctx context.Context, in markRequest) (mark, error) {
	reply, err := s.engine.Mark(ctx, &ipc.MarkRequest{Message: in.Message})
	return mark{reply.GetId()}, err
}
