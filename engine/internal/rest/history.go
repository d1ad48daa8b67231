package rest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"parallax/internal/pathspec"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

type snapshotsRequest struct {
	Before  id           `query:"before" doc:"Only those with lower ids."`
	Limit   limit        `query:"limit"`
	Session string       `query:"session"`
	Path    apijson.Path `query:"path" doc:"Only those that changed this file or folder, under any of its names."`
}

type snapshotPage struct {
	Snapshots []apijson.Snapshot `json:"snapshots"`
	Next      uint64             `json:"next,omitempty" doc:"Pass it as before. The last page has none."`
}

func (s *Server) snapshots(ctx context.Context, in snapshotsRequest) (page snapshotPage, _ error) {
	size := in.Limit.size()
	found, err := ipc.Collect(s.engine.Log(ctx, &ipc.LogRequest{Limit: size + 1, Before: uint64(in.Before), Session: in.Session, Pathspecs: literally(in.Path)}))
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

// maxPatchBytes ends a page of patches early.
const maxPatchBytes = 8 << 20

type diffRequest struct {
	ID     id             `path:"id"`
	To     moment         `query:"to" doc:"Compare the moments at which the two began. Without it, the answer is what the snapshot itself did."`
	Paths  []apijson.Path `query:"path" doc:"Only these files and folders."`
	Offset uint64         `query:"offset" doc:"How many to skip."`
	Limit  limit          `query:"limit"`
}

// paging is the part of a page that leads to the next by an offset.
type paging struct {
	Total uint64 `json:"total" doc:"How many there are on all pages."`
	Next  uint64 `json:"next,omitempty" doc:"Pass it as offset. The last page has none."`
}

type changePage struct {
	Changes []apijson.Difference `json:"changes"`
	paging
}

type patchPage struct {
	Files []apijson.Patch `json:"files"`
	paging
}

func (s *Server) changes(ctx context.Context, in diffRequest) (changePage, error) {
	page, p, err := s.compare(ctx, in, false)
	return changePage{apijson.List(page, apijson.DifferenceOf), p}, err
}

func (s *Server) diff(ctx context.Context, in diffRequest) (patchPage, error) {
	page, p, err := s.compare(ctx, in, true)
	return patchPage{apijson.List(page, apijson.PatchOf), p}, err
}

// compare keeps one page of the differences, and counts the rest.
func (s *Server) compare(ctx context.Context, in diffRequest, patches bool) (page []*ipc.Difference, p paging, _ error) {
	request := &ipc.DiffRequest{From: uint64(in.ID), To: uint64(in.To), Pathspecs: literally(in.Paths...), Patches: patches}
	size := 0
	for d, err := range ipc.Messages(s.engine.Diff(ctx, request)) {
		switch {
		case err != nil:
			return nil, p, err
		case p.Total < in.Offset || p.Next != 0: // it is on another page
		case len(page) == int(in.Limit.size()) || size > maxPatchBytes:
			p.Next = p.Total
		default:
			page, size = append(page, d), size+len(d.Patch)
		}
		p.Total++
	}
	return page, p, nil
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

// literally returns the pathspecs for some paths, less any that is empty.
func literally(paths ...apijson.Path) (pathspecs [][]byte) {
	for _, p := range paths {
		if p != "" {
			pathspecs = append(pathspecs, []byte(pathspec.Exactly(string(enginePath(p)))))
		}
	}
	return pathspecs
}

// enginePath drops the slash that ends a directory in a list, so that a caller can send it back as it came.
func enginePath(p apijson.Path) []byte {
	return []byte(cmp.Or(strings.TrimSuffix(string(p), "/"), string(p)))
}
