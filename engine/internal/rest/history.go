package rest

import (
	"context"
	"errors"
	"io"
	"net/http"

	"parallax/ipc"
	"parallax/ipc/apijson"
)

type snapshotsRequest struct {
	selection
	Before    id             `query:"before" doc:"Only those with lower ids."`
	Limit     limit          `query:"limit"`
	Path      apijson.Path   `query:"path" doc:"Only those that changed this file or folder, under any of its names."`
	Pathspecs []apijson.Path `query:"pathspec" doc:"Only those that changed a path that these match, as in git."`
	Search    apijson.Path   `query:"search" doc:"Only those that changed a path with this text in it, in any letter case."`
}

type snapshotPage struct {
	Snapshots []apijson.Snapshot `json:"snapshots"`
	Next      uint64             `json:"next,omitempty" doc:"Pass it as before. The last page has none."`
}

func (s *Server) snapshots(ctx context.Context, in snapshotsRequest) (page snapshotPage, _ error) {
	size := in.Limit.size()
	pathspecs, err := orSearch(append(literally(in.Path), asGiven(in.Pathspecs)...), in.Search)
	if err != nil {
		return page, err
	}
	request := &ipc.LogRequest{Limit: size + 1, First: uint64(in.First), Before: uint64(in.Before), Since: in.Since.at, Session: in.Session, Pathspecs: pathspecs}
	if in.Last != 0 && (in.Before == 0 || in.Last < in.Before) {
		request.Before = uint64(in.Last) + 1
	}
	found, err := ipc.Collect(s.engine.Log(ctx, request))
	if len(found) > int(size) {
		found, page.Next = found[:size], found[size-1].Id
	}
	page.Snapshots = apijson.List(found, apijson.SnapshotOf)
	return page, err
}

type snapshotRequest struct {
	ID id `path:"id"`
}

// snapshot goes through Log, which a session may call.
func (s *Server) snapshot(ctx context.Context, in snapshotRequest) (apijson.Snapshot, error) {
	found, err := ipc.Collect(s.engine.Log(ctx, &ipc.LogRequest{Limit: 1, Before: uint64(in.ID) + 1}))
	if err != nil {
		return apijson.Snapshot{}, err
	} else if len(found) == 0 || found[0].Id != uint64(in.ID) {
		return apijson.Snapshot{}, refuse(http.StatusNotFound, "GET "+prefix+"/snapshots lists those that are kept", "there is no snapshot %d", in.ID)
	}
	return apijson.SnapshotOf(found[0]), nil
}

type markRequest struct {
	Message string `json:"message,omitempty"`
}

func (s *Server) mark(ctx context.Context, in markRequest) (apijson.Mark, error) {
	reply, err := s.engine.Mark(ctx, &ipc.MarkRequest{Message: in.Message})
	return apijson.Mark{ID: reply.GetId()}, err
}

type fileRequest struct {
	ID   id           `path:"id"`
	Path apijson.Path `query:"path,required"`
}

// file waits for the first chunk, so that a failure can still have its own status.
func (s *Server) file(ctx context.Context, in fileRequest) (stream, error) {
	call, err := s.engine.Cat(ctx, &ipc.CatRequest{Id: uint64(in.ID), Path: enginePath(in.Path)})
	if err != nil {
		return nil, err
	}
	chunk, err := call.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return func(w http.ResponseWriter) {
		w.Header().Set("Content-Disposition", "attachment")
		for ; err == nil; chunk, err = call.Recv() {
			if _, err := w.Write(chunk.Data); err != nil {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			panic(http.ErrAbortHandler) // or a part of the file would pass for the whole
		}
	}, nil
}
